"""What wrong rates, lost molecules and uneven times cost in average precision."""

import anndata as ad
import numpy as np
import pandas as pd

import burstflow as bf
from benchmarks.published import SMALL_NETWORKS, TUNING_REPLICATES, replicates, simulated
from benchmarks.scoring import score_network, show, verdict

_ALLOWED_LOSS = {
    "rates 4 times too fast": 0.04,
    "rates 4 times too slow": 0.04,
    "half of the molecules lost": 0.04,
    "90% lost": 0.12,
    "times drawn at random": 0.05,
}


def _spoilt(
    data: ad.AnnData, rng: np.random.Generator, speed: float = 1, kept: float = 1
) -> ad.AnnData:
    return ad.AnnData(rng.binomial(data.X, kept), obs=data.obs, var=data.var * speed)


def robustness(untuned_only: bool = False) -> None:
    """The loss of average precision on FN4, CN5, BN8 and FN8."""
    rows = []
    for name in SMALL_NETWORKS:
        for replicate in replicates(name):
            if untuned_only and replicate in TUNING_REPLICATES:
                continue
            data, rng = simulated(name, replicate), np.random.default_rng(replicate)
            times = [0, *np.sort(rng.uniform(0, 96, 8)), 96]
            variants = [
                data,
                _spoilt(data, rng, speed=4),
                _spoilt(data, rng, speed=1 / 4),
                _spoilt(data, rng, kept=0.5),
                _spoilt(data, rng, kept=0.1),
                bf.datasets.time_course(bf.datasets.benchmark_network(name), times, rng=rng),
            ]
            scores = [
                score_network(bf.fit(variant).edges(), data.uns["true_edges"])["ap"]
                for variant in variants
            ]
            rows.append([name, replicate, *scores])
    runs = pd.DataFrame(rows, columns=["network", "replicate", "unchanged", *_ALLOWED_LOSS])
    runs = runs.set_index(["network", "replicate"])
    table = runs.groupby("network", sort=False).mean().T
    table["loss"] = runs["unchanged"].mean() - runs.mean()
    untuned = runs.query("replicate not in @TUNING_REPLICATES")
    table["untuned loss"] = untuned["unchanged"].mean() - untuned.mean()
    show("Average precision", table)
    for change, allowed in _ALLOWED_LOSS.items():
        verdict(f"loss with {change}", table.loc[change, "loss"], at_most=allowed)
