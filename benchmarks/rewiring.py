"""Finding the few edges that differ between two conditions."""

import anndata as ad
import numpy as np
import pandas as pd

import burstflow as bf
from benchmarks.experiments import edges_of, joined, rebuilt
from benchmarks.scoring import score_network, show, verdict
from benchmarks.signed import FIRST_UNTUNED_SEED

_GENES, _CELLS = 15, 150


def two_conditions(seed: int, n_changes: int) -> tuple[ad.AnnData, pd.DataFrame]:
    """A signed network, and a mutant that loses an edge, reverses one and gains one, in that order.

    Each source is among the half of the genes that vary most. The change of an edge from a gene
    that stays off has no effect, and from one that stays on it is only a change of basal logit.
    """
    model, rng = bf.datasets.random_signed_network(_GENES, rng=seed), np.random.default_rng(seed)
    spread = model.simulate(n_cells=200).to_df("protein").std()
    pairs = model.edges().query("source != target")
    pairs = pairs[pairs["source"].isin(spread.index[spread > spread.median()])]
    changed = pd.concat(
        [
            pairs.query("weight != 0").sample(2, random_state=seed),
            pairs.query("weight == 0").sample(1, random_state=seed),
        ]
    )
    changed["weight"] = [0, -changed["weight"].iloc[1], rng.choice([-8, 8])]
    changed = changed[["source", "target", "weight"]].head(n_changes)
    edges = pd.concat([changed, edges_of(model)]).drop_duplicates(["source", "target"])
    parts = {
        name: bf.datasets.time_course(own, n_cells=_CELLS, rng=rng)
        for name, own in {"control": model, "mutant": rebuilt(model, edges)}.items()
    }
    return joined(parts, "genotype"), changed


def rewiring(replicates: int = 5) -> None:
    """Two conditions of 15 genes, which differ in three edges or in none."""
    rows = []
    for seed in range(FIRST_UNTUNED_SEED, FIRST_UNTUNED_SEED + replicates):
        (data, changed), (same, _) = (two_conditions(seed, n_changes) for n_changes in (3, 0))
        found, false = (bf.fit(one, network_key="genotype").rewiring() for one in (data, same))
        scores = score_network(found, changed)
        rows.append(
            [scores["ap"], scores["confident"], scores["confident_true"], false["confident"].mean()]
        )
    table = pd.DataFrame(rows, columns=["ap", "confident", "of which true", "share with no change"])
    show("Differences between the conditions", table)
    verdict("mean average precision", table["ap"].mean(), at_least=0.8)
    verdict("confident when nothing differs", table["share with no change"].mean(), at_most=0.005)
