"""The commands that start from counts: `fit`, `validate` and `demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Option

import burstflow as bf
from burstflow.cli import arguments as arg
from burstflow.cli.arguments import input_files, with_read_options
from burstflow.cli.predicting import PERTURBATION_FILES, perturbation_writers
from burstflow.cli.process import Scheduler, checkpoint_in, progress_display
from burstflow.defaults import MOST_MODES

if TYPE_CHECKING:
    from burstflow.analysis.validation.folds import HoldOut
    from burstflow.io.outputs import Writer

FIT_FILES = ("model.h5ad", "edges.csv", "network_genes.csv")
_CONDITION_FILES = ("conditions_genes.csv", "conditions_fates.csv")
_REWIRING = "rewiring.csv"
VALIDATION_FILE = "validation.csv"
_REPORT = "report.html"


@with_read_options
def fit(
    data: arg.Data,
    out: arg.OutFolder,
    calibrate: arg.Calibrate = True,
    max_modes: arg.MaxModes = MOST_MODES,
    seed: arg.Seed = 0,
    cluster: Scheduler = None,
    overwrite: arg.Overwrite = False,
    **options: Any,
) -> None:
    """Fit a time course, and write model.h5ad, edges.csv and network_genes.csv."""
    from burstflow.io.outputs import claimed, csv_writer, write_outputs

    # A project folder may list conditions to predict.
    names = [*FIT_FILES, *(_CONDITION_FILES if data.is_dir() else ())]
    if data.is_dir() or options.get("network_key"):
        names.append(_REWIRING)
    paths, inputs = [out / name for name in names], input_files(data, options)
    with claimed(paths, overwrite, inputs), checkpoint_in(out, "fit") as checkpoint:
        model = bf.fit(
            data,
            calibrate=calibrate,
            max_modes=max_modes,
            rng=seed,
            progress=progress_display(),
            cluster=cluster,
            checkpoint=checkpoint,
            **options,
        )
        writers = _fit_writers(model, out) | _condition_writers(model, seed, out)
        if len(model.system.networks) > 1:
            writers[out / _REWIRING] = csv_writer(model.rewiring())
        write_outputs(writers, overwrite)
    print(f"Wrote {', '.join(path.name for path in writers)} in {out}", flush=True)
    print(model.summary(progress=progress_display()))


def _fit_writers(model: bf.FittedModel, out: Path) -> dict[Path, Writer]:
    import pandas as pd

    from burstflow.io.outputs import csv_writer, h5ad_writer

    course = model.fit.course
    reasons = pd.DataFrame({"gene": course.genes, "reason": course.reasons}).iloc[course.gene_order]
    writers = h5ad_writer(model.to_saved()), csv_writer(model.edges()), csv_writer(reasons)
    return {out / name: writer for name, writer in zip(FIT_FILES, writers, strict=True)}


def _condition_writers(model: bf.FittedModel, seed: int, out: Path) -> dict[Path, Writer]:
    """Predict each condition that a project lists, and put their tables one below another."""
    import pandas as pd

    from burstflow.io.outputs import csv_writer

    times = model.fit.course.design.requested_times.tolist() or None
    results = [
        model.perturb(interventions=condition, times=times, rng=seed, progress=progress_display())
        for condition in model.requested_conditions
    ]
    if not results:
        return {}
    genes, fates = zip(*((result.genes, result.fates) for result in results), strict=True)
    return {
        out / name: csv_writer(pd.concat(tables))
        for name, tables in zip(_CONDITION_FILES, (genes, fates), strict=True)
    }


@with_read_options
def validate(
    data: arg.Data,
    out: arg.OutFolder,
    hold_out: Annotated[
        str,
        Option(
            help="What to leave out and predict. auto is times, and any treatments and clones.",
            metavar="auto|times|treatments|samples|clones",
        ),
    ] = "auto",
    calibrate: arg.Calibrate = True,
    max_modes: arg.MaxModes = MOST_MODES,
    seed: arg.Seed = 0,
    cluster: Scheduler = None,
    overwrite: arg.Overwrite = False,
    **options: Any,
) -> None:
    """Refit with times, treatments or samples held out, and write validation.csv.

    It ends with a verdict, and exits with 0 whatever that is.
    """
    from burstflow.io.outputs import claimed, csv_writer, write_outputs

    with claimed([out / VALIDATION_FILE], overwrite, input_files(data, options)):
        result = bf.validate(
            data,
            hold_out=cast("HoldOut", hold_out),
            calibrate=calibrate,
            max_modes=max_modes,
            rng=seed,
            progress=progress_display(),
            cluster=cluster,
            **options,
        )
        write_outputs({out / VALIDATION_FILE: csv_writer(result.table)}, overwrite)
    print(f"Wrote {VALIDATION_FILE} in {out}", result, sep="\n")


def demo(
    out: arg.OutFolder = Path("burstflow-demo"),
    calibrate: arg.Calibrate = True,
    seed: arg.Seed = 0,
    overwrite: arg.Overwrite = False,
) -> None:
    """Fit real data, predict one perturbation, and write a report.

    The data are mouse stem cells after retinoic acid, from Semrau et al. 2017.
    """
    from burstflow.io.outputs import claimed, h5ad_writer, write_outputs

    names = [*FIT_FILES, "simulation.h5ad", *PERTURBATION_FILES, _REPORT]
    with claimed([out / name for name in names], overwrite):
        progress = progress_display()
        model = bf.fit(bf.datasets.semrau(), calibrate=calibrate, rng=seed, progress=progress)
        simulation = model.simulate(rng=seed, progress=progress)
        perturbation = model.perturb(oe="Dnmt3a", rng=seed, progress=progress)
        writers = _fit_writers(model, out) | perturbation_writers(perturbation, out)
        write_outputs(writers | {out / "simulation.h5ad": h5ad_writer(simulation)}, overwrite)
        print(model.summary(progress=progress), perturbation, sep="\n")
        bf.report(
            model,
            out / _REPORT,
            perturbations=perturbation,
            overwrite=overwrite,
            rng=seed,
            progress=progress,
        )
    print(f"Wrote {', '.join(names)} in {out}\nOpen {out / _REPORT} in a browser.")
