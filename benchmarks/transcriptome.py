"""A known network hidden in a whole transcriptome: is it found, and fitted as well as alone?"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
from scipy import sparse

import burstflow as bf
from benchmarks.scoring import judged_edges, score_network, show, verdict
from benchmarks.signed import FIRST_UNTUNED_SEED
from burstflow.preprocessing.choice import choose_genes
from burstflow.preprocessing.depth import estimate_depth

_NETWORK_GENES = 30
_NETWORKS = {"signed": bf.datasets.random_signed_network, "tree": bf.datasets.random_tree}


def background(depth, time_index, n_genes, rng, dispersion=0.3, library_noise=0.0):
    """Steady genes, most of them scarce, as cells by genes. Each time is a library of its own."""
    level = rng.lognormal(-3.5, 1.8, n_genes)
    level = level * rng.lognormal(0, library_noise, (time_index.max() + 1, n_genes))
    blocks = []
    for cells in np.array_split(np.arange(len(depth)), len(depth) // 200 + 1):
        mean = depth[cells, None] * level[time_index[cells]]
        counts = rng.negative_binomial(1 / dispersion, 1 / (1 + dispersion * mean))
        blocks.append(sparse.csr_array(counts.astype(np.float32)))
    return sparse.vstack(blocks, format="csr")


def hidden_network(truth, seed, n_cells=150, efficiency=1.0, drift=1.0, **noise):
    """The network's own data, with its true depths; and the same among 20,000 genes, without."""
    rng = np.random.default_rng(seed)
    alone = bf.datasets.time_course(truth, n_cells=n_cells, depth_spread=0.6, rng=seed)
    time_index = np.unique(alone.obs["time"], return_inverse=True)[1]
    alone.obs["depth"] *= drift ** (time_index / time_index.max() - 0.5)
    depth = alone.obs["depth"].to_numpy()
    alone.X = rng.poisson(efficiency * alone.layers["mrna"] * depth[:, None])
    others = background(depth, time_index, 20_000, rng, **noise)
    names = [f"other{number}" for number in range(others.shape[1])]
    whole = ad.AnnData(
        sparse.hstack([sparse.csr_array(alone.X), others], format="csr"),
        obs=alone.obs[["time"]],
        var=alone.var.reindex([*alone.var_names, *names]),
    )
    return alone, whole


def changing_genes(truth) -> set[str]:
    """Those whose true mean mRNA changes twofold, and by a tenth of its active level."""
    cells = truth.simulate(n_cells=2000, hidden=True)
    means = cells.to_df("mrna").groupby(cells.obs["time"].to_numpy()).mean()
    active = truth.kinetics().eval("peak_shape * burst_size")
    changing = (means.max() > 2 * means.min()) & (means.max() - means.min() > 0.1 * active)
    return set(means.columns[changing])


def precision_over_all(edges: pd.DataFrame, truth: pd.DataFrame) -> float:
    """Average precision, in which the true edges of genes that were not chosen count as missed."""
    found = judged_edges(edges, truth)["true"].sum()
    return score_network(edges, truth)["ap"] * found / (truth["source"] != truth["target"]).sum()


def _fit_by_command(data: ad.AnnData) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        data.write_h5ad(file := Path(folder, "data.h5ad"))
        command = [sys.executable, "-m", "burstflow", "fit", str(file), "--out", folder]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return pd.read_csv(Path(folder, "edges.csv"))


def transcriptome(replicates: int = 2) -> None:
    """A 30-gene network among 20,000 sparse genes with uneven depth, by `burstflow fit` alone."""
    rows = []
    for name, build in _NETWORKS.items():
        for seed in range(FIRST_UNTUNED_SEED, FIRST_UNTUNED_SEED + replicates):
            truth = build(_NETWORK_GENES, rng=seed)
            alone, whole = hidden_network(truth, seed)
            edges, true_edges = _fit_by_command(whole), alone.uns["true_edges"]
            chosen, changing = set(edges["target"]), changing_genes(truth)
            rows.append(
                {
                    "network": name,
                    "changing": len(changing),
                    "share chosen": len(chosen & changing) / len(changing),
                    "others chosen": len(chosen - set(truth.genes)),
                    "ap": precision_over_all(edges, true_edges),
                    "ap alone": precision_over_all(bf.fit(alone).edges(), true_edges),
                }
            )
    runs = pd.DataFrame(rows).set_index("network")
    show("Hidden among 20,000 genes", runs)
    for name, mean in runs.groupby("network").mean().iterrows():
        verdict(f"changing genes chosen, {name}", mean["share chosen"], at_least=0.9)
        verdict(f"loss of average precision, {name}", mean["ap alone"] - mean["ap"], at_most=0.1)


def _choose(counts, names, time_index) -> set[str]:
    choice = choose_genes(counts, names, time_index, estimate_depth(counts, time_index))
    return {names[column] for column in choice.columns}


def gene_choice(replicates: int = 2) -> None:
    """The choice alone, under harder conditions; and its time on 100,000 cells by 25,000 genes."""
    conditions = {
        "plain": {},
        "a fiftieth of the counts": {"efficiency": 0.02},
        "30 cells a time": {"n_cells": 30},
        "depth drifts fivefold": {"drift": 5.0},
        "overdispersed background": {"dispersion": 10.0},
        "libraries differ by 20%": {"library_noise": 0.2},
    }
    rows = []
    for build in _NETWORKS.values():
        for seed in range(FIRST_UNTUNED_SEED, FIRST_UNTUNED_SEED + replicates):
            changing = changing_genes(truth := build(_NETWORK_GENES, rng=seed))
            for condition, options in conditions.items():
                _, whole = hidden_network(truth, seed, **options)
                time_index = np.unique(whole.obs["time"], return_inverse=True)[1]
                chosen = _choose(whole.X, list(whole.var_names), time_index)
                found = len(chosen & changing) / len(changing)
                rows.append([condition, found, len(chosen - set(truth.genes))])
    runs = pd.DataFrame(rows, columns=["condition", "share chosen", "others chosen"])
    show("Changing genes that are chosen", runs.groupby("condition", sort=False).mean())

    rng = np.random.default_rng(0)
    some = background(rng.lognormal(0, 0.5, 2000), np.zeros(2000, int), 25_000, rng)
    counts = sparse.vstack([some] * 50, format="csr")
    start = time.process_time()
    _choose(counts, [f"g{number}" for number in range(25_000)], rng.integers(10, size=100_000))
    seconds = time.process_time() - start
    verdict(f"CPU seconds to choose from {counts.nnz:,} stored counts", seconds, at_most=120)
