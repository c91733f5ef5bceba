"""The mechanistic transport cost: how badly the network explains one cell becoming another."""

import jax
import jax.numpy as jnp
from jaxtyping import Float

from burstflow.arrays import Array
from burstflow.inference.interpolation import Departure, protein_line
from burstflow.inference.modes import Readout
from burstflow.inference.panel import Gap
from burstflow.model.parameters import Parameters
from burstflow.model.regulation import activity

# Keeps one gene that the network has wrong from vetoing a pair of cells.
_SMALLEST_PROBABILITY = 1e-3
# Numbers held at once in a genes x sources x targets block: small enough to stay in cache.
_BLOCK_SIZE = 2**16


def cross_entropy(target: Array, prediction: Array) -> Array:
    prediction = jnp.clip(prediction, _SMALLEST_PROBABILITY, 1 - _SMALLEST_PROBABILITY)
    return -target * jnp.log(prediction) - (1 - target) * jnp.log(1 - prediction)


def mode_distance(
    level: Float[Array, "genes sources"], next_level: Float[Array, "genes targets"]
) -> Float[Array, "sources targets"]:
    """The squared distance between modes: the cost before there is a network."""
    return (level**2).sum(axis=0)[:, None] + (next_level**2).sum(axis=0) - 2 * level.T @ next_level


def mechanistic_cost(
    parameters: Parameters, departure: Departure, targets: Readout, gap: Gap
) -> Float[Array, "sources targets"]:
    """The cross-entropy between a target's modes and the activity at the protein it would have."""
    n_genes, n_targets = targets.proxy.shape
    offset, gain = protein_line(parameters, departure, gap)
    n_sources = offset.shape[1]
    most = max(1, _BLOCK_SIZE // targets.proxy.size)
    per_block = max(size for size in range(1, most + 1) if n_sources % size == 0)

    def block_cost(line: tuple[Array, Array]) -> Array:
        protein = line[0][..., None] + line[1][..., None] * targets.proxy[:, None]
        predicted = activity(parameters, protein.reshape(n_genes, -1), gap.condition)
        losses = cross_entropy(targets.level[:, None], predicted.reshape(protein.shape))
        # A product with ones sums over the leading axis much faster than a reduction does.
        return jnp.ones(n_genes) @ losses.reshape(n_genes, -1)

    def in_blocks(array: Array) -> Array:
        return array.reshape(n_genes, -1, per_block).swapaxes(0, 1)

    return jax.lax.map(block_cost, (in_blocks(offset), in_blocks(gain))).reshape(-1, n_targets)
