"""The stepped simulator as calibration runs it, with a backward pass of its own.

JAX can differentiate only a loop of fixed length, and it allocates that loop's record anew in each
call. Here the lengths are data, so one compiled program serves every grid, with or without a
control. One record, the tape, is written over in every call.
"""

from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Float, Int

from burstflow.arrays import Array, in_every_cell
from burstflow.model.parameters import Network, Parameters, select
from burstflow.model.regulation import mean_level
from burstflow.model.stepped import (
    Noise,
    Particles,
    StepRates,
    StepRecord,
    Steps,
    advance,
    descendants,
    midpoint_logits,
    take_step,
)

Tape = StepRecord
"""The records of all the steps, stacked."""


class Runs(eqx.Module):
    """Simulations that share their first cells. Their steps are listed one run after another."""

    steps: Steps
    borders: Int[Array, " runs+1"]
    snapshot_step: Int[Array, " snapshots"]
    """The step that ends at each snapshot of any run."""


class Dynamics(eqx.Module):
    """The inputs of a simulation that have a gradient."""

    parameters: Parameters
    """Of the kinetics, only the modes' levels are read here. The rest act through `rates`."""
    rates: StepRates
    start: Particles


class Setting(eqx.Module):
    """The inputs that have none."""

    runs: Runs
    n_runs: Int[Array, ""]
    """Only this many of the runs are made. The snapshots of the others have no meaning."""
    noise: Noise


class LastSteps(eqx.Module):
    """The step that ends at each snapshot: the mRNA before it, and the modes' shares during it."""

    mrna: Float[Array, "snapshots genes cells"]
    shares: Float[Array, "snapshots layers genes cells"]


def blank_tape(n_steps: int, n_layers: int, shape: tuple[int, int], with_growth: bool) -> Tape:
    blank = jnp.zeros((n_steps, *shape))
    parent = jnp.zeros((n_steps, shape[1]), int) if with_growth else None
    shares = jnp.zeros((n_steps, n_layers, *shape))
    return Tape(Particles(blank, blank, blank), shares, blank, blank, parent)


@jax.custom_vjp
def simulate(dynamics: Dynamics, setting: Setting, tape: Tape) -> tuple[LastSteps, Tape]:
    """Gradients pass through the cells that growth selects, but not through the selection."""
    runs = setting.runs
    Carry = tuple[Particles, Tape]

    def step(index: Array, carry: Carry) -> Carry:
        (before, tape), own = carry, select((dynamics.rates, runs.steps), index)
        after, record = take_step(dynamics.parameters, *own, before, setting.noise.of_step(index))
        return after, _with_row(tape, record, index)

    def run(index: Array, tape: Tape) -> Tape:
        first, end = runs.borders[index], runs.borders[index + 1]
        return jax.lax.fori_loop(first, end, step, (dynamics.start, tape))[1]

    tape = jax.lax.fori_loop(0, setting.n_runs, run, tape)
    return select(LastSteps(tape.before.mrna, tape.shares), runs.snapshot_step), tape


def _forward(
    dynamics: Dynamics, setting: Setting, tape: Tape
) -> tuple[tuple[LastSteps, Tape], tuple[Dynamics, Setting, Tape]]:
    last_steps, tape = simulate(dynamics, setting, tape)
    return (last_steps, tape), (dynamics, setting, tape)


def _backward(
    saved: tuple[Dynamics, Setting, Tape], cotangents: tuple[LastSteps, Tape]
) -> tuple[Dynamics, None, None]:
    """Undo the steps in turn. A name that begins with `d_` is the loss's gradient in that value."""
    (dynamics, setting, tape), d_last_steps = saved, cotangents[0]
    runs = setting.runs
    Carry = tuple[Particles, Dynamics]
    network, levels = _regulation(dynamics)
    is_last = runs.snapshot_step == jnp.arange(len(tape.shares))[:, None]
    snapshot, ends_gap = is_last.argmax(axis=1), is_last.any(axis=1)

    def step(countdown: Array, carry: Carry) -> Carry:
        (d_after, total), index = carry, -countdown - 1
        rates, condition, taped = select((dynamics.rates, runs.steps.conditions, tape), index)
        d_seen = optax.tree.scale(ends_gap[index], select(d_last_steps, snapshot[index]))

        def after_shares(
            levels: Array, rates: StepRates, before: Particles, shares: Array
        ) -> tuple:
            rates = jax.tree.map(lambda column: in_every_cell(column, shares[0]), rates)
            rate = condition.bursts(mean_level(shares, levels))
            load = rates.load(rate)
            # This has the value and the slope of the noise, at none of its cost.
            noise = taped.burst_noise + taped.noise_slope * (load - jax.lax.stop_gradient(load))
            after = advance(rates, before, rate, noise, condition)
            return descendants(after, taped.parent), LastSteps(before.mrna, shares)

        def before_shares(network: Network, before: Particles) -> tuple:
            return before, midpoint_logits(network, rates, before, condition)

        # The step is undone in two halves, with the softmax's own derivative between them.
        _, undo = jax.vjp(after_shares, levels, rates, taped.before, taped.shares)
        d_levels, d_rates, d_before, d_shares = undo((d_after, d_seen))
        d_logits = taped.shares * (d_shares - (taped.shares * d_shares).sum(axis=0))
        _, undo = jax.vjp(before_shares, network, taped.before)
        d_network, d_before = undo((d_before, d_logits))
        summed = optax.tree.add(_regulation(total), (d_network, d_levels))
        total = eqx.tree_at(_regulation, total, summed)
        return d_before, replace(total, rates=_with_row(total.rates, d_rates, index))

    def run(index: Array, total: Dynamics) -> Dynamics:
        first, end = runs.borders[index], runs.borders[index + 1]
        # A loop can only count upwards, so it runs over the negatives of the steps.
        d_start, total = jax.lax.fori_loop(-end, -first, step, (zeros.start, total))
        return replace(total, start=optax.tree.add(total.start, d_start))

    zeros = optax.tree.zeros_like(dynamics)
    return jax.lax.fori_loop(0, setting.n_runs, run, zeros), None, None


simulate.defvjp(_forward, _backward)


def _regulation(dynamics: Dynamics) -> tuple[Network, Array]:
    return dynamics.parameters.network, dynamics.parameters.kinetics.levels


def _with_row[Record](table: Record, row: Record, index: Array) -> Record:
    return jax.tree.map(
        lambda rows, one: jax.lax.dynamic_update_index_in_dim(rows, one, index, 0), table, row
    )
