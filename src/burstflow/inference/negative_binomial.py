"""The law of a gene's counts at a constant burst rate, and a step towards its best fit."""

import jax.numpy as jnp
from jax.scipy.special import digamma, gammaln
from jaxtyping import Float

from burstflow.arrays import Array

SMALLEST_SHAPE = 1e-3
# Past this a gene is as good as Poisson, and its many bursts would only slow the exact simulator.
LARGEST_SHAPE = 100.0
_SMALLEST_BURST = 0.01


def log_likelihood(counts: Array, shape: Array, scale: Array) -> Array:
    """Log probability of `X ~ Poisson(Gamma(shape, scale))`, whose mean is `shape * scale`.

    The scale is a gene's burst size times a cell's depth.
    """
    ways = gammaln(counts + shape) - gammaln(shape) - gammaln(counts + 1)
    return ways + counts * jnp.log(scale) - (counts + shape) * jnp.log1p(scale)


def scoring_step(
    counts: Float[Array, "*groups genes cells"],
    depth: Array,
    weight: Float[Array, "groups #genes cells"],
    shapes: Float[Array, "groups genes"],
    burst_size: Float[Array, " genes"],
    smallest: Array | float = SMALLEST_SHAPE,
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
