"""Each cell's hidden depth, once calibration has found how much depth varies."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float

from burstflow.arrays import Array
from burstflow.inference.snapshots import Snapshots


def with_hidden_depth(
    snapshots: Snapshots, log_mean: Float[Array, " all_times"], spread: float
) -> Snapshots:
    """Multiply the stated depths by the posterior mean of the hidden factor.

    Every gene votes with its count over its mean, weighted by how steady it is apart from depth.
    With no spread the counts have no say, so a panel's own total is not mistaken for depth.
    """
    prior_variance = np.expm1(spread**2) + 1e-9
    depth = snapshots.depth * np.repeat(np.exp(log_mean[snapshots.time_index]), snapshots.sizes)
    for span in snapshots.spans:
        counts = snapshots.counts[:, span] / snapshots.depth[span]
        mean = counts.mean(axis=1)
        own_variance = np.maximum(counts.var(axis=1) - prior_variance * mean**2, mean + 1e-9)
        vote = mean / own_variance
        depth[span] *= (1 / prior_variance + vote @ counts) / (1 / prior_variance + vote @ mean)
    return replace(snapshots, depth=depth.astype(np.float32))
