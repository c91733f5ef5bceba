"""The stepped simulator with short steps, which predictions use in place of the exact one.

The exact simulator updates every gene for each candidate burst, and a nearly Poisson gene has a
hundred of those in a lifetime of its mRNA. A step here costs the same however many bursts it holds.
"""

from dataclasses import replace

import jax
import jax.numpy as jnp
from jaxtyping import Float, PRNGKeyArray

from burstflow.arrays import Array, uniforms
from burstflow.model.conditions import Condition
from burstflow.model.parameters import CellState, Parameters, select
from burstflow.model.regulation import activity
from burstflow.model.stepped import SLOTS, Noise, Particles, Steps, step_rates, take_step

# These hold for the fastest gene. The error is then about that of sampling 30,000 cells.
_STEPS_PER_MRNA_LIFETIME = 3
_STEPS_PER_PROTEIN_LIFETIME = 12


def advance(
    parameters: Parameters,
    cells: CellState,
    condition: Condition,
    duration: Float[Array, ""],
    key: PRNGKeyArray,
) -> tuple[CellState, PRNGKeyArray]:
    """Advance the cells as `exact.advance` does. Two runs with one key share their noise."""
    kinetics, without_growth = parameters.kinetics, replace(parameters, growth=None)
    pace = jnp.maximum(
        _STEPS_PER_MRNA_LIFETIME * kinetics.mrna_decay,
        _STEPS_PER_PROTEIN_LIFETIME * kinetics.protein_decay,
    )
    n_steps = 1 + (duration * pace.max()).astype(int)
    step = Steps((duration / n_steps)[None], condition)
    rates = select(step_rates(kinetics, step), 0)

    def leap(_: Array, carry: tuple[Particles, PRNGKeyArray]) -> tuple[Particles, PRNGKeyArray]:
        key, draw_key = jax.random.split(carry[1])
        pool = -jnp.log(1 - uniforms(draw_key, (SLOTS * cells.mrna.size,)))
        noise = Noise(pool, jnp.linspace(0, 1, SLOTS))
        return take_step(without_growth, rates, step, carry[0], noise)[0], key

    protein = condition.protein(cells.protein)
    start = Particles(cells.mrna, protein, activity(parameters, protein, condition))
    end, key = jax.lax.fori_loop(0, n_steps, leap, (start, key))
    return CellState(end.mrna, end.protein), key
