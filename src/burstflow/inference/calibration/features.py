"""What calibration compares: the mean and covariance of a bounded feature of each count.

The feature is `(1 - l)^X`, with `l` a few times the inverse of the gene's active mean. For a
Poisson count of mean `mu` its mean is `exp(-l mu)` and its mean square `exp(-l (2 - l) mu)`, so
simulated counts are never sampled. The data enter through these moments alone, so a step of the
optimiser costs the same for any number of cells.
"""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from burstflow.arrays import Array, full_precision

_SATURATION = 2.5
_LARGEST_SCALE = 0.7
# Added to both covariances. A quiet gene's rare bursts are far from Gaussian, and without this a
# few chance coincidences between them would look like strong evidence.
_VARIANCE_FLOOR = 0.015
_BROAD = 0.25
_BROAD_VARIANCE_FLOOR = 0.002


class Features(eqx.Module):
    """One for each gene, and then a more sensitive one for each middle mode."""

    scale: Float[Array, " features"]
    extra_gene: Int[Array, " extra"]
    siblings: Int[Array, "2 pairs"]
    """Every ordered pair of features that are of one gene."""

    def spread(
        self, values: Float[Array, "times genes cells"]
    ) -> Float[Array, "times features cells"]:
        parts = [values, values[:, self.extra_gene]]
        return (
            values.__array_namespace__().concat(parts, axis=1) if len(self.extra_gene) else values
        )


class Moments(eqx.Module):
    mean: Float[Array, "times features"]
    covariance: Float[Array, "times features features"]
    broad_mean: Float[Array, "times features"]
    """Of a feature that saturates much later, and so still tells high counts apart."""
    broad_variance: Float[Array, "times features"]


def feature_scale(peak_count: Float[Array, " genes"]) -> Float[Array, " genes"]:
    return np.minimum(_SATURATION / peak_count, _LARGEST_SCALE).astype(np.float32)


def choose_features(
    peak_count: Float[Array, " genes"], levels: Float[Array, "modes genes"]
) -> Features:
    """With one feature, a middle mode would look like a blend of the lowest and the highest."""
    mode, gene = np.nonzero(levels[1:-1] < 1)
    scale = feature_scale(np.append(peak_count, peak_count[gene] * levels[1 + mode, gene]))
    owner = np.append(np.arange(len(peak_count)), gene)
    siblings = np.argwhere((owner[:, None] == owner) & ~np.eye(len(owner), dtype=bool))
    return Features(scale, gene, siblings.T)


def cell_moments(
    counts: Float[Array, "times genes cells"],
    share: Float[Array, "times cells"],
    features: Features,
) -> Moments:
    """Of real cells, whose shares sum to 1 at each time."""
    counts, scale = features.spread(counts), features.scale[:, None]
    values = np.exp(np.log1p(-scale) * counts)
    mean = (values * share[:, None]).sum(axis=2)
    centred = values - mean[..., None]
    broad = np.exp(np.log1p(-_BROAD * scale) * counts)
    broad_mean = (broad * share[:, None]).sum(axis=2)
    broad_variance = (broad**2 * share[:, None]).sum(axis=2) - broad_mean**2
    return Moments(
        mean, (centred * share[:, None]) @ centred.swapaxes(1, 2), broad_mean, broad_variance
    )


@full_precision
def particle_moments(
    expected: Float[Array, "times genes particles"], features: Features
) -> Moments:
    """Of Poisson counts with these means."""
    exponent = -features.scale[:, None] * features.spread(expected)
    values = jnp.exp(exponent)
    mean = values.mean(axis=2)
    centred = values - mean[..., None]
    covariance: jax.Array = centred @ centred.swapaxes(1, 2) / expected.shape[2]
    scale = features.scale[:, None]
    own_noise = (jnp.exp((2 - scale) * exponent) - values**2).mean(axis=2)
    covariance += own_noise[..., None] * jnp.eye(len(scale))
    if len(features.extra_gene):
        # Two features of one gene share the noise of its counting too.
        one, other = features.siblings
        both = exponent[:, one] + exponent[:, other]
        shared = jnp.exp(both - scale[other] * exponent[:, one]) - jnp.exp(both)
        covariance = covariance.at[:, one, other].add(shared.mean(axis=2))
    broad_mean = jnp.exp(_BROAD * exponent).mean(axis=2)
    return Moments(mean, covariance, broad_mean, jnp.zeros_like(mean))


def misfit(model: Moments, data: Moments) -> Float[Array, " times"]:
    """The loss for each of the data's cells.

    The Gaussian would give up a shift of all means together to mend a covariance, and its feature
    is blind to high counts. The broad feature's means, gene by gene, hold both in place.
    That term grows slowly, so that one gene beyond the model's reach cannot drag the others.
    """
    broad = (data.broad_mean - model.broad_mean) ** 2 / (
        data.broad_variance + _BROAD_VARIANCE_FLOOR
    )
    return gaussian_misfit(model, data, _VARIANCE_FLOOR) + jnp.log1p(4 * broad).sum(axis=1) / 4


@full_precision
def gaussian_misfit(model: Moments, data: Moments, variance_floor: float) -> Float[Array, " times"]:
    """The mean negative log-likelihood of the data's features under the model's Gaussian."""
    floor = variance_floor * jnp.eye(model.mean.shape[1])
    offset = data.mean - model.mean
    scatter = data.covariance + floor + offset[:, :, None] * offset[:, None]
    covariance = jax.lax.stop_gradient(model.covariance + floor)
    # One matrix at a time: JAX's batched LAPACK calls can deadlock when threads share them.
    log_determinant, precision = jax.lax.map(_invert, covariance)
    # The covariance's gradient is known, and far cheaper than differentiating the inverse.
    slope = jax.lax.stop_gradient(precision - precision @ scatter @ precision)
    change = model.covariance + floor - covariance
    return (log_determinant + (precision * scatter + slope * change).sum(axis=(1, 2))) / 2


def _invert(covariance: Array) -> tuple[Array, Array]:
    root = jnp.linalg.cholesky(covariance)
    inverse_root = jax.scipy.linalg.solve_triangular(root, jnp.eye(len(root)), lower=True)
    return 2 * jnp.log(jnp.diagonal(root)).sum(), inverse_root.T @ inverse_root
