"""Each gene's counts as a mixture of two negative binomials: a quiet mode and an active one."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jax.scipy.special import digamma, gammaln
from jaxtyping import Float

from burstflow.arrays import Array
from burstflow.inference.snapshots import Panel

_SMALLEST_SHAPE = 1e-3
# Past this a gene is as good as Poisson, and its many bursts would only slow the exact simulator.
LARGEST_SHAPE = 100.0
_SMALLEST_BURST = 0.01
# Counts alone cannot tell a gene that is never active from one whose active mode is feeble. An
# active gene is taken to burst at least once in an mRNA lifetime.
_SMALLEST_PEAK_SHAPE = 1.0
_STEPS_BY_TIME = 8
_EM_STEPS = 25


class Mixture(eqx.Module):
    shapes: Float[Array, "modes genes"]
    burst_size: Float[Array, " genes"]
    active_share: Float[Array, "times genes"]
    mean_count: Float[Array, "times genes"]
    """The data's own mean, at depth 1."""

    @property
    def levels(self) -> Float[Array, "modes genes"]:
        return self.shapes / self.shapes[-1]

    @property
    def peak_count(self) -> Float[Array, " genes"]:
        return self.shapes[-1] * self.burst_size

    @property
    def level_correction(self) -> Float[Array, "times genes"]:
        """The factor that makes the modes' mean level at each time that of the counts.

        Two modes misplace the cells that are on their way from one to the other.
        """
        floor = self.levels[0]
        modelled = floor + (1 - floor) * self.active_share
        return (self.mean_count / self.peak_count + 0.02) / (modelled + 0.02)


def log_likelihood(counts: Array, shape: Array, scale: Array) -> Array:
    """Log probability of `X ~ Poisson(Gamma(shape, scale))`, whose mean is `shape * scale`.

    The scale is a gene's burst size times a cell's depth.
    """
    ways = gammaln(counts + shape) - gammaln(shape) - gammaln(counts + 1)
    return ways + counts * jnp.log(scale) - (counts + shape) * jnp.log1p(scale)


def active_evidence(
    mixture: Mixture,
    counts: Float[Array, "*times genes cells"],
    depth: Float[Array, "*times cells"],
) -> Float[Array, "*times genes cells"]:
    """Each count's log-likelihood in the active mode, less that in the quiet mode."""
    scale = mixture.burst_size[:, None] * depth[..., None, :]
    quiet, active = (log_likelihood(counts, shape[:, None], scale) for shape in mixture.shapes)
    return active - quiet


def active_probability(evidence: Array, share: Array) -> Array:
    """The posterior probability of the active mode, where `share` is its prior probability."""
    return jax.nn.sigmoid(evidence + jax.scipy.special.logit(jnp.clip(share, 1e-4, 1 - 1e-4)))


@jax.jit
def fit_mixture(panel: Panel) -> Mixture:
    """Start from one negative binomial per time, then refine by EM with mode shares per time."""
    exposure = (panel.present * panel.depth).sum(axis=1, keepdims=True)
    mean = (panel.present[:, None] * panel.counts).sum(axis=2) / exposure
    shapes, burst_size = _fit_by_time(panel, mean)
    quiet, active = shapes.min(axis=0), jnp.maximum(shapes.max(axis=0), _SMALLEST_PEAK_SHAPE)
    share = jnp.clip((shapes - quiet) / (active - quiet + 1e-6), 0.05, 0.95)
    start = Mixture(jnp.stack([quiet, active]), burst_size, share, mean)
    return jax.lax.fori_loop(0, _EM_STEPS, lambda _, mixture: _em_step(mixture, panel), start)


def _fit_by_time(
    panel: Panel, mean: Float[Array, "times genes"]
) -> tuple[Float[Array, "times genes"], Float[Array, " genes"]]:
    """One shape for each time and one burst size for all, starting from the moments."""
    weight, depth = panel.present[:, None, :], panel.depth[:, None, :]
    excess = (panel.counts - mean[..., None] * depth) ** 2 - panel.counts
    burst_size = (weight * excess / depth).sum(axis=(0, 2)) / (
        (weight * panel.counts).sum(axis=(0, 2)) + 1
    )
    burst_size = jnp.maximum(burst_size, jnp.maximum(mean.max(axis=0) / LARGEST_SHAPE, 0.1))
    return jax.lax.fori_loop(
        0,
        _STEPS_BY_TIME,
        lambda _, fit: _scoring_step(panel.counts, depth, weight, *fit),
        (jnp.clip(mean / burst_size, _SMALLEST_SHAPE, LARGEST_SHAPE), burst_size),
    )


def _em_step(mixture: Mixture, panel: Panel) -> Mixture:
    evidence = active_evidence(mixture, panel.counts, panel.depth)
    active = active_probability(evidence, mixture.active_share[..., None])
    present = panel.present[:, None, :]
    weight = jnp.stack([1 - active, active]) * present

    def pool_times(array: Array) -> Array:
        return jnp.moveaxis(array, -3, -2).reshape(*array.shape[:-3], array.shape[-2], -1)

    (quiet_shape, active_shape), burst_size = _scoring_step(
        pool_times(panel.counts),
        panel.depth.ravel(),
        pool_times(weight),
        mixture.shapes,
        mixture.burst_size,
        smallest=jnp.array([[_SMALLEST_SHAPE], [_SMALLEST_PEAK_SHAPE]]),
    )
    shapes = jnp.stack([jnp.minimum(quiet_shape, active_shape), active_shape])
    share = weight[1].sum(axis=-1) / present.sum(axis=-1)
    return Mixture(shapes, burst_size, share, mixture.mean_count)


def _scoring_step(
    counts: Float[Array, "*groups genes cells"],
    depth: Array,
    weight: Float[Array, "groups #genes cells"],
    shapes: Float[Array, "groups genes"],
    burst_size: Float[Array, " genes"],
    smallest: Array | float = _SMALLEST_SHAPE,
) -> tuple[Float[Array, "groups genes"], Float[Array, " genes"]]:
    """One Fisher scoring step on the logs of every group's shape and of their shared burst size.

    Shape and size trade off along a ridge, so they must move together. Groups meet only through
    the burst size, so the step is solved by eliminating the shapes.
    """
    shape, scale = shapes[..., None], burst_size[:, None] * depth
    shape_score = shape * (digamma(counts + shape) - digamma(shape) - jnp.log1p(scale))
    size_score = (counts - shape * scale) / (1 + scale)

    def total(terms: Array) -> Array:
        return (weight * terms).sum(axis=-1)

    # The size's information, and its cross term with a shape, are both this. What a shape has
    # beyond it has no closed form, and is estimated from the cells' scores.
    shape_slope, cross = total(shape_score), total(shape * scale / (1 + scale))
    stuck = jnp.where(shape_slope < 0, shapes <= smallest, shapes >= LARGEST_SHAPE)
    # The added 1 damps steps that few cells support.
    shape_inverse = jnp.where(stuck, 0, 1 / (cross + total((shape_score - size_score) ** 2) + 1))
    size_slope = (total(size_score) - cross * shape_inverse * shape_slope).sum(axis=0)
    size_information = (cross - cross**2 * shape_inverse).sum(axis=0)
    size_step = jnp.clip(size_slope / (size_information + 1), -0.5, 0.5)
    shape_step = jnp.clip(shape_inverse * (shape_slope - cross * size_step), -1, 1)
    moved = jnp.clip(shapes * jnp.exp(shape_step), smallest, LARGEST_SHAPE)
    # A limit may have cut the shapes' step short, so the size answers to the step they took.
    size_slope = (total(size_score) - cross * jnp.log(moved / shapes)).sum(axis=0)
    size_step = jnp.clip(size_slope / (cross.sum(axis=0) + 1), -1, 1)
    return moved, jnp.maximum(burst_size * jnp.exp(size_step), _SMALLEST_BURST)
