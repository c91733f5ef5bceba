"""The cells as calibration weighs them: split for validation, or resampled for the ensemble."""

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
_HELD_OUT_EVERY = 5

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


def split_cells(panel: Panel) -> tuple[CellWeights, CellWeights]:
    """Weights for training and for validation. The panel's cells are in random order already."""
    held_out = np.arange(panel.present.shape[1]) % _HELD_OUT_EVERY == 0
    weights = _capped(panel)
    return weights * ~held_out, weights * held_out


def resample_cells(panel: Panel, n_members: int, rng: np.random.Generator) -> list[CellWeights]:
    """A subsample for each member, as noisy as a bootstrap of the effective size.

    That takes half of a time's cells, or fewer past the cap. Every cell goes to as many members as
    any other, so the noise spreads the members out and cancels from their mean.
    """
    weights = _capped(panel)
    share = weights[:, :1] / (1 + weights[:, :1])
    turns = np.arange(n_members)[:, None, None] + rng.random(weights.shape)
    taken = rng.permuted(turns < n_members * share, axis=0)
    # A tiny weight on the rest keeps a time with very few cells from ever being empty.
    drawn = (taken + 1e-6) * weights
    return list(drawn * (weights.sum(axis=1) / drawn.sum(axis=2))[..., None])


def _capped(panel: Panel) -> CellWeights:
    present = np.asarray(panel.present)
    return present * np.minimum(1, MOST_EFFECTIVE_CELLS / present.sum(axis=1, keepdims=True))
