"""The command that hands the network to other tools."""

from pathlib import Path
from typing import Annotated

from typer import Option

import burstflow as bf
from burstflow.cli import arguments as arg


def export(
    model: arg.ModelFile,
    out: Annotated[Path, Option(help="The file to write.")],
    format: Annotated[
        str | None,
        Option(help="The format.", metavar="beeline|graphml", show_default="by the file's name"),
    ] = None,
    confident: Annotated[bool, Option("--confident", help="Only the confident edges.")] = False,
    overwrite: arg.Overwrite = False,
) -> None:
    """Write the network for BEELINE (rankedEdges.csv) or Cytoscape (.graphml)."""
    from burstflow.io.exports import export_writer
    from burstflow.io.outputs import check_outputs, write_outputs

    check_outputs([out], overwrite, inputs=[model])
    loaded = bf.load(model)
    edges = loaded.edges()
    if confident and (edges := edges[edges["confident"]]).empty:
        reason = "" if "stability" in edges else ", since it has no calibrated ensemble"
        raise bf.InputError(f"No edge of {model} is confident{reason}. Leave out --confident.")
    write_outputs({out: export_writer(edges, loaded.system.stimuli, out, format)}, overwrite)
    print(f"Wrote {out}")
