"""Variation in the counts that is not regulation, and that would otherwise be fitted by edges.

Each library, which is one sample at one time, counts each gene with its own efficiency. Each cell
also has a few hidden factors, such as its phase in the cell cycle, that scale many genes at once.
"""

import jax.numpy as jnp
from jaxtyping import Float

from burstflow.arrays import Array
from burstflow.inference.calibration.observed import ObservedMoments
from burstflow.inference.tuning import TUNING

_MEAN_LOG_OF_SQUARED_NORMAL = -1.27
# A mean that is measured to 10% weighs nearly as much as an exact one.
_NEGLIGIBLE_NOISE = 0.1**2
_SMALLEST_SPREAD = 0.01


def shrunk_factors(log_factor: Array, step: Array, spread: Float[Array, ""]) -> Array:
    """Take the proximal step of the log library factors' normal prior.

    The prior is truncated, so that a gene which the model cannot follow still shows as a misfit.
    """
    limit = 3 * TUNING.largest_library_spread
    return jnp.clip(log_factor / (1 + step / spread**2), -limit, limit)


def next_library_spread(
    spread: Float[Array, ""], log_factor: Float[Array, "times genes"], observed: ObservedMoments
) -> Float[Array, ""]:
    """Move the prior's standard deviation of the log library factors towards what they show.

    A smooth trend could be biology, so only their roughness counts: the distance of each factor
    from the mean of its neighbours in time, whose variance is `1.5 spread^2`. The prior has shrunk
    that variance by `spread^2 / (spread^2 + sampling variance)`. A geometric mean keeps a few genes
    that the model cannot follow from excusing all the others. It is weighted by precision, since
    the factor of a gene that is nearly off follows the chance of a few bursts.
    """
    roughness = (log_factor[1:-1] - (log_factor[:-2] + log_factor[2:]) / 2) ** 2 / 1.5
    noise, measured = observed.log_mean_variance, observed.n_cells > 0
    noise = (noise[1:-1] + (noise[:-2] + noise[2:]) / 4) / 1.5
    has_neighbours = measured[:-2] & measured[1:-1] & measured[2:]
    weight = has_neighbours[:, None] / (noise + _NEGLIGIBLE_NOISE) ** 2
    ratio = TUNING.library_caution * roughness * (spread**2 + noise) / spread**4
    log_ratio = jnp.log(ratio + 1e-9) - _MEAN_LOG_OF_SQUARED_NORMAL
    change = ((weight * log_ratio).sum() / (weight.sum() + 1e-9)).clip(-1.6, 1.6)
    moved = spread * jnp.exp(TUNING.library_pace * change)
    return jnp.clip(moved, _SMALLEST_SPREAD, TUNING.largest_library_spread)


def cell_factors(
    loadings: Float[Array, "factors genes"], normals: Float[Array, "factors genes+particles"]
) -> Float[Array, "genes particles"]:
    """Give each particle's log-normal factor, of mean 1, on each gene."""
    jitter, scores = jnp.split(normals, [loadings.shape[1]], axis=1)
    # At exactly 0 the loadings would have no gradient.
    factors = jnp.exp((loadings + TUNING.loading_jitter * jitter).T @ scores)
    return factors / factors.mean(axis=1, keepdims=True)


def loading_costs(loadings: Float[Array, "factors genes"], n_cells: Array) -> Array:
    """The loadings' L1 weights. A large loading is shrunk less, or edges would fit the rest."""
    return TUNING.loading_penalty * jnp.sqrt(n_cells / 1000) / (1 + 2 * jnp.abs(loadings))
