"""Each gene's counts as a mixture of negative binomials: a quiet mode, and active ones."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Float

from burstflow.arrays import Array
from burstflow.inference.negative_binomial import (
    LARGEST_SHAPE,
    SMALLEST_SHAPE,
    log_likelihood,
    scoring_step,
)
from burstflow.inference.panel import Panel

# Counts alone cannot tell a gene that is never active from one whose active mode is feeble. An
# active gene is taken to burst at least once in an mRNA lifetime.
_SMALLEST_ACTIVE_SHAPE = 1.0
_SMALLEST_SHARE = 1e-4
_STEPS_BY_TIME = 8
_EM_STEPS = 25


class Mixture(eqx.Module):
    """Its rows are the panel's. A gene with fewer modes repeats its last, with no share."""

    shapes: Float[Array, "modes genes"]
    burst_size: Float[Array, " genes"]
    shares: Float[Array, "rows modes genes"]
    mean_count: Float[Array, "rows genes"]
    """The data's own mean, at depth 1."""

    @property
    def levels(self) -> Float[Array, "modes genes"]:
        return self.shapes / self.shapes[-1]

    @property
    def peak_count(self) -> Float[Array, " genes"]:
        return self.shapes[-1] * self.burst_size

    @property
    def level_correction(self) -> Float[Array, "rows genes"]:
        """The factor that makes the modes' mean level at each time that of the counts.

        A few modes misplace the cells that are on their way from one to another.
        """
        modelled = (self.shares * self.levels).sum(axis=1)
        return (self.mean_count / self.peak_count + 0.02) / (modelled + 0.02)


def mode_likelihoods(
    mixture: Mixture,
    counts: Float[Array, "*rows genes cells"],
    depth: Float[Array, "*rows cells"],
) -> Float[Array, "*rows modes genes cells"]:
    """The log-likelihood of each count in each mode."""
    scale = mixture.burst_size[:, None] * depth[..., None, None, :]
    return log_likelihood(counts[..., None, :, :], mixture.shapes[..., None], scale)


def mode_posterior(
    likelihoods: Float[Array, "*rows modes genes cells"], shares: Float[Array, "*rows modes genes"]
) -> Float[Array, "*rows modes genes cells"]:
    prior = jnp.log(jnp.maximum(shares, _SMALLEST_SHARE))
    return jax.nn.softmax(likelihoods + prior[..., None], axis=-3)


@jax.jit
def start_mixture(panel: Panel) -> Mixture:
    """Two modes, from the extremes of one negative binomial per time."""
    exposure = (panel.present * panel.depth).sum(axis=1, keepdims=True)
    mean = (panel.present[:, None] * panel.counts).sum(axis=2) / exposure
    shapes, burst_size = _fit_by_time(panel, mean)
    quiet, active = shapes.min(axis=0), jnp.maximum(shapes.max(axis=0), _SMALLEST_ACTIVE_SHAPE)
    share = jnp.clip((shapes - quiet) / (active - quiet + 1e-6), 0.05, 0.95)
    return Mixture(jnp.stack([quiet, active]), burst_size, jnp.stack([1 - share, share], 1), mean)


@jax.jit
def refine_mixture(start: Mixture, panel: Panel) -> tuple[Mixture, Float[Array, " genes"]]:
    """EM, with the modes' shares free at each time. Also gives each gene's log-likelihood."""
    initial = start, jnp.zeros_like(start.burst_size)
    return jax.lax.fori_loop(0, _EM_STEPS, lambda _, state: _em_step(state[0], panel), initial)


def _fit_by_time(
    panel: Panel, mean: Float[Array, "rows genes"]
) -> tuple[Float[Array, "rows genes"], Float[Array, " genes"]]:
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
        lambda _, fit: scoring_step(panel.counts, depth, weight, *fit),
        (jnp.clip(mean / burst_size, SMALLEST_SHAPE, LARGEST_SHAPE), burst_size),
    )


def _em_step(mixture: Mixture, panel: Panel) -> tuple[Mixture, Float[Array, " genes"]]:
    likelihoods = mode_likelihoods(mixture, panel.counts, panel.depth)
    present = panel.present[:, None, None, :]
    weight = mode_posterior(likelihoods, mixture.shares) * present
    total = jax.nn.logsumexp(likelihoods, axis=1, b=mixture.shares[..., None])

    def pool_rows(array: Array) -> Array:
        return jnp.moveaxis(array, 0, -2).reshape(*array.shape[1:-1], -1)

    smallest = jnp.full((len(mixture.shapes), 1), _SMALLEST_ACTIVE_SHAPE).at[0].set(SMALLEST_SHAPE)
    counts, depth, pooled = map(pool_rows, (panel.counts, panel.depth, weight))
    shapes, burst_size = scoring_step(
        counts, depth, pooled, mixture.shapes, mixture.burst_size, smallest
    )
    shares = weight.sum(axis=-1) / present.sum(axis=-1)
    moved = Mixture(
        jax.lax.cummin(jnp.asarray(shapes), reverse=True), burst_size, shares, mixture.mean_count
    )
    return moved, total.sum(axis=(0, 2), where=present[:, 0])
