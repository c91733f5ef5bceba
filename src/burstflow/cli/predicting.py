"""The commands that run a saved model."""

from pathlib import Path
from typing import Annotated

from typer import Option

import burstflow as bf
from burstflow.cli import arguments as arg
from burstflow.cli.process import progress_display


def simulate(
    model: arg.ModelFile,
    out: Annotated[Path, Option(help="The .h5ad file to write.")],
    cells: Annotated[int, Option(help="Cells at each time.")] = 500,
    times: arg.Times = None,
    seed: arg.Seed = 0,
    overwrite: arg.Overwrite = False,
) -> None:
    """Simulate cells from a model, exactly."""
    from burstflow.io.outputs import check_outputs, h5ad_writer, write_outputs

    check_outputs([out], overwrite, inputs=[model])
    simulation = bf.load(model).simulate(times, cells, rng=seed, progress=progress_display())
    write_outputs({out: h5ad_writer(simulation)}, overwrite)
    print(f"Wrote {simulation.n_obs:,} cells to {out}")
