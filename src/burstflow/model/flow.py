"""The deterministic parts of the model: the flow between bursts, and the limit with no noise."""

from collections.abc import Callable
from functools import reduce

import jax
import jax.numpy as jnp
from jaxtyping import Float, PRNGKeyArray

from burstflow.arrays import Array
from burstflow.model.conditions import Condition
from burstflow.model.parameters import CellState, Parameters
from burstflow.model.regulation import activity

Duration = Float[Array, "*#shape"] | float

SHORT_LIFETIMES = 0.15
"""Over this many lifetimes, `short_flow` is accurate to a few parts in a million."""
_SERIES_ORDER = 4
_STEPS_PER_LIFETIME = 50


def transfer(mrna_decay: Array, protein_decay: Array, duration: Duration) -> Array:
    """Return the protein that remains after `duration` from one unit of initial mRNA.

    `g(t) = d1 (exp(-d1 t) - exp(-d0 t)) / (d0 - d1)`, which tends to `d1 t exp(-d1 t)` as the
    two rates meet. There it is computed as `d1 t exp(-d1 t) (1 - exp(-x)) / x` with
    `x = (d0 - d1) t`, by the Taylor series in `x`.
    """
    mrna_left, protein_left = jnp.exp(-mrna_decay * duration), jnp.exp(-protein_decay * duration)
    difference = mrna_decay - protein_decay
    x = difference * duration
    close = jnp.abs(x) < 0.1
    series = duration * protein_left * (1 - x / 2 * (1 - x / 3 * (1 - x / 4)))
    direct = (protein_left - mrna_left) * (1 / jnp.where(jnp.abs(difference) < 1e-9, 1, difference))
    return protein_decay * jnp.where(close, series, direct)


def short_flow(
    mrna_decay: Float[Array, " genes"], protein_decay: Float[Array, " genes"]
) -> Callable[[Array, Array, Duration], tuple[Array, Array]]:
    """Give a function that solves `dM = -d0 M dt` and `dP = d1 (M - P) dt` over a short time.

    It sums Taylor series, which are several times faster than exponentials. The time between
    candidate bursts is short enough for them.
    """
    terms = [(jnp.ones_like(mrna_decay), jnp.ones_like(mrna_decay), jnp.zeros_like(mrna_decay))]
    for order in range(1, _SERIES_ORDER + 1):
        of_mrna, of_protein, made = terms[-1]
        slopes = (
            -mrna_decay * of_mrna,
            -protein_decay * of_protein,
            protein_decay * (of_mrna - made),
        )
        terms.append((slopes[0] / order, slopes[1] / order, slopes[2] / order))

    def flow(mrna: Array, protein: Array, duration: Duration) -> tuple[Array, Array]:
        mrna_left, protein_left, made = (
            reduce(lambda total, term: term + duration * total, series[::-1])
            for series in zip(*terms, strict=True)
        )
        return mrna_left * mrna, protein_left * protein + made * mrna

    return flow


def integrate_protein(
    parameters: Parameters,
    protein: Float[Array, "genes cells"],
    condition: Condition,
    duration: Float[Array, ""] | float,
    n_steps: Array | int,
) -> Float[Array, "genes cells"]:
    """Solve `dP/dt = d1 (activity(P) - P)` under one condition by the exponential midpoint rule.

    The rule is of second order, and keeps proteins in range however fast they decay.
    """
    half_kept = jnp.exp(-parameters.kinetics.protein_decay[:, None] * duration / (2 * n_steps))

    def relax(start: Array, read_at: Array, kept: Array) -> Array:
        drive = activity(parameters, read_at, condition)
        return condition.protein(drive + (start - drive) * kept)

    def step(_: int, protein: Array) -> Array:
        return relax(protein, relax(protein, protein, half_kept), half_kept**2)

    return jax.lax.fori_loop(0, n_steps, step, condition.protein(protein))


@jax.jit
def advance_mean(
    parameters: Parameters,
    cells: CellState,
    condition: Condition,
    duration: Float[Array, ""],
    key: PRNGKeyArray,
) -> tuple[CellState, PRNGKeyArray]:
    """Advance the cells as `exact.advance` does, but by the ODE, with mRNA at its mean."""
    fastest_decay = parameters.kinetics.protein_decay.max()
    n_steps = 1 + (_STEPS_PER_LIFETIME * duration * fastest_decay).astype(int)
    protein = integrate_protein(parameters, cells.protein, condition, duration, n_steps)
    return CellState(activity(parameters, protein, condition), protein), key
