"""The cells as calibration weighs them."""

import equinox as eqx
import numpy as np
from jaxtyping import Float

from burstflow.arrays import Array
from burstflow.inference.calibration.features import Moments, cell_moments, feature_scale
from burstflow.inference.calibration.unknowns import Anchor
from burstflow.inference.snapshots import Panel

# No model is exactly right. If every cell counted in full, enough of them would turn the smallest
# misfit into confident edges. So a time never weighs more than this many cells.
MOST_EFFECTIVE_CELLS = 400

CellWeights = Float[np.ndarray, "times width"]


class Evidence(eqx.Module):
    first_mean: Float[Array, " genes"]
    """The first time's mean counts, at depth 1."""
    later: Moments
    n_cells: Float[Array, " times"]
    """The number of cells that each time counts as."""


def gather_evidence(panel: Panel, weights: CellWeights, anchor: Anchor) -> Evidence:
    share = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    return Evidence(
        first_mean=panel.counts[0] @ share[0] / (panel.depth[0] @ share[0]),
        later=cell_moments(panel.counts[1:], share[1:], feature_scale(anchor.peak_count)),
        n_cells=weights.sum(axis=1).astype(np.float32),
    )


def resample_cells(panel: Panel, n_members: int, rng: np.random.Generator) -> list[CellWeights]:
    """A subsample for each member, as noisy as a bootstrap of the effective size.

    That takes half of a time's cells, or fewer past the cap. Every cell goes to as many members as
    any other, so the noise spreads the members out and cancels from their mean.
    """
    weights = even_weights(panel)
    share = weights[:, :1] / (1 + weights[:, :1])
    turns = np.arange(n_members)[:, None, None] + rng.random(weights.shape)
    taken = rng.permuted(turns < n_members * share, axis=0)
    # A tiny weight on the rest keeps a time with very few cells from ever being empty.
    drawn = (taken + 1e-6) * weights
    return list(drawn * (weights.sum(axis=1) / drawn.sum(axis=2))[..., None])


def even_weights(panel: Panel, most_cells: float = MOST_EFFECTIVE_CELLS) -> CellWeights:
    present = np.asarray(panel.present)
    return present * np.minimum(1, most_cells / present.sum(axis=1, keepdims=True))
