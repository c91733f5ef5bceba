"""Time against the authors' code, scaled to this machine by the yardstick."""

import os
import resource
import subprocess
import sys
import tempfile

import anndata as ad
import jax
import numpy as np
import pandas as pd

import burstflow as bf
from benchmarks.published import simulated
from benchmarks.scoring import show, verdict
from benchmarks.yardstick import AUTHORS_SECONDS, YARDSTICK_SECONDS, harissa_seconds, seconds
from burstflow.arrays import Array
from burstflow.inference.sinkhorn import solve_transport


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


def _command_seconds(data: ad.AnnData) -> float:
    """A default fit as a whole process, with nothing compiled beforehand."""
    with tempfile.TemporaryDirectory() as folder:
        data.write_h5ad(f"{folder}/data.h5ad")
        words = [sys.executable, "-m", "burstflow", "fit", f"{folder}/data.h5ad", "--out", folder]
        empty_cache = os.environ | {"JAX_COMPILATION_CACHE_DIR": f"{folder}/compiled"}
        return seconds(subprocess.run, words, env=empty_cache, check=True, capture_output=True)


def speed() -> None:
    """Time the paper's stages, cold and warm, and a default fit, beside the authors' code."""
    rows = {}
    for name in AUTHORS_SECONDS:
        data = bf.datasets.semrau() if name == "Semrau" else simulated(name, 1)
        cold, *warm = (seconds(bf.fit, data, calibrate=False, rng=seed) for seed in range(4))
        rows[name] = {"cold": cold, "warm": sorted(warm)[1]}
        if name in ("Trees100", "Semrau"):
            rows[name]["default command"] = _command_seconds(data)
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20

    yardstick = harissa_seconds("Trees100")
    table = pd.DataFrame(rows).T
    table["authors"] = pd.Series(AUTHORS_SECONDS) * yardstick / YARDSTICK_SECONDS
    table["times faster"] = table["authors"] / table["warm"]
    table["command times faster"] = table["authors"] / table["default command"]
    show(f"Seconds (yardstick: {yardstick:.1f})", table)
    show("One transport problem", (1000 * _transport_seconds()).to_frame("milliseconds"))
    verdict("smallest speed-up", table["times faster"].min(), at_least=20)
    verdict("peak memory in GB", gigabytes, at_most=2)
