"""One run of calibration: proximal Adam on the noisy loss, averaged over its last steps."""

from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.flatten_util import ravel_pytree
from jaxtyping import Bool, Float, Int

from burstflow.arrays import Array, random_key
from burstflow.compiling import jit_long_run
from burstflow.inference.calibration.adjoint import Tape
from burstflow.inference.calibration.coexpression import dense_weights, sign_costs
from burstflow.inference.calibration.free_parameters import FreeParameters, PriorCentre, declared
from burstflow.inference.calibration.likelihood import misfit_and_noise, negative_log_likelihood
from burstflow.inference.calibration.moments import Moments, PooledCovariance
from burstflow.inference.calibration.observed import ObservedMoments
from burstflow.inference.calibration.priors import (
    change_costs,
    edge_costs,
    speed_cost,
    stimulus_costs,
)
from burstflow.inference.calibration.problem import Problem, Turn, loss
from burstflow.inference.calibration.steady_start import with_control
from burstflow.inference.calibration.technical import (
    loading_costs,
    next_library_spread,
    shrunk_factors,
)
from burstflow.inference.calibration.whitening import (
    Whitening,
    curvature,
    first_whitening,
    proximal_step,
    with_gradient,
)
from burstflow.inference.cardamom.regression import soft_threshold
from burstflow.inference.priors import FORBIDDEN
from burstflow.inference.tuning import TUNING
from burstflow.model.parameters import select
from burstflow.parallel import over_batch

# The fractional parts of this number's multiples are as evenly spread as a sequence can be.
_GOLDEN_RATIO = 0.618034


class Run(eqx.Module):
    """Where one run starts, the cells that train and score it, and its L1 weights."""

    start: FreeParameters
    training: ObservedMoments
    held_out: ObservedMoments
    penalty: Float[Array, "sources targets"]
    seed: Int[Array, ""]


class Schedule(eqx.Module):
    """What the runs of one stage share, so that a GPU can take their steps together."""

    n_steps: Int[Array, ""]
    chances: Float[Array, " groups"]
    """Each group's share of the steps."""
    steady: Bool[Array, ""]
    """Whether the runs assume a steady start."""
    first_control_weight: Float[Array, ""]
    """The simulated control begins at this share of its weight, and then rises to all of it."""


class Optimum(eqx.Module):
    free: FreeParameters
    held_out_loss: Float[Array, ""]
    """The negative log-likelihood of the held-out cells."""
    misfit: Float[Array, ""]
    """The model's squared error, over the squared gap between the training and held-out cells."""


class _Averages(eqx.Module):
    """Running means of the free parameters, and of each group's simulated moments."""

    free: Float[Array, " parameters"]
    moments: Moments
    visits: Float[Array, " groups"]

    def including(
        self, free: Array, moments: Moments, group: Array, is_averaged: Array
    ) -> _Averages:
        """Take in one step. Until averaging begins, a step replaces what was there."""
        visits = jnp.asarray(self.visits).at[group].add(is_averaged)
        share, group_share = 1 / jnp.maximum(visits.sum(), 1), 1 / jnp.maximum(visits[group], 1)
        return _Averages(
            self.free + share * (free - self.free),
            jax.tree.map(
                lambda mean, now: mean.at[group].add(group_share * (now - mean[group])),
                self.moments,
                moments,
            ),
            visits,
        )


class _State(eqx.Module):
    free: Float[jax.Array, " parameters"]
    """The free parameters as one vector, whose updates compile faster than each one's would."""
    adam: optax.ScaleByAdamState
    whitening: Whitening
    pools: PooledCovariance
    averages: _Averages
    tape: Tape


@jit_long_run
def optimise(runs: Run, problem: Problem, schedule: Schedule) -> Optimum:
    """Optimise a batch of runs, which are stacked along a leading axis."""
    return over_batch(lambda run: _optimise_one(run, problem, schedule), runs)


def _optimise_one(run: Run, problem: Problem, schedule: Schedule) -> Optimum:
    """Simulate one group in each step. The groups take turns."""
    n_steps, chances, steady = schedule.n_steps, schedule.chances, schedule.steady
    training = jax.vmap(with_control)(run.training) if problem.has_control else run.training
    start, unravel = ravel_pytree(run.start)
    sizes = np.repeat(
        np.array(list(declared("step_size").values()), np.float32),
        [leaf.size for leaf in jax.tree.leaves(run.start)],
    )
    adam = optax.scale_by_adam(TUNING.momentum, TUNING.second_momentum, TUNING.adam_epsilon)

    def step(index: Array, state: _State) -> _State:
        free, elapsed = unravel(state.free), index / n_steps
        group = (jnp.cumsum(chances)[:-1] <= ((index + 0.5) * _GOLDEN_RATIO) % 1).sum()
        ramp = schedule.first_control_weight ** jnp.maximum(1 - elapsed / TUNING.control_ramp, 0)
        turn = Turn(*select((problem.groups, training, chances, state.pools), group), steady * ramp)
        key = random_key([run.seed, index])
        gradient, (moments, tape) = jax.grad(loss, has_aux=True)(
            free, problem, turn, state.tape, key
        )
        direction, memory = adam.update(ravel_pytree(gradient)[0], state.adam)
        # One group's gradient stands for all, so with more groups it is noisier.
        pace = (
            jnp.minimum((index + 1) / TUNING.warm_up_steps, 1) / len(chances) ** TUNING.group_pace
        )
        moved = unravel(state.free - pace * sizes * direction)

        # A proximal step uses the same step size as Adam did for each parameter.
        unbiased = optax.tree.bias_correction(memory.nu, TUNING.second_momentum, index + 1)
        taken = unravel(pace * sizes / (jnp.sqrt(unbiased) + TUNING.adam_epsilon))
        moved = _with_priors_applied(
            moved, taken, run, steady, group, turn.group.first_cells.sample
        )
        on_speed = problem.centre.rates_are_stated * speed_cost(free.edges, run.penalty)
        log_speed = moved.log_speed - moved.log_speed.clip(0, taken.log_speed * on_speed)
        penalty = run.penalty * jnp.where(steady, stimulus_costs(free.edges), 1)
        network_pace = pace * TUNING.last_pace**elapsed
        edges, mean_logit, whitening = _network_step(
            free, gradient, state.whitening, index, network_pace, penalty, problem.centre
        )
        on_change = run.penalty * change_costs(moved.edge_change) * problem.centre.edges.cost
        change = soft_threshold(moved.edge_change, taken.edge_change * on_change)
        moved = replace(
            moved, edges=edges, mean_logit=mean_logit, log_speed=log_speed, edge_change=change
        )
        vector, is_averaged = ravel_pytree(moved)[0], elapsed >= 1 - TUNING.averaged_share
        averages = state.averages.including(vector, moments, group, is_averaged)
        return _State(vector, memory, whitening, state.pools.after(group, moments), averages, tape)

    n_layers, n_sources, n_genes = run.start.edges.shape
    unvisited = jnp.zeros_like(chances)
    first = _State(
        free=start,
        adam=adam.init(start),
        whitening=first_whitening((n_layers, 1 + n_sources, n_genes)),
        pools=PooledCovariance(training.later.covariance, unvisited),
        averages=_Averages(start, training.later, unvisited),
        tape=problem.blank_tape(),
    )
    averages = jax.lax.fori_loop(0, n_steps, step, first).averages

    def judge(group: tuple[Moments, ObservedMoments, ObservedMoments]) -> Array:
        measured = group[0].of_times(slice(len(group[1].later.mean)))
        scores = misfit_and_noise(measured, *group[1:]), negative_log_likelihood(measured, group[2])
        return jnp.append(*scores)

    by_group = jax.lax.map(judge, (averages.moments, run.training, run.held_out))
    misfit, noise, held_out_loss = by_group.sum(axis=0, where=averages.visits[:, None] > 0)
    return Optimum(unravel(averages.free), held_out_loss, misfit / (noise + 1e-9))


def _with_priors_applied(
    free: FreeParameters, step: FreeParameters, run: Run, steady: Array, group: Array, sample: Array
) -> FreeParameters:
    """Apply the constraints and the priors that take a proximal step, apart from the edges'."""
    library = shrunk_factors(free.log_library_factor, step.log_library_factor, free.library_spread)
    observed = select(run.training, group)
    costs = loading_costs(free.loadings, run.training.n_cells.sum())
    return replace(
        free,
        log_library_factor=library,
        library_spread=next_library_spread(free.library_spread, library[sample], observed),
        loadings=soft_threshold(free.loadings, step.loadings * costs),
        coexpression_factor=jnp.maximum(free.coexpression_factor, 0),
        # At rest, a protein is at the level that its mRNA sustains.
        log_first_protein=jnp.where(steady, 0, free.log_first_protein),
    )


def _network_step(
    free: FreeParameters,
    gradient: FreeParameters,
    whitening: Whitening,
    index: Array,
    pace: Array,
    penalty: Float[Array, "sources targets"],
    centre: PriorCentre,
) -> tuple[Array, Array, Whitening]:
    """Give the next edges and mean logits. The latter are the weights of a constant first input."""
    sizes, prior = declared("step_size"), centre.edges
    # A logit sums the steps of all its weights, so in a large network each must be smaller.
    step_size = sizes["edges"] * min(1, (TUNING.genes_at_full_step / free.edges.shape[-1]) ** 0.5)
    constant = sizes["mean_logit"] / step_size

    def joined(first: Array, rest: Array) -> Array:
        return jnp.concatenate([first[:, None], rest], axis=1)

    allowed = jnp.where(prior.cost < FORBIDDEN, gradient.edges, 0)
    whitening = with_gradient(whitening, joined(constant * gradient.mean_logit, allowed), index)
    # The multiplier of an edge that is at 0 has the sign that the edge would take.
    direction = jnp.where(free.edges == 0, whitening.dual[:, 1:], free.edges)
    costs = edge_costs(free.edges, direction) * prior.factors(free.edges, direction)
    costs *= sign_costs(direction, dense_weights(free.coexpression_factor, centre.coexpression))
    moved, whitening = proximal_step(
        joined(free.mean_logit / constant, free.edges),
        whitening,
        curvature(whitening, index, pace * step_size),
        joined(jnp.zeros_like(free.mean_logit), penalty * costs),
    )
    return moved[:, 1:], constant * moved[:, 0], whitening
