"""What clones say of the network: how a cell's genes vary with its relatives' at the next time.

Sisters share their ancestor's hidden state, so the covariance between relatives across a gap is a
share of that between a simulated cell and its own future. The share is fitted. Unlike the
covariance within a snapshot, this one is not symmetric, and so tells a cause from its effect.
"""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from burstflow.arrays import Array, full_precision
from burstflow.data.groups import CellGroup, GroupedCells
from burstflow.inference.calibration.moments import CountLaw, Features

# A covariance over fewer clones than this is too far from Gaussian.
_FEWEST_CLONES = 10


class CloneMoments(eqx.Module):
    """A gap here lies between two consecutive times after the first."""

    covariance: Float[Array, "*groups gaps features features"]
    """The covariance over clones, of their mean features before and after the gap."""
    n_clones: Float[Array, "*groups gaps"]


def observe_clones(
    grouped: GroupedCells, features: Features, most_clones: float
) -> CloneMoments | None:
    """Measure the clones that span a gap. Give None without barcodes, or without such a gap."""
    n_gaps, n_features = len(grouped.times) - 2, len(features.scale)
    if grouped.groups[0].cells.clone is None or n_gaps < 1:
        return None
    covariance = np.zeros((len(grouped.groups), n_gaps, n_features, n_features), np.float32)
    n_clones = np.zeros(covariance.shape[:2], np.float32)
    for index, group in enumerate(grouped.groups):
        for time in np.flatnonzero(np.diff(group.time_index[1:]) == 1) + 1:
            before, after = _paired_means(group, int(time), features)
            if len(before) >= _FEWEST_CLONES:
                at = index, group.time_index[time] - 1
                covariance[at] = (before - before.mean(axis=0)).T @ after / (len(before) - 1)
                n_clones[at] = min(len(before), most_clones)
    return CloneMoments(covariance, n_clones)


def _paired_means(group: CellGroup, time: int, features: Features) -> list[np.ndarray]:
    """Give the mean features, at this time and the next, of each clone that is seen at both."""
    clone, spans = np.asarray(group.cells.clone), group.spans[time : time + 2]
    shared = np.setdiff1d(np.intersect1d(clone[spans[0]], clone[spans[1]]), -1)

    def means(span: slice) -> np.ndarray:
        cells = span.start + np.flatnonzero(np.isin(clone[span], shared))
        values = (1 - features.scale[:, None]) ** features.spread(group.counts[None, :, cells])[0]
        entries = np.searchsorted(shared, clone[cells]), np.arange(len(cells))
        members = sparse.csr_array((np.ones(len(cells)), entries), (len(shared), len(cells)))
        return np.asarray(members @ values.T / members.sum(axis=1)[:, None])

    return list(map(means, spans))


@full_precision
def lagged_covariance(
    law: CountLaw, features: Features, ancestor: Int[Array, "times particles"] | None
) -> Float[Array, "2 gaps features features"]:
    """Give the covariance of the particles with their own past, for each half of them.

    The likelihood multiplies the two halves' errors, in which the particles' noise cancels.
    """
    values = jax.tree.map(features.spread, law).transform(features.scale)
    before, after = values[:-1], values[1:]
    if ancestor is not None:
        before = jnp.take_along_axis(before, ancestor[1:, None], axis=2)
    before, after = (one - one.mean(axis=2, keepdims=True) for one in (before, after))
    halves = [before[..., at::2] @ after[..., at::2].swapaxes(1, 2) for at in (0, 1)]
    return 2 * jnp.stack(halves) / values.shape[2]
