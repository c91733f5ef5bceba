"""The commands that hand a fit to other people and tools: `export` and `report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import burstflow as bf
from burstflow import defaults
from burstflow.cli import arguments as arg
from burstflow.cli.process import progress_display

_Shown = Annotated[
    str | None, Option(help="The sample or condition to show.", show_default="the first")
]


def export(
    model: arg.ModelFile,
    out: Annotated[Path, Option(help="The file to write.")],
    format: Annotated[
        str | None,
        Option(help="The format.", metavar="beeline|graphml", show_default="by the file's name"),
    ] = None,
    sample: _Shown = None,
    confident: Annotated[bool, Option("--confident", help="Only the confident edges.")] = False,
    overwrite: arg.Overwrite = False,
) -> None:
    """Write the network for BEELINE (rankedEdges.csv) or Cytoscape (.graphml)."""
    from burstflow.analysis.network.regulators import has_confidence
    from burstflow.io.outputs import check_outputs, export_writer, write_outputs

    check_outputs([out], overwrite, inputs=[model])
    loaded = bf.load(model)
    edges = (loaded if sample is None else loaded.for_sample(sample)).edges()
    if confident and (edges := edges[edges["confident"]]).empty:
        reason = "" if has_confidence(edges) else ", since it has no calibrated ensemble"
        raise bf.InputError(f"No edge of {model} is confident{reason}. Leave out --confident.")
    write_outputs({out: export_writer(edges, loaded.system.stimuli, out, format)}, overwrite)
    print(f"Wrote {out}")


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
        Option(help="A screen.csv.", show_default="an approximate screen of the regulators"),
    ] = None,
    sample: _Shown = None,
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
        sample=sample,
        target=target,
        n_suggestions=suggestions,
        overwrite=overwrite,
        rng=seed,
        progress=progress_display(),
    )
    print(f"Wrote {out}")
