"""Which mode each gene of each cell is in, and the mRNA level that stands in for it."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Bool, Float, Shaped

from burstflow.arrays import Array
from burstflow.inference.mixture import Mixture

# A count is one instant of a noisy process, while a protein follows its average over many hours.
# So the proxy lies between the count and its mode's level, and one huge burst counts for little.
_TRUST_IN_COUNT = 0.6
_LARGEST_SCALED_COUNT = 3.0
_BISECTIONS = 20
# The network's say in a mode, beside the count's say of 1.
NETWORK_SAY = 0.5
# Cells of the first time have an unknown past. Their proteins are taken as this share of the proxy.
FIRST_PROTEIN_SHARE = 0.7


class Readout(eqx.Module):
    """What a cell's counts say about each of its genes."""

    level: Float[Array, "*times genes cells"]
    """The activity of the gene's mode."""
    proxy: Float[Array, "*times genes cells"]
    """The scaled mRNA that is taken to drive the protein."""


def read_cells(
    mixture: Mixture,
    counts: Float[Array, "*times genes cells"],
    depth: Float[Array, "*times cells"],
    active: Shaped[Array, "*times genes cells"],
    time: Array | slice = slice(None),
) -> Readout:
    """`active` is each gene's mode, or the probability of its active mode."""
    floor = mixture.levels[0, :, None]
    level = floor + (1 - floor) * active
    scaled = counts / (mixture.peak_count[:, None] * depth[..., None, :])
    typical = level * mixture.level_correction[time][..., None]
    return Readout(
        level, typical + _TRUST_IN_COUNT * (jnp.minimum(scaled, _LARGEST_SCALED_COUNT) - typical)
    )


def assign_modes(
    preference: Float[Array, "*times genes cells"],
    active_share: Float[Array, "*times genes"],
    present: Bool[Array, "*times cells"],
) -> Bool[Array, "*times genes cells"]:
    """Make active the cells that most prefer it, as many as each time's share allows.

    With two modes, this is what the paper's constrained assignment comes to. The cut is found by
    bisection, which is several times faster than sorting. Cells tied at the cut stay quiet.
    """
    counted = present[..., None, :]
    wanted = jnp.round(active_share * counted.sum(axis=-1))[..., None]
    squashed = jnp.arcsinh(preference)

    def halve(_: int, bounds: tuple[Array, Array]) -> tuple[Array, Array]:
        low, high = bounds
        middle = (low + high) / 2
        too_many = ((squashed > middle) & counted).sum(axis=-1, keepdims=True) > wanted
        return jnp.where(too_many, middle, low), jnp.where(too_many, high, middle)

    bounds = squashed.min(axis=-1, keepdims=True) - 1, squashed.max(axis=-1, keepdims=True)
    return squashed > jax.lax.fori_loop(0, _BISECTIONS, halve, bounds)[1]


def agreement(
    predicted: Float[Array, "*times genes cells"], floor: Float[Array, " genes"]
) -> Array:
    """The log odds of the active mode that the network's predicted activity implies."""
    share = (predicted - floor[:, None]) / jnp.maximum(1 - floor[:, None], 1e-3)
    return jax.scipy.special.logit(jnp.clip(share, 1e-3, 1 - 1e-3))
