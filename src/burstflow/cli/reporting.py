"""The command that writes a report."""

from pathlib import Path
from typing import Annotated

from typer import Option

import burstflow as bf
from burstflow import defaults
from burstflow.cli import arguments as arg
from burstflow.cli.process import progress_display


def report(
    model: arg.ModelFile,
    out: Annotated[Path, Option(help="The .html file to write.")],
    validation: Annotated[
        Path | None,
        Option(help="A validation.csv.", show_default="one of the same data, beside the model"),
    ] = None,
    perturbation: Annotated[
        list[Path] | None, Option(help="A folder that `burstflow perturb` wrote. May be repeated.")
    ] = None,
    screen: Annotated[
        Path | None,
        Option(help="A screen.csv.", show_default="a rough trial of the top regulators"),
    ] = None,
    target: Annotated[
        str | None,
        Option(help="A cell type for the suggestions to aim at.", show_default="any change"),
    ] = None,
    suggestions: Annotated[
        int, Option(help="Perturbations to suggest. 0 is quickest.")
    ] = defaults.SUGGESTIONS,
    seed: arg.Seed = 0,
    overwrite: arg.Overwrite = False,
) -> None:
    """Write one HTML page about a fit, which opens offline."""
    bf.report(
        model,
        out,
        validation=validation,
        perturbations=perturbation or [],
        screen=screen,
        target=target,
        n_suggestions=suggestions,
        overwrite=overwrite,
        rng=seed,
        progress=progress_display(),
    )
    print(f"Wrote {out}")
