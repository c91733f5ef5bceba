"""Accuracy on networks with repression and feedback, under harder conditions than the paper's."""

import anndata as ad
import pandas as pd

import burstflow as bf
from benchmarks.hill import hill_course
from benchmarks.scoring import judge_confidence, score_network, show, verdict

_SIZES = (12, 20, 30)
_CELLS = 150
# Settings were tuned on 16-gene networks with seeds below this.
FIRST_UNTUNED_SEED = 100


def _experiments(n_genes: int, seed: int) -> dict[str, ad.AnnData]:
    network = bf.datasets.random_signed_network(n_genes, rng=seed)
    faint = bf.datasets.random_signed_network(n_genes, burst_size=2, rng=seed)
    uneven = bf.datasets.time_course(network, n_cells=_CELLS, depth_spread=0.6, rng=seed)
    unstated = uneven.copy()
    del unstated.obs["depth"]
    return {
        "plain": bf.datasets.time_course(network, n_cells=_CELLS, rng=seed),
        "low counts": bf.datasets.time_course(faint, n_cells=_CELLS, rng=seed),
        "uneven depth, stated": uneven,
        "uneven depth, unstated": unstated,
        "Hill functions": hill_course(network, _CELLS, seed),
    }


def signed(replicates: int = 2) -> None:
    """Signed networks of 12 to 30 genes, with per-gene kinetics and 8 uneven times."""
    rows = []
    for n_genes in _SIZES:
        for seed in range(FIRST_UNTUNED_SEED, FIRST_UNTUNED_SEED + replicates):
            for condition, data in _experiments(n_genes, seed + n_genes).items():
                truth = data.uns["true_edges"]
                paper = score_network(bf.fit(data, calibrate=False).edges(), truth)["ap"]
                scores = score_network(bf.fit(data).edges(), truth)
                rows.append(
                    {"condition": condition, "genes": n_genes, "uncalibrated": paper, **scores}
                )
    runs = pd.DataFrame(rows)
    by_condition = runs.groupby("condition", sort=False)
    table, totals = by_condition[["ap", "uncalibrated"]].mean(), by_condition.sum()
    table["confident are true"] = totals["confident_true"] / totals["confident"]
    table["true are confident"] = totals["confident_true"] / totals["true"]
    show("Average precision by size", runs.pivot_table("ap", "condition", "genes", sort=False))
    show("Over all sizes", table)
    verdict("mean average precision, plain", table.loc["plain", "ap"], at_least=0.8)
    judge_confidence(runs.query("condition == 'plain' and genes <= 20"))
