"""The moments of the real cells, and the number of cells that each snapshot counts as."""

from dataclasses import replace

import equinox as eqx
import numpy as np
from jaxtyping import Float

from burstflow.arrays import Array
from burstflow.inference.calibration.moments import Features, Moments, cell_moments
from burstflow.inference.calibration.relatives import CloneMoments
from burstflow.inference.padded import PaddedCells
from burstflow.model.parameters import select

CellWeights = Float[np.ndarray, "rows width"]


class ObservedMoments(eqx.Module):
    """The real cells' moments. The first axis is the group, and each group has every time."""

    first_mean: Float[Array, "*groups genes"]
    """The first time's mean counts, at depth 1."""
    first: Moments
    """The first time's moments, on a time axis of length 1."""
    later: Moments
    log_mean_variance: Float[Array, "*groups times genes"]
    """The sampling variance of the log of each gene's mean count."""
    n_cells: Float[Array, "*groups times"]
    """The number of cells that each time counts as: 0 where the group was not measured."""
    n_clones: Float[Array, "*groups gaps"] | None


def observe_moments(
    padded: PaddedCells, weights: CellWeights, features: Features, clones: CloneMoments | None
) -> ObservedMoments:
    share = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    place = np.cumsum(padded.is_first) - 1, padded.time_index
    row, n_cells = (np.zeros(np.max(place, axis=1) + 1, kind) for kind in (int, np.float32))
    row[place], n_cells[place] = np.arange(len(share)), weights.sum(axis=1)
    first = row[:, 0]
    mean, square = (np.einsum("rgc,rc->rg", padded.counts**power, share) for power in (1, 2))
    relative_variance = (square - mean**2 + 1e-3) / (mean**2 + 1e-6)
    moments = cell_moments(padded.counts, share, features)
    lagged = None if clones is None else np.stack([clones.covariance] * 2, axis=1)
    return ObservedMoments(
        first_mean=mean[first] / (padded.depth[first] * share[first]).sum(axis=1, keepdims=True),
        first=select(moments, row[:, :1]),
        later=replace(select(moments, row[:, 1:]), lagged=lagged),
        log_mean_variance=relative_variance[row] / np.maximum(n_cells, 1)[..., None],
        n_cells=n_cells,
        n_clones=None if clones is None else clones.n_clones,
    )


def resample_cells(
    padded: PaddedCells, most_cells: float, n_members: int, rng: np.random.Generator
) -> list[CellWeights]:
    """Draw a subsample for each member, as noisy as a bootstrap of the effective size.

    That takes half of a time's cells, or fewer past the cap. Every cell goes to as many members as
    any other, so the noise spreads the members out and cancels from their mean. A lone member
    has no other to cancel its noise, and gets every cell.
    """
    weights = even_weights(padded, most_cells)
    if n_members == 1:
        return [weights]
    share = weights[:, :1] / (1 + weights[:, :1])
    turns = np.arange(n_members)[:, None, None] + rng.random(weights.shape)
    taken = rng.permuted(turns < n_members * share, axis=0)
    # A tiny weight on the rest keeps a time with very few cells from ever being empty.
    drawn = (taken + 1e-6) * weights
    return list(drawn * (weights.sum(axis=1) / drawn.sum(axis=2))[..., None])


def even_weights(padded: PaddedCells, most_cells: float) -> CellWeights:
    """Weigh a snapshot's cells equally, and cap their sum.

    No model is exactly right. If every cell counted in full, enough of them would turn the smallest
    misfit into confident edges. So a snapshot counts as at most `most_cells`, and the `n` groups of
    one time together as at most `most_cells * sqrt(n)`.
    """
    present = np.asarray(padded.present)
    counted = np.minimum(present.sum(axis=1), float(most_cells))
    allowed = most_cells * np.sqrt(np.bincount(padded.time_index))
    counted *= np.minimum(1, allowed / np.bincount(padded.time_index, counted))[padded.time_index]
    return present * (counted / present.sum(axis=1))[:, None]
