"""Fitting each gene's counts as a mixture of negative binomials."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jax.scipy.special import digamma, gammaln
from jaxtyping import Float

from burstflow.arrays import Array
from burstflow.compiling import jit_wide
from burstflow.inference.padded import PaddedCells
from burstflow.statistics import excess_variance

# Counts alone cannot tell a gene that is never active from one whose active mode is weak. An active
# gene is taken to burst at least once in an mRNA lifetime.
_SMALLEST_ACTIVE_SHAPE = 1.0
_SMALLEST_SHARE = 1e-4
_STEPS_BY_TIME = 8
_EM_STEPS = 25
SMALLEST_SHAPE = 1e-3
# Above this shape the counts are nearly Poisson, and more bursts would only slow the simulator.
LARGEST_SHAPE = 100.0
_SMALLEST_BURST = 0.01


class Mixture(eqx.Module):
    """The modes of each gene, and their shares in each row of the padded cells.

    A gene with fewer modes than others repeats its last one, with a share of 0.
    """

    shapes: Float[Array, "modes genes"]
    burst_size: Float[Array, " genes"]
    shares: Float[Array, "rows modes genes"]
    mean_count: Float[Array, "rows genes"]
    """The observed mean count at depth 1."""

    @property
    def levels(self) -> Float[Array, "modes genes"]:
        return self.shapes / self.shapes[-1]

    @property
    def peak_count(self) -> Float[Array, " genes"]:
        return self.shapes[-1] * self.burst_size

    @property
    def level_correction(self) -> Float[Array, "rows genes"]:
        """The factor that matches the mixture's mean level to the mean count at each time.

        It is needed because a few discrete modes misplace the cells that are between two of them.
        """
        modelled = (self.shares * self.levels).sum(axis=1)
        return (self.mean_count / self.peak_count + 0.02) / (modelled + 0.02)


def mode_likelihoods(
    mixture: Mixture,
    counts: Float[Array, "*rows genes cells"],
    depth: Float[Array, "*rows cells"],
) -> Float[Array, "*rows modes genes cells"]:
    """Return the log-likelihood of each count in each mode."""
    scale = mixture.burst_size[:, None] * depth[..., None, None, :]
    return log_likelihood(counts[..., None, :, :], mixture.shapes[..., None], scale)


def mode_posterior(
    likelihoods: Float[Array, "*rows modes genes cells"], shares: Float[Array, "*rows modes genes"]
) -> Float[Array, "*rows modes genes cells"]:
    prior = jnp.log(jnp.maximum(shares, _SMALLEST_SHARE))
    return jax.nn.softmax(likelihoods + prior[..., None], axis=-3)


@jit_wide
def start_mixture(padded: PaddedCells) -> Mixture:
    """Start with two modes, from the extremes of one negative binomial fitted at each time."""
    exposure = (padded.present * padded.depth).sum(axis=1, keepdims=True)
    mean = (padded.present[:, None] * padded.counts).sum(axis=2) / exposure
    shapes, burst_size = _fit_by_time(padded, mean)
    quiet, active = shapes.min(axis=0), jnp.maximum(shapes.max(axis=0), _SMALLEST_ACTIVE_SHAPE)
    share = jnp.clip((shapes - quiet) / (active - quiet + 1e-6), 0.05, 0.95)
    return Mixture(jnp.stack([quiet, active]), burst_size, jnp.stack([1 - share, share], 1), mean)


@jit_wide
def refine_mixture(start: Mixture, padded: PaddedCells) -> tuple[Mixture, Float[Array, " genes"]]:
    """Run EM with separate shares in each row, and also return each gene's log-likelihood."""
    initial = start, jnp.zeros_like(start.burst_size)
    return jax.lax.fori_loop(0, _EM_STEPS, lambda _, state: _em_step(state[0], padded), initial)


def _fit_by_time(
    padded: PaddedCells, mean: Float[Array, "rows genes"]
) -> tuple[Float[Array, "rows genes"], Float[Array, " genes"]]:
    """Fit one shape for each row and one burst size for all, starting from the moments."""
    weight, depth = padded.present[:, None, :], padded.depth[:, None, :]
    excess = excess_variance(padded.counts, mean[..., None] * depth)
    burst_size = (weight * excess / depth).sum(axis=(0, 2)) / (
        (weight * padded.counts).sum(axis=(0, 2)) + 1
    )
    burst_size = jnp.maximum(burst_size, jnp.maximum(mean.max(axis=0) / LARGEST_SHAPE, 0.1))
    return jax.lax.fori_loop(
        0,
        _STEPS_BY_TIME,
        lambda _, fit: scoring_step(padded.counts, depth, weight, *fit),
        (jnp.clip(mean / burst_size, SMALLEST_SHAPE, LARGEST_SHAPE), burst_size),
    )


def _em_step(mixture: Mixture, padded: PaddedCells) -> tuple[Mixture, Float[Array, " genes"]]:
    likelihoods = mode_likelihoods(mixture, padded.counts, padded.depth)
    present = padded.present[:, None, None, :]
    weight = mode_posterior(likelihoods, mixture.shares) * present
    total = jax.nn.logsumexp(likelihoods, axis=1, b=mixture.shares[..., None])

    def pool_rows(array: Array) -> Array:
        return jnp.moveaxis(array, 0, -2).reshape(*array.shape[1:-1], -1)

    smallest = jnp.full((len(mixture.shapes), 1), _SMALLEST_ACTIVE_SHAPE).at[0].set(SMALLEST_SHAPE)
    counts, depth, pooled = map(pool_rows, (padded.counts, padded.depth, weight))
    shapes, burst_size = scoring_step(
        counts, depth, pooled, mixture.shapes, mixture.burst_size, smallest
    )
    shares = weight.sum(axis=-1) / present.sum(axis=-1)
    moved = Mixture(
        jax.lax.cummin(jnp.asarray(shapes), reverse=True), burst_size, shares, mixture.mean_count
    )
    return moved, total.sum(axis=(0, 2), where=present[:, 0])


def log_likelihood(counts: Array, shape: Array, scale: Array) -> Array:
    """Return the log probability of `X ~ Poisson(Gamma(shape, scale))`, of mean `shape * scale`.

    The scale is a gene's burst size times a cell's depth.
    """
    log_coefficient = gammaln(counts + shape) - gammaln(shape) - gammaln(counts + 1)
    return log_coefficient + counts * jnp.log(scale) - (counts + shape) * jnp.log1p(scale)


def scoring_step(
    counts: Float[Array, "*groups genes cells"],
    depth: Array,
    weight: Float[Array, "groups #genes cells"],
    shapes: Float[Array, "groups genes"],
    burst_size: Float[Array, " genes"],
    smallest: Array | float = SMALLEST_SHAPE,
) -> tuple[Float[Array, "groups genes"], Float[Array, " genes"]]:
    """Take one Fisher scoring step in the log of each group's shape and of the shared burst size.

    Shape and size are strongly anticorrelated, so they must move together. The groups are linked
    only through the burst size, so the step is solved by eliminating the shapes.
    """
    shape, scale = shapes[..., None], burst_size[:, None] * depth
    shape_score = shape * (digamma(counts + shape) - digamma(shape) - jnp.log1p(scale))
    size_score = (counts - shape * scale) / (1 + scale)

    def total(terms: Array) -> Array:
        return (weight * terms).sum(axis=-1)

    # `cross` is both the Fisher information of the size and its cross term with a shape. The rest
    # of a shape's information has no closed form, and is estimated from the cells' scores.
    shape_slope, cross = total(shape_score), total(shape * scale / (1 + scale))
    at_limit = jnp.where(shape_slope < 0, shapes <= smallest, shapes >= LARGEST_SHAPE)
    # The added 1 damps steps that few cells support.
    shape_inverse = jnp.where(at_limit, 0, 1 / (cross + total((shape_score - size_score) ** 2) + 1))
    size_slope = (total(size_score) - cross * shape_inverse * shape_slope).sum(axis=0)
    size_information = (cross - cross**2 * shape_inverse).sum(axis=0)
    size_step = jnp.clip(size_slope / (size_information + 1), -0.5, 0.5)
    shape_step = jnp.clip(shape_inverse * (shape_slope - cross * size_step), -1, 1)
    moved = jnp.clip(shapes * jnp.exp(shape_step), smallest, LARGEST_SHAPE)
    # A limit may have shortened the shapes' step, so the size's step follows the one they took.
    size_slope = (total(size_score) - cross * jnp.log(moved / shapes)).sum(axis=0)
    size_step = jnp.clip(size_slope / (cross.sum(axis=0) + 1), -1, 1)
    return moved, jnp.maximum(burst_size * jnp.exp(size_step), _SMALLEST_BURST)
