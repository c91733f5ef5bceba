"""The command that fits a model."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import burstflow as bf
from burstflow.cli import arguments as arg
from burstflow.cli.data_options import input_files, with_data_options
from burstflow.cli.process import progress_display
from burstflow.cli.running import Scheduler, checkpoint_in
from burstflow.defaults import MOST_MODES
from burstflow.progress import Progress

if TYPE_CHECKING:
    from burstflow.io.formats.projects import Listed
    from burstflow.io.outputs import Writer

FIT_FILES = ("model.h5ad", "edges.csv", "network_genes.csv")
_CONDITION_FILES = ("conditions_genes.csv", "conditions_fates.csv")


@with_data_options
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
    from burstflow.api.assembly import fit_course
    from burstflow.api.fitting import fit_settings
    from burstflow.api.options import reporting
    from burstflow.io.outputs import check_outputs, write_outputs
    from burstflow.io.reading import ReadOptions, make_course, read_study

    inputs = input_files(data, options)
    check_outputs([out / name for name in FIT_FILES], overwrite, inputs)
    settings = fit_settings(calibrate, max_modes, seed)
    study = read_study(data, cast(ReadOptions, options))
    conditions = study.conditions
    predictions = _CONDITION_FILES if conditions else ()
    check_outputs([out / name for name in predictions], overwrite, inputs)
    course, others = make_course(study)
    del study  # It holds a second copy of all the counts.
    with checkpoint_in(out, "fit") as checkpoint, reporting(progress_display()) as report:
        model = fit_course(course, others, settings, report, cluster, checkpoint)
        predicted = _condition_writers(model, conditions, seed, out, report) if conditions else {}
        write_outputs(fit_writers(model, out) | predicted, overwrite)
    print(f"Wrote {', '.join(FIT_FILES + predictions)} in {out}", flush=True)
    print(model.summary(progress=progress_display()))


def fit_writers(model: "bf.FittedModel", out: Path) -> "dict[Path, Writer]":
    import pandas as pd

    from burstflow.io.outputs import csv_writer, h5ad_writer

    course = model.fit.course
    reasons = pd.DataFrame({"gene": course.genes, "reason": course.reasons}).iloc[course.gene_order]
    writers = h5ad_writer(model.to_saved()), csv_writer(model.edges()), csv_writer(reasons)
    return {out / name: writer for name, writer in zip(FIT_FILES, writers, strict=True)}


def _condition_writers(
    model: "bf.FittedModel",
    conditions: "tuple[Listed, ...]",
    seed: int,
    out: Path,
    progress: Progress,
) -> "dict[Path, Writer]":
    """The tables of `perturb` for each condition that a project lists, one below another."""
    import pandas as pd

    from burstflow.io.outputs import csv_writer

    results = [model.perturb(ko=ko, oe=oe, rng=seed, progress=progress) for ko, oe in conditions]
    genes, fates = zip(*((result.genes, result.fates) for result in results), strict=True)
    return {
        out / name: csv_writer(pd.concat(tables))
        for name, tables in zip(_CONDITION_FILES, (genes, fates), strict=True)
    }
