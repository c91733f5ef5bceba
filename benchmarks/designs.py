"""What stating a design, or giving a prior, gains over ignoring it."""

from typing import Any

import pandas as pd

import burstflow as bf
from benchmarks.experiments import CASES, Case
from benchmarks.scoring import score_network, show, verdict
from benchmarks.signed import FIRST_UNTUNED_SEED

_DESIGNS = list(CASES)


def _precision(case: Case, options: dict[str, Any]) -> float:
    model = bf.fit(case.data, **options)
    edges = model.edges()
    if case.truth["source"].isin(model.genes).all():
        edges = edges[edges["source"].isin(model.genes)]
    return score_network(edges, case.truth)["ap"]


def designs(
    design: list[str] = _DESIGNS, replicates: int = 5, first_seed: int = FIRST_UNTUNED_SEED
) -> None:
    """Average precision on experiments of 8 to 12 genes, with each design stated and ignored."""
    rows = []
    for name in design:
        for seed in range(first_seed, first_seed + replicates):
            case = CASES[name](seed)
            rows.append([name, seed, _precision(case, case.stated), _precision(case, case.ignored)])
    runs = pd.DataFrame(rows, columns=["design", "seed", "stated", "ignored"])
    runs["gain"] = runs["stated"] - runs["ignored"]
    show("Gain for each seed", runs.pivot_table("gain", "design", "seed", sort=False))
    table = runs.groupby("design", sort=False)[["stated", "ignored", "gain"]].mean()
    show("Average precision", table)
    for name, gain in table["gain"].items():
        verdict(f"gain with {name}", gain, at_least=-0.02 if name == "random prior" else 0.05)
