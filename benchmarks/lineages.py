"""Predicted descendants against the true ones, in cells that are followed through time."""

import numpy as np
import ot
import pandas as pd
from scipy.spatial.distance import cdist

import burstflow as bf
from benchmarks.published import SMALL_NETWORKS
from benchmarks.scoring import show, verdict

# As shares of the mean cost. The baseline is given whichever does best.
_TEMPERATURES = (0.01, 0.05, 0.2)


def _couplings(
    model_coupling: np.ndarray, before: np.ndarray, after: np.ndarray
) -> dict[str, np.ndarray]:
    cost = cdist(before, after, "sqeuclidean")
    plain = {
        f"transport {share}": ot.sinkhorn(
            [], [], cost / cost.mean(), share, stopThr=1e-4, warn=False
        )
        for share in _TEMPERATURES
    }
    return {"burstflow": model_coupling, **plain, "random": np.ones_like(cost)}


def lineages(replicates: int = 3) -> None:
    """The expected distance from a predicted descendant to the true one."""
    rows = []
    for name in SMALL_NETWORKS:
        for seed in range(replicates):
            data = bf.datasets.time_course(
                bf.datasets.benchmark_network(name), lineages=True, rng=seed
            )
            for gap, coupling in bf.fit(data).couplings().items():
                before, after = (data[data.obs["time"] == time] for time in gap)
                spaces = {"log counts": np.log1p(after.X), "protein": after.layers["protein"]}
                for method, weights in _couplings(
                    coupling.toarray(), np.log1p(before.X), np.log1p(after.X)
                ).items():
                    for space, cells in spaces.items():
                        # Cells are in the same order at every time, so row i's truth is cell i.
                        distance = (weights * cdist(cells, cells)).sum() / weights.sum()
                        rows.append(
                            {
                                "space": space,
                                "network": name,
                                "method": method,
                                "distance": distance,
                            }
                        )
    table = pd.DataFrame(rows).pivot_table("distance", ["space", "network"], "method", sort=False)
    show("Distance to the true descendant", table)
    ratio = table["burstflow"] / table.drop(columns="burstflow").min(axis=1)
    verdict("worst ratio to the best baseline", ratio.max(), at_most=1)
