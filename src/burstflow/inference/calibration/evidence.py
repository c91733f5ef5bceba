"""The cells as calibration weighs them: split for validation, or resampled for the ensemble."""

import equinox as eqx
import numpy as np
from jaxtyping import Array, Float

from burstflow.inference.calibration.features import Moments, cell_moments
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


def gather_evidence(
    panel: Panel, weights: CellWeights, scale: Float[np.ndarray, " genes"]
) -> Evidence:
    share = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    return Evidence(
        first_mean=panel.counts[0] @ share[0] / (panel.depth[0] @ share[0]),
        later=cell_moments(panel.counts[1:], share[1:], scale),
        n_cells=weights.sum(axis=1).astype(np.float32),
    )


def split_cells(panel: Panel) -> tuple[CellWeights, CellWeights]:
    """Weights for training and for validation. The panel's cells are in random order already."""
    held_out = np.arange(panel.present.shape[1]) % _HELD_OUT_EVERY == 0
    weights = _capped(panel)
    return weights * ~held_out, weights * held_out


def resample_cells(panel: Panel, rng: np.random.Generator) -> CellWeights:
    """A Bayesian bootstrap, as noisy as a sample of the effective size would be."""
    weights = _capped(panel)
    drawn = rng.gamma(weights)
    return drawn * (weights.sum(axis=1) / drawn.sum(axis=1))[:, None]


def _capped(panel: Panel) -> CellWeights:
    present = np.asarray(panel.present)
    return present * np.minimum(1, MOST_EFFECTIVE_CELLS / present.sum(axis=1, keepdims=True))
