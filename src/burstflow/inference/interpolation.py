"""A protein's path across a gap, when each gene switches its mRNA level once on the way."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Float

from burstflow.arrays import Array
from burstflow.inference.modes import Readout
from burstflow.inference.panel import Gap
from burstflow.model.parameters import Parameters
from burstflow.model.regulation import activity

SWITCH_GRID_POINTS = 25
# In the first gap the stimulus has just come on, so genes that switch do so at once.
FIRST_SWITCH = 0.05
# A smaller change of mode says too little about when it happened.
_SMALLEST_TIMED_CHANGE = 0.4


class Departure(eqx.Module):
    """Cells at the start of a gap."""

    protein: Float[Array, "genes cells"]
    readout: Readout
    switch: Float[Array, "genes cells"]
    """The fraction of the gap that passes before the gene takes its next mRNA level."""


def protein_line(
    parameters: Parameters, departure: Departure, gap: Gap, fraction: Array | float = 1.0
) -> tuple[Float[Array, "genes cells"], Float[Array, "genes cells"]]:
    """The protein at `fraction` of the gap, as `offset + gain * next_proxy`.

    With switch `alpha`, proxies `m` and `m'`:

        P_switch = m  + (P - m)         exp(-d1 alpha dt)
        P_end    = m' + (P_switch - m') exp(-d1 (1 - alpha) dt)
    """
    lifetimes, clamp = parameters.kinetics.protein_decay * gap.duration, gap.condition.protein
    kept_since_start = jnp.exp(-lifetimes[:, None] * fraction)
    kept_since_switch = jnp.exp(-lifetimes[:, None] * jnp.maximum(fraction - departure.switch, 0))
    proxy = departure.readout.proxy
    offset = (departure.protein - proxy) * kept_since_start + proxy * kept_since_switch
    return clamp(offset), clamp.gain[:, None] * (1 - kept_since_switch)


def switch_times(
    parameters: Parameters,
    departure: Departure,
    arrival: Readout,
    gap: Gap,
    n_points: int = SWITCH_GRID_POINTS,
) -> Float[Array, "genes cells"]:
    """The first grid point at which a gene's activity is nearer its new mode than its old one."""
    old, new = departure.readout.level, arrival.level

    def look_earlier(earliest: jax.Array, fraction: jax.Array) -> tuple[jax.Array, None]:
        offset, gain = protein_line(parameters, departure, gap, fraction)
        now = activity(parameters, offset + gain * arrival.proxy, gap.condition)
        return jnp.where(jnp.abs(now - new) < jnp.abs(now - old), fraction, earliest), None

    grid = (jnp.arange(n_points) + 0.5) / n_points
    earliest, _ = jax.lax.scan(look_earlier, jnp.full_like(old, grid[-1]), grid, reverse=True)
    return jnp.where(jnp.abs(new - old) > _SMALLEST_TIMED_CHANGE, earliest, departure.switch)
