"""A simulator with fixed steps, through which gradients pass.

If E is a unit exponential, `relu(ln p + E)` is zero with probability 1 - p and a unit exponential
otherwise, and it is continuous in p. A few such slots stand for the bursts of one step. At constant
activity, the mean of mRNA and protein and the variance of mRNA are exact for a step of any length.
"""

import jax.numpy as jnp
from jaxtyping import Array, Float

from burstflow.model.conditions import Condition
from burstflow.model.flow import decay, transfer
from burstflow.model.parameters import Cells, Kinetics, Parameters
from burstflow.model.regulation import activity

SLOTS = 2
_TINY = 1e-6


def take_step(
    parameters: Parameters,
    cells: Cells,
    last_activity: Float[Array, "genes cells"],
    condition: Condition,
    duration: Float[Array, ""],
    noise: Float[Array, "slots genes cells"],
) -> tuple[Cells, Float[Array, "genes cells"]]:
    """Advance by `duration`, given unit exponential noise. Also returns the activity used.

    The activity is read at the step's midpoint, which is foreseen from the last step's activity.
    """
    kinetics = parameters.kinetics
    midpoint = decay(cells, kinetics, duration / 2).protein
    midpoint += _protein_gain(kinetics, duration / 2) * last_activity
    rate = activity(parameters, condition.protein(midpoint), condition)

    lifetimes = kinetics.mrna_decay[:, None] * duration
    luck = _burst_luck(rate, kinetics.peak_shape[:, None], lifetimes, noise)
    left = decay(cells, kinetics, duration)
    mrna = left.mrna - jnp.expm1(-lifetimes) * rate * (1 + luck)
    made = _protein_gain(kinetics, duration) * rate * (1 + _luck_felt(lifetimes) * luck)
    return Cells(mrna, condition.protein(left.protein + made)), rate


def _protein_gain(kinetics: Kinetics, duration: Array) -> Float[Array, "genes 1"]:
    """The protein that full activity makes in `duration`, from no mRNA."""
    inherited = transfer(kinetics.mrna_decay, kinetics.protein_decay, duration)
    return jnp.maximum(-jnp.expm1(-kinetics.protein_decay * duration) - inherited, 0)[:, None]


def _burst_luck(rate: Array, peak_shape: Array, lifetimes: Array, noise: Array) -> Array:
    """The step's new mRNA over its expectation, less 1."""
    slots = noise.shape[0]
    # The slots can stand for this many bursts a lifetime. Beyond that their noise is scaled down.
    capacity = slots / jnp.tanh(lifetimes / 2)
    load = (peak_shape / capacity) * rate + _TINY
    filled = jnp.minimum(load, 1)
    chance = 2 * filled / (1 + filled)
    log_chance = jnp.log(chance)
    fired = sum(jnp.maximum(log_chance + slot, 0) for slot in noise)
    return (fired / (slots * chance) - 1) / jnp.sqrt(jnp.maximum(load, 1))


def _luck_felt(lifetimes: Array) -> Array:
    """The share of a step's luck that reaches the protein within the step.

    Short-lived mRNA averages out before the step ends. This share gives the time integral of mRNA
    its true long-run variance, and tends to 1 for short steps.
    """
    x = jnp.maximum(lifetimes, 0.1)
    return (jnp.sqrt(-2 * x / jnp.expm1(-2 * x)) - 1) / (-x / jnp.expm1(-x) - 1)
