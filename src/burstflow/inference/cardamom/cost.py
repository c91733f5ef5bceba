"""The mechanistic transport cost, and the path of the protein across a gap.

Each gene switches its mRNA level once within a gap. The cost of a pair of cells measures how badly
the network explains the later cell's modes, given the protein at the end of this path.
"""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Float

from burstflow.arrays import Array
from burstflow.inference.mixture.readout import Readout
from burstflow.inference.padded import Gap
from burstflow.inference.settings import LoopSettings
from burstflow.model.parameters import Parameters
from burstflow.model.regulation import activity
from burstflow.parallel import batch_width

# In the first gap the stimulus has just come on, so genes that switch do so at once.
FIRST_SWITCH = 0.05
# A smaller change of mode says too little about when it happened.
_SMALLEST_TIMED_CHANGE = 0.4
# This floor keeps one wrongly predicted gene from ruling out a pair of cells.
_SMALLEST_PROBABILITY = 1e-3
# A block of genes by sources by targets has about this many numbers. That is enough to share among
# cores, and it stays in the processor's last cache.
_BLOCK_SIZE = 2**20
_GPU_BLOCKS = 64


class Departure(eqx.Module):
    """The cells at the start of a gap."""

    protein: Float[Array, "genes cells"]
    readout: Readout
    switch: Float[Array, "genes cells"]
    """The fraction of the gap that passes before the gene takes its next mRNA level."""


def protein_line(
    parameters: Parameters, departure: Departure, gap: Gap, fraction: Array | float = 1.0
) -> tuple[Float[Array, "genes cells"], Float[Array, "genes cells"]]:
    """Return the protein at `fraction` of the gap, in the form `offset + slope * next_proxy`.

    With switch `alpha`, proxies `m` and `m'`:

        P_switch = m  + (P - m)         exp(-d1 alpha dt)
        P_end    = m' + (P_switch - m') exp(-d1 (1 - alpha) dt)
    """
    lifetimes, clamp = parameters.kinetics.protein_decay * gap.duration, gap.condition.protein
    kept_since_start = jnp.exp(-lifetimes[:, None] * fraction)
    kept_since_switch = jnp.exp(-lifetimes[:, None] * jnp.maximum(fraction - departure.switch, 0))
    proxy = departure.readout.proxy
    offset = (departure.protein - proxy) * kept_since_start + proxy * kept_since_switch
    return clamp(offset), clamp.scale[:, None] * (1 - kept_since_switch)


def switch_times(
    parameters: Parameters,
    departure: Departure,
    arrival: Readout,
    gap: Gap,
    n_points: int = LoopSettings.switch_points,
) -> Float[Array, "genes cells"]:
    """Find the first grid point at which a gene's activity is nearer its new mode than its old."""
    old, new = departure.readout.level, arrival.level

    def look_earlier(earliest: jax.Array, fraction: jax.Array) -> tuple[jax.Array, None]:
        offset, slope = protein_line(parameters, departure, gap, fraction)
        now = activity(parameters, offset + slope * arrival.proxy, gap.condition)
        return jnp.where(jnp.abs(now - new) < jnp.abs(now - old), fraction, earliest), None

    grid = (jnp.arange(n_points) + 0.5) / n_points
    earliest, _ = jax.lax.scan(look_earlier, jnp.full_like(old, grid[-1]), grid, reverse=True)
    return jnp.where(jnp.abs(new - old) > _SMALLEST_TIMED_CHANGE, earliest, departure.switch)


def cross_entropy(target: Array, prediction: Array) -> Array:
    prediction = jnp.clip(prediction, _SMALLEST_PROBABILITY, 1 - _SMALLEST_PROBABILITY)
    return -target * jnp.log(prediction) - (1 - target) * jnp.log(1 - prediction)


def mode_distance(
    level: Float[Array, "genes sources"], next_level: Float[Array, "genes targets"]
) -> Float[Array, "sources targets"]:
    """Return the squared distance between modes, which is the cost before there is a network."""
    return (level**2).sum(axis=0)[:, None] + (next_level**2).sum(axis=0) - 2 * level.T @ next_level


def mechanistic_cost(
    parameters: Parameters, departure: Departure, targets: Readout, gap: Gap
) -> Float[Array, "sources targets"]:
    """Return the cross-entropy of each target's modes under the activity its protein predicts."""
    n_genes, n_targets = targets.proxy.shape
    offset, slope = protein_line(parameters, departure, gap)
    n_sources = offset.shape[1]
    most = min(n_sources, max(1, batch_width(_GPU_BLOCKS) * _BLOCK_SIZE // targets.proxy.size))
    per_block = max(size for size in range(1, most + 1) if n_sources % size == 0)

    def block_cost(line: tuple[Array, Array]) -> Array:
        protein = line[0][..., None] + line[1][..., None] * targets.proxy[:, None]
        predicted = activity(parameters, protein.reshape(n_genes, -1), gap.condition)
        losses = cross_entropy(targets.level[:, None], predicted.reshape(protein.shape))
        # A product with ones sums over the leading axis much faster than a reduction does.
        return jnp.ones(n_genes) @ losses.reshape(n_genes, -1)

    def in_blocks(array: Array) -> Array:
        return array.reshape(n_genes, -1, per_block).swapaxes(0, 1)

    return jax.lax.map(block_cost, (in_blocks(offset), in_blocks(slope))).reshape(-1, n_targets)
