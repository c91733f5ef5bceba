"""Predicted descendants against the true ones, in cells that are followed through time."""

from collections.abc import Iterator

import anndata as ad
import numpy as np
import ot
from scipy.spatial.distance import cdist

import burstflow as bf

# As shares of the mean cost. The baseline is given whichever does best.
_TEMPERATURES = (0.01, 0.05, 0.2)


def _baselines(before: np.ndarray, after: np.ndarray) -> dict[str, list[np.ndarray]]:
    cost = cdist(before, after, "sqeuclidean")
    plain = [
        ot.sinkhorn([], [], cost / cost.mean(), share, stopThr=1e-4, warn=False)
        for share in _TEMPERATURES
    ]
    return {"plain transport": plain, "random coupling": [np.ones_like(cost)]}


def score_couplings(models: dict[str, bf.FittedModel], data: ad.AnnData) -> Iterator[dict]:
    """For each gap, the expected distance from a predicted descendant to the true one."""
    couplings = {name: model.couplings() for name, model in models.items()}
    for gap in next(iter(couplings.values())):
        before, after = (data[data.obs["time"] == time] for time in gap)
        spaces = {"in log counts": np.log1p(after.X), "in proteins": after.layers["protein"]}
        methods = {name: [own[gap].toarray()] for name, own in couplings.items()}
        for method, tries in (methods | _baselines(np.log1p(before.X), np.log1p(after.X))).items():
            # Cells are in the same order at every time, so row i's truth is cell i.
            yield {"method": method} | {
                space: min(np.average(cdist(cells, cells), weights=one) for one in tries)
                for space, cells in spaces.items()
            }
