"""How mRNA and protein move between bursts, in closed form."""

import jax.numpy as jnp
from jaxtyping import Float

from burstflow.arrays import Array
from burstflow.model.parameters import Cells, Kinetics

Duration = Float[Array, "*#shape"] | float


def transfer(mrna_decay: Array, protein_decay: Array, duration: Duration) -> Array:
    """The protein that one unit of mRNA has left behind after `duration`.

    `g(t) = d1 (exp(-d1 t) - exp(-d0 t)) / (d0 - d1)`, which tends to `d1 t exp(-d1 t)` as the
    two rates meet.
    """
    mrna_left, protein_left = jnp.exp(-mrna_decay * duration), jnp.exp(-protein_decay * duration)
    difference = mrna_decay - protein_decay
    apart = difference * duration
    close = jnp.abs(apart) < 0.1
    series = duration * protein_left * (1 - apart / 2 * (1 - apart / 3 * (1 - apart / 4)))
    direct = (protein_left - mrna_left) * (1 / jnp.where(jnp.abs(difference) < 1e-9, 1, difference))
    return protein_decay * jnp.where(close, series, direct)


def decay(cells: Cells, kinetics: Kinetics, duration: Duration) -> Cells:
    """Solve `dM = -d0 M dt` and `dP = d1 (M - P) dt`. The duration may differ by cell."""
    mrna_decay, protein_decay = kinetics.mrna_decay[:, None], kinetics.protein_decay[:, None]
    translated = cells.mrna * transfer(mrna_decay, protein_decay, duration)
    return Cells(
        mrna=cells.mrna * jnp.exp(-mrna_decay * duration),
        protein=cells.protein * jnp.exp(-protein_decay * duration) + translated,
    )
