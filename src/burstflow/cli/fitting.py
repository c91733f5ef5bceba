"""The commands that fit a model."""

from pathlib import Path
from typing import TYPE_CHECKING

import burstflow as bf
from burstflow.cli import arguments as arg
from burstflow.cli.predicting import PERTURBATION_FILES, perturbation_writers
from burstflow.cli.process import progress_display

if TYPE_CHECKING:
    from burstflow.io.outputs import Writer

_MODEL, _EDGES = "model.h5ad", "edges.csv"


def fit(
    data: arg.Data,
    out: arg.OutFolder,
    time_key: arg.TimeKey = None,
    time_unit: arg.TimeUnit = None,
    layer: arg.Layer = None,
    cell_type_key: arg.CellTypeKey = None,
    depth_key: arg.DepthKey = None,
    calibrate: arg.Calibrate = True,
    seed: arg.Seed = 0,
    overwrite: arg.Overwrite = False,
) -> None:
    """Fit a time course, and write model.h5ad and edges.csv."""
    from burstflow.io.outputs import check_outputs, write_outputs

    check_outputs([out / _MODEL, out / _EDGES], overwrite, inputs=[data])
    model = bf.fit(
        data,
        time_key=time_key,
        time_unit=time_unit,
        layer=layer,
        cell_type_key=cell_type_key,
        depth_key=depth_key,
        calibrate=calibrate,
        rng=seed,
        progress=progress_display(),
    )
    write_outputs(_fit_writers(model, out), overwrite)
    print(model.summary(progress=progress_display()))
    print(f"Wrote {_MODEL} and {_EDGES} in {out}")


def demo(
    out: arg.OutFolder = Path("burstflow-demo"),
    calibrate: arg.Calibrate = True,
    seed: arg.Seed = 0,
    overwrite: arg.Overwrite = False,
) -> None:
    """Fit real data, and predict one perturbation.

    The data are mouse stem cells after retinoic acid, from Semrau et al. 2017.
    """
    from burstflow.io.outputs import check_outputs, h5ad_writer, write_outputs

    names = [_MODEL, _EDGES, "simulation.h5ad", *PERTURBATION_FILES]
    check_outputs([out / name for name in names], overwrite)
    progress = progress_display()
    model = bf.fit(bf.datasets.semrau(), calibrate=calibrate, rng=seed, progress=progress)
    simulation = model.simulate(rng=seed, progress=progress)
    perturbation = model.perturb(oe="Dnmt3a", rng=seed, progress=progress)
    writers = _fit_writers(model, out) | perturbation_writers(perturbation, out)
    write_outputs(writers | {out / "simulation.h5ad": h5ad_writer(simulation)}, overwrite)
    print(model.summary(progress=progress), perturbation, sep="\n")
    print(f"Wrote {', '.join(names)} in {out}")


def _fit_writers(model: "bf.FittedModel", out: Path) -> "dict[Path, Writer]":
    from burstflow.io.outputs import csv_writer, h5ad_writer

    return {out / _MODEL: h5ad_writer(model.to_saved()), out / _EDGES: csv_writer(model.edges())}
