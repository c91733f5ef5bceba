"""The command that fits a model."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import burstflow as bf
from burstflow.cli import arguments as arg
from burstflow.cli.data_options import input_files, with_data_options
from burstflow.cli.process import progress_display

if TYPE_CHECKING:
    from burstflow.io.outputs import Writer

FIT_FILES = ("model.h5ad", "edges.csv", "network_genes.csv")


@with_data_options
def fit(
    data: arg.Data,
    out: arg.OutFolder,
    calibrate: arg.Calibrate = True,
    seed: arg.Seed = 0,
    overwrite: arg.Overwrite = False,
    **options: Any,
) -> None:
    """Fit a time course, and write model.h5ad, edges.csv and network_genes.csv."""
    from burstflow.io.outputs import check_outputs, write_outputs

    check_outputs([out / name for name in FIT_FILES], overwrite, input_files(data, options))
    model = bf.fit(data, calibrate=calibrate, rng=seed, progress=progress_display(), **options)
    write_outputs(fit_writers(model, out), overwrite)
    print(model.summary(progress=progress_display()))
    print(f"Wrote {', '.join(FIT_FILES)} in {out}")


def fit_writers(model: "bf.FittedModel", out: Path) -> "dict[Path, Writer]":
    import pandas as pd

    from burstflow.io.outputs import csv_writer, h5ad_writer

    course = model.fit.course
    reasons = pd.DataFrame({"gene": course.genes, "reason": course.reasons}).iloc[course.gene_order]
    writers = h5ad_writer(model.to_saved()), csv_writer(model.edges()), csv_writer(reasons)
    return {out / name: writer for name, writer in zip(FIT_FILES, writers, strict=True)}
