"""The sparse regression of modes on proteins, for all target genes at once."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Float

from burstflow.arrays import Array
from burstflow.model.conditions import Condition
from burstflow.model.parameters import Network
from burstflow.model.regulation import response


class Observations(eqx.Module):
    """Proteins, and the activities that they should explain."""

    protein: Float[Array, "times genes cells"]
    level: Float[Array, "times genes cells"]
    conditions: Condition


def soft_threshold(values: Array, threshold: Array | float) -> Array:
    return jnp.sign(values) * jnp.maximum(jnp.abs(values) - threshold, 0)


def fit_network(
    start: Network,
    observations: Observations,
    penalty: Array | float,
    n_steps: int,
    *,
    levels: Float[Array, "modes genes"] | None = None,
    anchor: Network | None = None,
) -> Network:
    """Minimise the summed cross-entropy plus `penalty * |weights - anchor|` by FISTA.

    Without `levels` the prediction is the plain sigmoid, and the problem is convex. With them it
    is the model's activity, floor included. The anchor is zero unless given.
    """
    _, n_genes, n_cells = observations.protein.shape
    stimulus = jnp.repeat(observations.conditions.stimulus.T, n_cells, axis=1)
    protein = observations.protein.swapaxes(0, 1).reshape(n_genes, -1)
    target = observations.level.swapaxes(0, 1).reshape(n_genes, -1)
    inputs = jnp.concatenate([protein, stimulus])
    # Centring makes the intercept orthogonal to the weights, and scaling evens their curvature.
    centre = inputs.mean(axis=1)
    scale = jnp.append(inputs.std(axis=1) + 0.1, 1)
    design = jnp.concatenate([inputs - centre[:, None], jnp.ones((1, inputs.shape[1]))])
    design /= scale[:, None]
    step = 4 / jnp.linalg.eigvalsh(design @ design.T)[-1]
    threshold = (step * penalty / scale).at[-1].set(0)
    floor_free = jnp.array([[0.0], [1.0]])

    def pack(network: Network) -> Array:
        weights = jnp.concatenate([network.weights[0], network.stimulus_weights[0]])
        return jnp.vstack([weights, network.basal[0, 0] + centre @ weights]).T * scale

    def slope(coefficients: Array) -> Array:
        drive = (coefficients @ design)[None]
        share = response(drive, floor_free)
        if levels is None:
            return (share - target) @ design.T
        predicted = response(drive, levels)
        return ((predicted - target) * share / predicted) @ design.T

    origin = 0 if anchor is None else pack(anchor)

    def iterate(index: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        current, previous = state
        ahead = current + index / (index + 3) * (current - previous)
        return origin + soft_threshold(ahead - step * slope(ahead) - origin, threshold), current

    fitted, _ = jax.lax.fori_loop(0, n_steps, iterate, (pack(start), pack(start)))
    weights, intercept = (fitted / scale).T[:-1], fitted[:, -1]
    return Network(
        weights[None, :n_genes], weights[None, n_genes:], (intercept - centre @ weights)[None, None]
    )
