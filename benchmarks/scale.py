"""Time and memory of a default fit on large inputs, and on a GPU."""

import tempfile
from pathlib import Path

import anndata as ad
import jax
import numpy as np
import pandas as pd

import burstflow as bf
from benchmarks.commands import Cost, run_command
from benchmarks.experiments import joined
from benchmarks.scoring import score_network, show, verdict, weighted_cosine

# Cells, times and genes.
_SIZES = {
    "narrow": (20_000, 10, 25),
    "base": (20_000, 10, 110),
    "wide": (20_000, 10, 500),
    "tenth": (25_000, 39, 110),
    "atlas": (250_000, 39, 110),
}
# In minutes and GB.
_TARGETS = {"atlas": (3.5, 4), "wide": (6.5, 8)}
_WIDE_PRECISION = 0.45
_TARGETED = list(_TARGETS)
_NAMES = list(_SIZES)
_DESIGNS = ["cells", "clones", "treatments"]


def _write_course(size: str, folder: Path) -> pd.DataFrame:
    """Gives the true edges. The times share their lineages, which makes the data quick to make."""
    n_cells, n_times, n_genes = _SIZES[size]
    truth = bf.datasets.random_signed_network(n_genes, burst_size=5, rng=0)
    cells = truth.simulate(np.linspace(0, 96, n_times), n_cells // n_times)
    ad.AnnData(cells.X, obs=cells.obs[["time"]], var=cells.var).write_h5ad(folder / "data.h5ad")
    return truth.edges().query("weight != 0")


def _fit(size: str, folder: Path, name: str, **environment: str) -> tuple[Cost, pd.DataFrame]:
    words = "fit", folder / "data.h5ad", "--out", folder / name, "--n-genes", _SIZES[size][2]
    cost = run_command(*words, cache=folder / name / "compiled", **environment)
    edges = pd.read_csv(folder / name / "edges.csv", keep_default_na=False)
    return cost, edges.sort_values(["source", "target"])


def scale(size: list[str] = _NAMES) -> None:
    """`burstflow fit` as a whole process, with nothing compiled beforehand."""
    costs = {}
    for name in size:
        with tempfile.TemporaryDirectory() as folder:
            truth = _write_course(name, Path(folder))
            costs[name], edges = _fit(name, Path(folder), "fit")
        cost, ap = costs[name], score_network(edges, truth)["ap"]
        title = "{:,} cells, {} times, {} genes".format(*_SIZES[name])
        show(title, pd.Series(cost.stages).to_frame("seconds"))
        print(f"{cost.seconds:.0f} s, {cost.gigabytes:.2f} GB, average precision {ap:.3f}")
        if name in _TARGETS:
            verdict("minutes", cost.seconds / 60, at_most=_TARGETS[name][0])
            verdict("GB", cost.gigabytes, at_most=_TARGETS[name][1])
        if name == "wide":
            verdict("average precision", ap, at_least=_WIDE_PRECISION)
    if {"tenth", "atlas"} <= costs.keys():
        _judge_tenfold("cells", costs["tenth"], costs["atlas"])


def _judge_tenfold(what: str, small: Cost, large: Cost) -> None:
    verdict(f"time for ten times the {what}", large.seconds / small.seconds, at_most=10)
    verdict(f"memory for ten times the {what}", large.gigabytes / small.gigabytes, at_most=10)


def _with_design(what: str, factor: int) -> ad.AnnData:
    """A course of 20 genes, with `factor` times 200 cells, 2,000 clones or two knock-outs."""
    truth, times = bf.datasets.random_signed_network(20, burst_size=5, rng=0), [0, 24, 48, 96]
    if what == "treatments":
        parts = {"control": bf.datasets.time_course(truth, times, 200)}
        for gene in truth.genes[: 2 * factor]:
            parts[gene] = bf.datasets.time_course(truth, times[1:], 100, ko=gene)
        return joined(parts, "ko")
    cells = truth.simulate(times, (200 if what == "cells" else 2000) * factor)
    if what == "clones":
        cells.obs["clone"] = cells.obs.groupby("time").cumcount()
    return ad.AnnData(cells.X, obs=cells.obs.filter(["time", "clone"]), var=cells.var)


def tenfold(what: list[str] = _DESIGNS) -> None:
    """`burstflow fit` on a small network, and with ten times its cells, clones or treatments."""
    for one in what:
        costs = []
        for factor in (1, 10):
            with tempfile.TemporaryDirectory() as scratch:
                _with_design(one, factor).write_h5ad(data := Path(scratch, "data.h5ad"))
                costs.append(run_command("fit", data, "--out", scratch, cache=Path(scratch, "jit")))
                print(f"{one} x {factor}: {costs[-1].seconds:.0f} s, {costs[-1].gigabytes:.2f} GB")
        _judge_tenfold(one, *costs)


def gpu(size: list[str] = _TARGETED) -> None:
    """The same fits on the CPU and on a GPU. Under `taskset -c 0,1`, the CPU is two cores."""
    jax.config.update("jax_platforms", "cpu")  # Leaves the GPU's memory to the fit.
    for name in size:
        with tempfile.TemporaryDirectory() as folder:
            _write_course(name, Path(folder))
            fast, found = _fit(name, Path(folder), "gpu", JAX_PLATFORMS="cuda")
            slow, expected = _fit(name, Path(folder), "cpu", JAX_PLATFORMS="cpu")
        show(name, pd.DataFrame({"CPU": slow.stages, "GPU": fast.stages}))
        # Rounding sends the two descents apart, so they can agree only as two seeds do.
        weights = (edges[["weight"]].to_numpy().T for edges in (found, expected))
        verdict("cosine between the networks", weighted_cosine(*weights), at_least=0.93)
        verdict("times faster", slow.seconds / fast.seconds, at_least=10)
