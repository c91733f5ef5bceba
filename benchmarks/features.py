"""Time and memory of every feature: from Python and as a command, cold and warm."""

import tempfile
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
from scipy import sparse

import burstflow as bf
from benchmarks.commands import run_command
from benchmarks.scoring import show
from benchmarks.transcriptome import background
from benchmarks.yardstick import harissa_seconds

_TIMES = 0, 12, 36, 60, 96
# Cells at each time, genes in the network, and steady genes beside them.
_SIZES = {"small": (100, 10, 0), "large": (4000, 40, 5000)}
# The fit comes first, since the others open its model.
_FEATURES = [
    "fit", "reading", "gene choice", "simulate", "perturb", "screen", "suggest", "shifts", "fates",
    "annotate", "validate", "report", "save", "load",
]  # fmt: skip
_NAMES = list(_SIZES)
_SEED = 300


def _write_course(size: str, path: Path) -> None:
    n_cells, n_genes, n_steady = _SIZES[size]
    truth = bf.datasets.random_signed_network(n_genes, burst_size=5, rng=_SEED)
    cells = bf.datasets.time_course(truth, _TIMES, n_cells, depth_spread=0.4, rng=_SEED)
    depth, rng = cells.obs["depth"].to_numpy(), np.random.default_rng(_SEED)
    steady = background(depth, np.zeros(len(depth), int), n_steady, rng)
    names = [*cells.var_names, *(f"steady{number}" for number in range(n_steady))]
    counts = sparse.hstack([sparse.csr_array(cells.X), steady], format="csr")
    ad.AnnData(counts, obs=cells.obs[["time"]], var=cells.var.reindex(names)).write_h5ad(path)


def _command(feature: str, folder: Path) -> list[object] | None:
    data, model = folder / "data.h5ad", folder / "fit/model.h5ad"
    if feature == "perturb":
        gene = pd.read_csv(folder / "fit/network_genes.csv")["gene"][0]
        return [model, "--ko", gene, "--out", folder / feature]
    return {
        "fit": [data, "--out", folder / feature],
        "simulate": [model, "--out", folder / "cells.h5ad"],
        "screen": [model, "--out", folder / feature],
        "suggest": [model, "--out", folder / feature],
        "validate": [data, "--out", folder / feature],
        "report": [model, "--out", folder / "report.html"],
    }.get(feature)


def _measure(feature: str, folder: Path) -> pd.DataFrame:
    """Seconds, for the whole and for the fit's stages; and the peak in GB."""
    columns = {}
    if words := _command(feature, folder):
        for heat in ("cold", "warm"):
            cost = run_command(feature, *words, "--overwrite", cache=folder / f"{feature}-command")
            stages = cost.stages if feature == "fit" else {}
            columns[f"command, {heat}"] = {"whole": cost.seconds, **stages}
        columns["command, GB"] = {"whole": cost.gigabytes}
    cost = run_command(feature, folder, cache=folder / f"{feature}-call", module="benchmarks.calls")
    python = pd.read_json(folder / "seconds.json").add_prefix("Python, ").to_dict()
    return pd.DataFrame(python | {"Python, GB": {"whole": cost.gigabytes}} | columns)


def features(size: list[str] = _NAMES, feature: list[str] = _FEATURES) -> None:
    """Every feature, on a small panel and on a transcriptome. A cold run has nothing compiled."""
    for name in size:
        with tempfile.TemporaryDirectory() as folder:
            _write_course(name, Path(folder, "data.h5ad"))
            found = {one: _measure(one, Path(folder)) for one in dict.fromkeys(["fit", *feature])}
        show(f"Seconds, {name}", pd.concat(found).xs("whole", level=1))
        show(f"The fit's stages, {name}", found["fit"].drop("whole").dropna(axis=1, how="all"))
    print(f"\nThe yardstick: {harissa_seconds('Trees100'):.1f} s")
