"""One run of calibration: proximal Adam on the noisy loss, averaged over its last steps."""

from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Bool, Float, PRNGKeyArray

from burstflow.arrays import Array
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
from burstflow.inference.calibration.problem import Problem, control_loss, loss
from burstflow.inference.calibration.steady_start import control_observations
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

# The fractional parts of this number's multiples are as evenly spread as a sequence can be.
_GOLDEN_RATIO = 0.618034


class Run(eqx.Module):
    """Where one run starts, the cells that train and score it, and its L1 weights."""

    start: FreeParameters
    training: ObservedMoments
    held_out: ObservedMoments
    penalty: Float[Array, "sources targets"]
    steady: Bool[Array, ""]
    """Whether the run assumes a steady start."""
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

    free: FreeParameters
    moments: Moments
    visits: Float[Array, " groups"]

    def including(
        self, free: FreeParameters, moments: Moments, group: Array, is_averaged: Array
    ) -> _Averages:
        """Take in one step. Until averaging begins, a step replaces what was there."""
        visits = jnp.asarray(self.visits).at[group].add(is_averaged)
        share, group_share = 1 / jnp.maximum(visits.sum(), 1), 1 / jnp.maximum(visits[group], 1)
        return _Averages(
            jax.tree.map(lambda mean, now: mean + share * (now - mean), self.free, free),
            jax.tree.map(
                lambda mean, now: mean.at[group].add(group_share * (now - mean[group])),
                self.moments,
                moments,
            ),
            visits,
        )


class _Pools(eqx.Module):
    """The pooled covariances of the measured groups, and of their simulated controls."""

    measured: PooledCovariance
    control: PooledCovariance


@jax.jit
def optimise(run: Run, problem: Problem, n_steps: int, seed: int) -> Optimum:
    """Simulate one group in each step. Groups take turns, in proportion to their cells."""
    training, sizes = run.training, FreeParameters(**declared("step_size"))
    adam = optax.scale_by_adam(TUNING.momentum, TUNING.second_momentum, TUNING.adam_epsilon)
    chances = training.n_cells[:, 1:].sum(axis=1) / training.n_cells[:, 1:].sum()
    State = tuple[FreeParameters, optax.ScaleByAdamState, Whitening, _Pools, _Averages]

    def step(index: Array, state: State) -> State:
        free, memory, whitening, pools, averages = state
        key = jax.random.fold_in(jax.random.key(seed), index)
        turn = ((index + 0.5) * _GOLDEN_RATIO) % 1
        group = (jnp.cumsum(chances)[:-1] <= turn).sum()
        control_weight = run.first_control_weight ** jnp.maximum(
            1 - index / (TUNING.control_ramp * n_steps), 0
        )
        gradient, moments, pools = _gradient(
            free, run, problem, chances, pools, group, control_weight, key
        )
        direction, memory = adam.update(gradient, memory)
        # One group's gradient stands for all, so with more groups it is noisier.
        pace = (
            jnp.minimum((index + 1) / TUNING.warm_up_steps, 1) / len(chances) ** TUNING.group_pace
        )
        moved = jax.tree.map(lambda now, size, way: now - pace * size * way, free, sizes, direction)

        # A proximal step uses the same step size as Adam did for each parameter.
        unbiased = optax.tree.bias_correction(memory.nu, TUNING.second_momentum, index + 1)
        taken = jax.tree.map(
            lambda size, square: pace * size / (jnp.sqrt(square) + TUNING.adam_epsilon),
            sizes,
            unbiased,
        )
        sample = problem.groups.first_cells.sample[group]
        moved = _with_priors_applied(moved, taken, run, sample, select(training, group))
        on_speed = problem.centre.rates_are_stated * speed_cost(free.edges, run.penalty)
        log_speed = moved.log_speed - moved.log_speed.clip(0, taken.log_speed * on_speed)
        network_pace = pace * TUNING.last_pace ** (index / n_steps)
        edges, mean_logit, whitening = _network_step(
            free, gradient, whitening, index, network_pace, run, problem.centre
        )
        on_change = run.penalty * change_costs(moved.edge_change) * problem.centre.edges.cost
        change = soft_threshold(moved.edge_change, taken.edge_change * on_change)
        moved = replace(
            moved, edges=edges, mean_logit=mean_logit, log_speed=log_speed, edge_change=change
        )
        is_averaged = index >= (1 - TUNING.averaged_share) * n_steps
        averages = averages.including(moved, moments, group, is_averaged)
        return moved, memory, whitening, pools, averages

    unvisited, controls = jnp.zeros_like(chances), jax.vmap(control_observations)(training)
    pools = _Pools(
        *(PooledCovariance(one.later.covariance, unvisited) for one in (training, controls))
    )
    averages = _Averages(run.start, training.later, unvisited)
    n_layers, n_sources, n_genes = run.start.edges.shape
    whitening = first_whitening((n_layers, 1 + n_sources, n_genes))
    first: State = run.start, adam.init(run.start), whitening, pools, averages
    *_, averages = jax.lax.fori_loop(0, n_steps, step, first)

    def judge(group: tuple[Moments, ObservedMoments, ObservedMoments]) -> Array:
        return jnp.append(misfit_and_noise(*group), negative_log_likelihood(group[0], group[2]))

    by_group = jax.lax.map(judge, (averages.moments, training, run.held_out))
    misfit, noise, held_out_loss = by_group.sum(axis=0, where=averages.visits[:, None] > 0)
    return Optimum(averages.free, held_out_loss, misfit / (noise + 1e-9))


def _gradient(
    free: FreeParameters,
    run: Run,
    problem: Problem,
    chances: Float[Array, " groups"],
    pools: _Pools,
    group: Array,
    control_weight: Array,
    key: PRNGKeyArray,
) -> tuple[FreeParameters, Moments, _Pools]:
    """Estimate the gradient from one group. Also give its moments, and the pools with them in."""
    simulation, observed, chance, own = select(
        (problem.groups, run.training, chances, pools), group
    )
    drawn, (key, control_key) = (free, problem, simulation, observed, chance), jax.random.split(key)
    gradient, moments = jax.grad(loss, has_aux=True)(*drawn, own.measured, key)
    control_gradient, control_moments = jax.lax.cond(
        run.steady & simulation.needs_control,
        lambda: jax.grad(control_loss, has_aux=True)(*drawn, own.control, control_key),
        lambda: (optax.tree.zeros_like(free), control_observations(observed).later),
    )
    pools = _Pools(
        pools.measured.after(group, moments), pools.control.after(group, control_moments)
    )
    return optax.tree.add_scale(gradient, control_weight, control_gradient), moments, pools


def _with_priors_applied(
    free: FreeParameters, step: FreeParameters, run: Run, sample: Array, observed: ObservedMoments
) -> FreeParameters:
    """Apply the constraints and the priors that take a proximal step, apart from the edges'."""
    library = shrunk_factors(free.log_library_factor, step.log_library_factor, free.library_spread)
    costs = loading_costs(free.loadings, run.training.n_cells.sum())
    return replace(
        free,
        log_library_factor=library,
        library_spread=next_library_spread(free.library_spread, library[sample], observed),
        loadings=soft_threshold(free.loadings, step.loadings * costs),
        coexpression_factor=jnp.maximum(free.coexpression_factor, 0),
        # At rest, a protein is at the level that its mRNA sustains.
        log_first_protein=jnp.where(run.steady, 0, free.log_first_protein),
    )


def _network_step(
    free: FreeParameters,
    gradient: FreeParameters,
    whitening: Whitening,
    index: Array,
    pace: Array,
    run: Run,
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
    costs *= jnp.where(run.steady, stimulus_costs(free.edges), 1)
    moved, whitening = proximal_step(
        joined(free.mean_logit / constant, free.edges),
        whitening,
        curvature(whitening, index, pace * step_size),
        joined(jnp.zeros_like(free.mean_logit), run.penalty * costs),
    )
    return moved[:, 1:], constant * moved[:, 0], whitening
