"""The paper's Algorithm 2, which estimates the decay rates from the trajectories."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Float

from burstflow.arrays import Array
from burstflow.compiling import jit_wide
from burstflow.data.groups import CellGroup
from burstflow.inference.cardamom.loop import LoopResult
from burstflow.inference.cardamom.regression import Observations, fit_network
from burstflow.inference.growth import fit_growth
from burstflow.inference.mixture.fitting import Mixture
from burstflow.inference.padded import Gap, PaddedCells
from burstflow.inference.start import draw_first_mrna, starting_cells
from burstflow.inference.tuning import TUNING
from burstflow.model.ensemble import SampleEffects, neutral_effects
from burstflow.model.flow import integrate_protein, transfer
from burstflow.model.parameters import Kinetics, Network, Parameters, select
from burstflow.model.regulation import activity

_ODE_STEPS = 3
_OPTIMISER_STEPS = 40
# These are the standard deviations of the priors, on the log scale.
_DECAY_SPREAD = 0.3
_STEEPNESS_SPREAD = 0.2
_RATIO_SPREAD = 0.3
# More trajectories than these barely change two rates for each gene.
_MOST_TRAJECTORIES_PER_GAP = 64
_REFIT_STEPS = 200


class Transitions(eqx.Module):
    """The proteins at both ends of each gap, along the same trajectories."""

    before: Float[Array, "gaps genes trajectories"]
    after: Float[Array, "gaps genes trajectories"]
    gaps: Gap


@jit_wide
def fit_protein_decay(parameters: Parameters, transitions: Transitions) -> Parameters:
    """Fit each gene's protein decay, and a factor on its logit, to the protein ODE."""

    def adjusted(logs: Array) -> Parameters:
        decay, steepness = jnp.exp(logs)
        network = jax.tree.map(lambda array: array * steepness, parameters.network)
        kinetics = parameters.kinetics
        kinetics = eqx.tree_at(lambda k: k.protein_decay, kinetics, kinetics.protein_decay * decay)
        return Parameters(network, kinetics, parameters.growth)

    def loss(logs: Array) -> Array:
        # The log of the squared error is the Gaussian likelihood with each gene's noise fitted.
        error = (_residuals(adjusted(logs), transitions) ** 2).mean(axis=(0, 2))
        spread = jnp.array([[_DECAY_SPREAD], [_STEEPNESS_SPREAD]])
        return TUNING.rate_observations * jnp.log(error + 1e-6).sum() + ((logs / spread) ** 2).sum()

    optimiser = optax.adam(optax.cosine_decay_schedule(0.1, _OPTIMISER_STEPS), b1=0.5)

    def step(_: int, state: tuple[Array, optax.OptState]) -> tuple[Array, optax.OptState]:
        logs, optimiser_state = state
        change, optimiser_state = optimiser.update(jax.grad(loss)(logs), optimiser_state)
        return logs + change, optimiser_state

    start = jnp.zeros((2, transitions.before.shape[1]))
    return adjusted(jax.lax.fori_loop(0, _OPTIMISER_STEPS, step, (start, optimiser.init(start)))[0])


@jax.jit
def fit_mrna_decay(
    parameters: Parameters, transitions: Transitions, prior_ratio: Float[Array, " genes"]
) -> Parameters:
    """Match the ODE's squared residuals to the burst noise, shrinking `d1 / d0` to its prior.

    The mixture's shapes stay fixed, so faster mRNA means more bursts and a smoother protein.
    """
    kinetics = parameters.kinetics
    observed = (_residuals(parameters, transitions) ** 2).mean(axis=(0, 2))
    middle, gaps = (transitions.before + transitions.after) / 2, transitions.gaps
    rate = jax.vmap(activity, (None, 0, 0))(parameters, middle, gaps.condition).mean(axis=2)

    def loss(log_change: Array) -> Array:
        mrna_decay = kinetics.protein_decay / (prior_ratio * jnp.exp(log_change))
        noise = protein_noise(mrna_decay, kinetics.protein_decay, gaps.duration[:, None])
        expected = (noise * rate).mean(axis=0) / kinetics.peak_shape
        # A mean of n squares has a log whose variance is 2 / n.
        squared_error = (
            jnp.log((observed + 1e-9) / (expected + 1e-9)) ** 2 * TUNING.rate_observations / 2
        )
        return squared_error + (log_change / _RATIO_SPREAD) ** 2

    grid = jnp.linspace(-4 * _RATIO_SPREAD, 4 * _RATIO_SPREAD, 97)
    ratio = prior_ratio * jnp.exp(grid[jax.vmap(loss)(grid).argmin(axis=0)])
    return eqx.tree_at(lambda p: p.kinetics.mrna_decay, parameters, kinetics.protein_decay / ratio)


def protein_noise(mrna_decay: Array, protein_decay: Array, duration: Array) -> Array:
    """Return the variance that a gap adds to a protein, in units of `activity / peak_shape`.

    With `g` the transfer from mRNA to protein, the gap's own bursts give `2 d0 * integral of g^2`,
    and the unknown mRNA at its start gives `g(duration)^2`.
    """
    # Points crowd towards 0, where g rises quickly if the mRNA is short-lived.
    root = (jnp.arange(32) + 0.5) / 32
    squared = jax.vmap(lambda r: 2 * r * transfer(mrna_decay, protein_decay, duration * r**2) ** 2)
    from_bursts = 2 * mrna_decay * duration * squared(root).mean(axis=0)
    return from_bursts + transfer(mrna_decay, protein_decay, duration) ** 2


def _residuals(
    parameters: Parameters, transitions: Transitions
) -> Float[Array, "gaps genes trajectories"]:
    def arrive(protein: Array, gap: Gap) -> Array:
        return integrate_protein(parameters, protein, gap.condition, gap.duration, _ODE_STEPS)

    return jax.vmap(arrive)(transitions.before, transitions.gaps) - transitions.after


def finish_by_rates(
    padded: PaddedCells, mixture: Mixture, kinetics: Kinetics, loop: LoopResult
) -> Parameters:
    """Refit the loop's network with the genes' floors, and then fit both decay rates."""
    network = _refit_with_floor(loop, mixture, kinetics)
    parameters = Parameters(network, kinetics, fit_growth(padded, kinetics.peak_count))
    protein = loop.observations.protein[..., :_MOST_TRAJECTORIES_PER_GAP]
    transitions = select(Transitions(protein[:-1], protein[1:], padded.gaps), ~padded.is_first[1:])
    parameters = fit_protein_decay(parameters, transitions)
    parameters = fit_mrna_decay(
        parameters, transitions, kinetics.protein_decay / kinetics.mrna_decay
    )
    return jax.device_get(parameters)


def first_effects(
    group: CellGroup, kinetics: Kinetics, n_times: int, rng: np.random.Generator
) -> SampleEffects:
    """Draw a group's starting cells from its first snapshot, with no other sample effect."""
    mrna = draw_first_mrna(group, rng) / kinetics.peak_count[:, None]
    return neutral_effects(starting_cells(mrna, TUNING.first_protein_share), n_times)


def _refit_with_floor(loop: LoopResult, mixture: Mixture, kinetics: Kinetics) -> Network:
    """Refit with the floor, which the loop's logits include and a simulation would add again."""
    last_round = loop.observations
    level = np.minimum(last_round.level * mixture.level_correction[..., None], 1)
    return jit_wide(fit_network, static_argnames="n_steps")(
        loop.network,
        Observations(last_round.protein, level, last_round.conditions, last_round.counted),
        kinetics.levels,
        loop.penalty,
        _REFIT_STEPS,
        prior_centre=loop.network,
    )
