"""A planted pair of genes that acts only together."""

import pandas as pd

import burstflow as bf
from benchmarks.scoring import show, verdict


def redundant_network() -> bf.Model:
    """Either of `a` and `b` is enough to turn on `c` and its targets. A plain chain runs beside."""
    cascade = [("stimulus", "a"), ("stimulus", "m"), ("m", "b"), ("c", "d"), ("c", "e")]
    chain = [("stimulus", "w"), ("w", "x"), ("x", "y"), ("x", "z")]
    edges = [(*pair, 10.0) for pair in cascade + chain] + [("a", "c", 10.0), ("b", "c", 10.0)]
    return bf.from_weights(edges, mrna_decay=0.25, protein_decay=0.05)


def _rank(model: bf.Model) -> int:
    """A pair that is not listed ranks after all those that are."""
    found = model.screen(pairs=True).dropna(subset="partner")["condition"].tolist()
    return [*found, "ko a + ko b"].index("ko a + ko b") + 1


def pairs(replicates: int = 5) -> None:
    """Where a screen for pairs ranks the double knock-out of two redundant regulators."""
    truth = redundant_network()
    ranks = {"true model": _rank(truth)}
    for seed in range(replicates):
        ranks[f"fitted, seed {seed}"] = _rank(
            bf.fit(bf.datasets.time_course(truth, n_cells=300, rng=seed))
        )
    show("Rank of the planted pair", pd.Series(ranks).to_frame("rank"))
    verdict("worst rank", max(ranks.values()), at_most=3)
