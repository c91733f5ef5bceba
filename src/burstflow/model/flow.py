"""How mRNA and protein move between bursts."""

import jax.numpy as jnp
from jaxtyping import Float

from burstflow.arrays import Array

Duration = Float[Array, "*#shape"] | float

SHORT_LIFETIMES = 0.15
"""Over this many lifetimes, `drift` is right to a few parts in a million."""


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


def drift(
    mrna: Array, protein: Array, mrna_decay: Array, protein_decay: Array, duration: Duration
) -> tuple[Array, Array]:
    """Solve `dM = -d0 M dt` and `dP = d1 (M - P) dt` over a short time, by their Taylor series.

    Bursts come so often that this does, and it is several times faster than exponentials.
    """
    new_mrna, new_protein = mrna, protein
    for order in (4, 3, 2, 1):
        part = duration / order
        new_protein = protein + part * protein_decay * (new_mrna - new_protein)
        new_mrna = mrna - part * mrna_decay * new_mrna
    return new_mrna, new_protein
