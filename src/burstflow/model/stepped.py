"""A differentiable simulator with fixed steps.

If `E` is a unit exponential, `relu(ln p + E)` is zero with probability `1 - p` and a unit
exponential otherwise, and it is continuous in `p`. A few such variables, called slots, stand for
the bursts of one step. At constant activity, the means of mRNA and protein and the variance of mRNA
are exact for a step of any length.
"""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from burstflow.arrays import Array
from burstflow.model.conditions import Condition
from burstflow.model.flow import transfer
from burstflow.model.growth import survivors
from burstflow.model.parameters import CellState, Kinetics, Network, Parameters, select
from burstflow.model.regulation import logits, mean_level, mode_shares

SLOTS = 2
SLICES = SLOTS + 1
_TINY = 1e-6


class Steps(eqx.Module):
    durations: Float[Array, " steps"]
    conditions: Condition


class Particles(CellState):
    """Simulated cells between two steps."""

    activity: Float[Array, "*steps genes cells"]
    """The activity during the step before."""


class Noise(eqx.Module):
    """Unit exponentials. New draws would cost more than all the rest of a step."""

    pool: Float[Array, " pool"]
    places: Float[Array, "*steps slices"]
    """Where in the pool each slot's slice begins, and last that of growth, from 0 to 1."""

    def take(self, which: int, shape: tuple[int, ...]) -> Array:
        size = int(np.prod(shape))
        offset = (self.places[which] * (len(self.pool) - size)).astype(int)
        return jax.lax.dynamic_slice_in_dim(self.pool, offset, size).reshape(shape)

    def of_step(self, step: Array) -> Noise:
        return Noise(self.pool, self.places[step])


class _Relaxation(eqx.Module):
    """The shares of mRNA and protein that remain after some time at constant activity."""

    mrna: Float[Array, "*steps genes 1"]
    protein: Float[Array, "*steps genes 1"]
    transfer: Float[Array, "*steps genes 1"]

    def next_protein(self, cells: CellState, drive: Array) -> Array:
        return drive + self.protein * (cells.protein - drive) + self.transfer * (cells.mrna - drive)


class StepRates(eqx.Module):
    """What the kinetics come to over a step."""

    whole: _Relaxation
    half: _Relaxation
    peak_load: Float[Array, "*steps genes 1"]
    """The load of a fully active gene: its bursts in a step, over those that the slots can hold."""
    protein_noise_scale: Float[Array, "*steps genes 1"]
    """The factor on the burst noise that reaches the protein."""

    def load(self, activity: Array) -> Array:
        return self.peak_load * activity + _TINY


class StepRecord(eqx.Module):
    """The values of a step from which its gradient follows by sums and products alone."""

    before: Particles
    shares: Float[Array, "*steps layers genes cells"]
    burst_noise: Float[Array, "*steps genes cells"]
    noise_slope: Float[Array, "*steps genes cells"]
    parent: Int[Array, "*steps cells"] | None


def noise_pool(n_genes: int, n_cells: int, rng: np.random.Generator) -> Float[np.ndarray, " pool"]:
    return rng.standard_exponential(2**19 + n_genes * n_cells, np.float32)


def draw_places(n_steps: int, rng: np.random.Generator) -> Float[np.ndarray, "steps slices"]:
    return rng.random((n_steps, SLICES), np.float32)


def run_steps(
    parameters: Parameters, start: Particles, steps: Steps, noise: Noise
) -> tuple[Particles, Int[Array, "steps cells"] | None]:
    """Give the cells after each step and, if there is growth, each one's index before it."""
    Inputs = tuple[StepRates, Steps, Array]

    def step(before: Particles, inputs: Inputs) -> tuple[Particles, tuple[Particles, Array | None]]:
        rates, own, places = inputs
        after, record = take_step(parameters, rates, own, before, Noise(noise.pool, places))
        return after, (after, record.parent)

    inputs: Inputs = step_rates(parameters.kinetics, steps), steps, noise.places
    return jax.lax.scan(step, start, inputs)[1]


def take_step(
    parameters: Parameters, rates: StepRates, step: Steps, before: Particles, noise: Noise
) -> tuple[Particles, StepRecord]:
    condition, growth = step.conditions, parameters.growth
    shares = mode_shares(midpoint_logits(parameters.network, rates, before, condition))
    rate = condition.bursts(mean_level(shares, parameters.kinetics.levels))
    burst_noise, slope = _burst_noise_and_slope(rates.load(rate), noise)
    after, parent = advance(rates, before, rate, burst_noise, condition), None
    if growth is not None:
        uniforms = -jnp.expm1(-noise.take(SLOTS, (2, rate.shape[1])))
        parent = survivors(growth((before.mrna + after.mrna) / 2) * step.durations, uniforms)
    return descendants(after, parent), StepRecord(before, shares, burst_noise, slope, parent)


def midpoint_logits(
    network: Network, rates: StepRates, before: Particles, condition: Condition
) -> Float[Array, "layers genes cells"]:
    """Evaluate the network at the step's midpoint, which the last step's activity predicts."""
    midpoint = jax.lax.stop_gradient(rates.half).next_protein(before, before.activity)
    return logits(network, condition.protein(midpoint), condition)


def advance(
    rates: StepRates, before: CellState, rate: Array, burst_noise: Array, condition: Condition
) -> Particles:
    """Relax towards what the step's bursts sustain."""
    made = rate * (1 + burst_noise)
    mrna = made + rates.whole.mrna * (before.mrna - made)
    translated = rate * (1 + jax.lax.stop_gradient(rates.protein_noise_scale) * burst_noise)
    return Particles(mrna, condition.protein(rates.whole.next_protein(before, translated)), rate)


def descendants[Record](cells: Record, parent: Int[Array, " cells"] | None) -> Record:
    return cells if parent is None else select(cells, (..., parent))


def step_rates(kinetics: Kinetics, steps: Steps) -> StepRates:
    mrna_decay, protein_decay = kinetics.mrna_decay[:, None], kinetics.protein_decay[:, None]

    def relaxation(duration: Array) -> _Relaxation:
        kept = jnp.exp(-mrna_decay * duration), jnp.exp(-protein_decay * duration)
        return _Relaxation(*kept, transfer(mrna_decay, protein_decay, duration))

    duration = steps.durations[:, None, None]
    lifetimes = mrna_decay * duration
    # Short-lived mRNA averages out within a step, so the burst noise that reaches the protein is
    # scaled. With `x = d0 dt`, this factor gives the time integral of mRNA its true variance:
    #     (sqrt(2x / (1 - exp(-2x))) - 1) / (x / (1 - exp(-x)) - 1)
    x = jnp.maximum(lifetimes, 0.1)
    protein_noise_scale = (jnp.sqrt(-2 * x / jnp.expm1(-2 * x)) - 1) / (-x / jnp.expm1(-x) - 1)
    # These two corrections barely depend on the rates, and their gradients would be costly.
    half, protein_noise_scale = jax.lax.stop_gradient(
        (relaxation(duration / 2), protein_noise_scale)
    )
    peak_load = kinetics.peak_shape[:, None] * jnp.tanh(lifetimes / 2) / SLOTS
    return StepRates(relaxation(duration), half, peak_load, protein_noise_scale)


def _burst_noise_and_slope(load: Array, noise: Noise) -> tuple[Array, Array]:
    """Return the burst noise, `new mRNA / E[new mRNA] - 1`, and its derivative in the load.

    Above a load of 1 every slot fires, and the noise is divided by `sqrt(load)` to stand for more
    bursts.
    """
    filled = jnp.minimum(load, 1)
    log_probability = jnp.log(2 * filled / (1 + filled))
    sizes = [log_probability + noise.take(slot, load.shape) for slot in range(SLOTS)]
    fired = sum(jnp.maximum(size, 0) for size in sizes)
    fired_slope = sum(jnp.where(size > 0, 1 - size, 0) for size in sizes)
    per_load = 1 / load
    unit = (1 + jnp.maximum(per_load, 1)) / (2 * SLOTS)
    value = (fired * unit - 1) * jnp.sqrt(jnp.minimum(per_load, 1))
    return value, per_load * jnp.where(load < 1, fired_slope * per_load / (2 * SLOTS), -value / 2)
