"""Time against the authors' code, scaled to this machine by the yardstick."""

import resource
import tempfile
from pathlib import Path

import jax
import numpy as np
import pandas as pd

import burstflow as bf
from benchmarks.commands import run_command
from benchmarks.published import authors_semrau, simulated
from benchmarks.scoring import show, verdict
from benchmarks.yardstick import (
    AUTHORS_SECONDS,
    HARISSA_CELLS,
    YARDSTICK_SECONDS,
    harissa_seconds,
    seconds,
)
from burstflow.arrays import Array
from burstflow.inference.transport.sinkhorn import solve_transport


def _transport_seconds() -> pd.Series:
    """One of the loop's transport problems, by our solver and by ott-jax, to the same tolerance."""
    from ott.geometry.geometry import Geometry
    from ott.solvers import linear

    cost, mass = 5 * np.random.default_rng(0).random((104, 104), np.float32), np.full(104, 1 / 104)

    def by_ott(cost: Array) -> Array:
        return linear.solve(Geometry(cost, epsilon=0.1), threshold=0.01).matrix

    solvers = {
        "burstflow": lambda cost: solve_transport(cost, 0.1, mass, mass).coupling,
        "ott-jax": by_ott,
    }
    return pd.Series(
        {
            name: min(
                seconds(lambda solve=solve: solve(cost).block_until_ready()) for _ in range(200)
            )
            for name, solve in zip(solvers, map(jax.jit, solvers.values()), strict=True)
        }
    )


def _cells_per_second(tree: str, n_cells: int = 2048) -> float:
    """The exact simulator, warm, on the work that Harissa is given."""
    data = simulated(tree, 2)
    model = bf.from_weights(
        data.uns["true_edges"].assign(weight=10), mrna_decay=0.25, protein_decay=0.05
    )
    return n_cells / min(seconds(model.simulate, [96], n_cells) for _ in range(2))


def speed() -> None:
    """Time the paper's stages, a default fit and simulation, beside the authors' code."""
    ours, commands = {}, {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name in AUTHORS_SECONDS:
            data = authors_semrau() if name == "Semrau" else simulated(name, 1)
            _, *warm = (seconds(bf.fit, data, calibrate=False, rng=seed) for seed in range(4))
            ours[name] = sorted(warm)[1]
            if name in ("Trees100", "Semrau"):
                data.write_h5ad(path := folder / f"{name}.h5ad")
                commands[name] = run_command(
                    "fit", path, "--out", folder / name, cache=folder / name
                )
        helping = min(run_command("--help", cache=folder).seconds for _ in range(5))

    harissa = {tree: harissa_seconds(tree) for tree in ("Trees20", "Trees100")}
    authors = pd.Series(AUTHORS_SECONDS) * harissa["Trees100"] / YARDSTICK_SECONDS
    table = pd.DataFrame({"authors": authors, "paper's stages": ours})
    table["default command"] = pd.Series({name: cost.seconds for name, cost in commands.items()})
    show(f"Seconds (yardstick: {harissa['Trees100']:.1f})", table)
    show(
        "The default command", pd.DataFrame({name: cost.stages for name, cost in commands.items()})
    )
    show("One transport problem", (1000 * _transport_seconds()).to_frame("milliseconds"))
    for name, own in ours.items():
        target = 250 if name in commands else 50
        verdict(f"speed-up of the paper's stages, {name}", authors[name] / own, at_least=target)
    for name, cost in commands.items():
        verdict(f"speed-up of the default, {name}", authors[name] / cost.seconds, at_least=20)
    for tree, target in {"Trees20": 3, "Trees100": 10}.items():
        ratio = _cells_per_second(tree) * harissa[tree] / HARISSA_CELLS
        verdict(f"speed-up of simulation over Harissa, {tree}", ratio, at_least=target)
    verdict("seconds for --help", helping, at_most=0.3)
    verdict("peak GB", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, at_most=2)
