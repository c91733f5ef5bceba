"""The paper's Algorithm 1, which updates trajectories, network and modes until they converge."""

from dataclasses import dataclass
from functools import partial

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Bool, Float, PRNGKeyArray

from burstflow.arrays import Array, random_key
from burstflow.compiling import jit_wide
from burstflow.inference.cardamom.cost import FIRST_SWITCH
from burstflow.inference.cardamom.regression import (
    Observations,
    Penalty,
    fit_network,
    without_floor,
)
from burstflow.inference.cardamom.trajectories import Round, draw_batches, draw_trajectories
from burstflow.inference.mixture.fitting import Mixture, mode_likelihoods
from burstflow.inference.mixture.readout import assign_modes, predicted_log_odds, read_cells
from burstflow.inference.padded import PaddedCells
from burstflow.inference.priors import FORBIDDEN, EdgePrior
from burstflow.inference.record import Convergence
from burstflow.inference.settings import LoopSettings
from burstflow.inference.tuning import TUNING
from burstflow.model.parameters import Kinetics, Network, Parameters, network_of, used_layers
from burstflow.model.regulation import activity
from burstflow.progress import Progress, silent

# At this multiple of the temperature, the coupling is random whatever the cost.
_RANDOM_START_FACTOR = 1e4
_ROUNDS_TO_FULL_WEIGHT = 15
# The first networks come from nearly random trajectories, and are left out of the running mean.
_WARM_UP_ROUNDS = 5
_REGRESSION_STEPS = 40
# Movement is averaged over several rounds, so that one small step cannot end the loop.
_MOVEMENT_ROUNDS = 3
# With more rows of padded cells than this, fewer trajectories pass through each.
_FULL_ROWS = 16


@dataclass(frozen=True)
class LoopResult:
    network: Network
    """The running mean of the networks. Its logits absorb the floor, which the loop leaves out."""
    observations: Observations
    """The last round's trajectories."""
    penalty: Penalty
    convergence: Convergence


class _State(eqx.Module):
    network: Network
    mean: Network
    count_log_odds: Float[Array, "rows layers genes width"]
    network_log_odds: Float[Array, "rows layers genes width"]
    switch: Float[Array, "gaps genes width"]
    key: PRNGKeyArray


def run_loop(
    padded: PaddedCells,
    mixture: Mixture,
    kinetics: Kinetics,
    priors: EdgePrior,
    own_basal: Bool[np.ndarray, " samples"],
    settings: LoopSettings,
    rng: np.random.Generator,
    progress: Progress = silent,
) -> LoopResult:
    batches, size = _batch_shape(padded, settings)
    n_points = len(padded.times) * batches * size
    weight = float(settings.penalty * n_points / (20 * (1 + np.sqrt(padded.n_genes))))
    sample_cost = np.where(own_basal, TUNING.sample_penalty, FORBIDDEN).astype(np.float32)
    state = _start(padded, mixture, len(own_basal), int(rng.integers(2**31)))
    movement, solved = [], []
    for number in range(1, settings.most_rounds + 1):
        penalty = _penalty(state.mean, priors, sample_cost, weight)
        this_round = _anneal(number, padded.n_genes, settings)
        state, observations, report = _round(
            state, padded, mixture, kinetics, penalty, this_round, batches, size
        )
        movement.append(float(report[0]))
        solved.append(float(report[1]))
        progress("Inferring trajectories and network", number, settings.most_rounds)
        moving = float(np.mean(movement[-_MOVEMENT_ROUNDS:]))
        if converged := number >= settings.fewest_rounds and moving < settings.tolerance:
            break
    reason = (
        f"the network settled after {number} rounds"
        if converged
        else f"the network still moved by {moving:.1%} a round at the limit of {number} rounds"
    )
    convergence = Convergence(converged, reason, np.array(movement), float(np.mean(solved)))
    network, observations = jax.device_get((state.mean, observations))
    return LoopResult(network, observations, penalty, convergence)


def _batch_shape(padded: PaddedCells, settings: LoopSettings) -> tuple[int, int]:
    """Return a number and a size of batches that give about one trajectory for each cell."""
    typical = np.median(np.asarray(padded.present).sum(axis=1))
    most = settings.most_trajectories * min(1, _FULL_ROWS / len(padded.times))
    wanted = max(min(typical, most), 32)
    batches = int(np.ceil(wanted / settings.largest_batch))
    return batches, 8 * int(np.ceil(wanted / batches / 8))


def _anneal(number: int, n_genes: int, settings: LoopSettings) -> Round:
    """Lower the temperature, and raise the weight of the network's cost, with each round."""
    temperature = max(1.5 * np.log(n_genes + 1) / number, TUNING.lowest_temperature)
    if settings.random_start and number == 1:
        temperature *= _RANDOM_START_FACTOR
    return Round(
        number=np.array(float(number)),
        temperature=np.array(temperature),
        network_share=np.array(1 - 1 / number),
        switch_points=settings.switch_points,
    )


@jax.jit
def _penalty(network: Network, priors: EdgePrior, sample_cost: Array, weight: float) -> Penalty:
    return Penalty(weight * priors.factors(network.edges, network.edges), weight * sample_cost)


@partial(jax.jit, static_argnames="n_samples")
def _start(padded: PaddedCells, mixture: Mixture, n_samples: int, seed: int) -> _State:
    key, start_key = jax.random.split(random_key([0, seed]))
    tie_break, uniform = jax.random.uniform(start_key, (2, *padded.counts.shape))
    used = used_layers(mixture.levels)
    n_sources = padded.conditions.stimulus.shape[1] + padded.n_genes
    network = network_of(
        jnp.zeros((len(used), n_sources, padded.n_genes)), jnp.zeros((n_samples, *used.shape)), used
    )
    count_log_odds = jnp.diff(mode_likelihoods(mixture, padded.counts, padded.depth), axis=1)
    return _State(
        network=network,
        mean=network,
        count_log_odds=count_log_odds + 0.01 * tie_break[:, None],
        network_log_odds=jnp.zeros_like(count_log_odds),
        switch=jnp.where(padded.is_first[:, None, None], FIRST_SWITCH, 0.1 + 0.8 * uniform)[:-1],
        key=key,
    )


@partial(jit_wide, static_argnames=("batches", "size"))
def _round(
    state: _State,
    padded: PaddedCells,
    mixture: Mixture,
    kinetics: Kinetics,
    penalty: Penalty,
    this_round: Round,
    batches: int,
    size: int,
) -> tuple[_State, Observations, tuple[Array, Array]]:
    """Assign the modes, draw trajectories through them, and refit the network."""
    key, batch_key, draw_key = jax.random.split(state.key, 3)
    floorless = eqx.tree_at(lambda k: k.levels, kinetics, without_floor(kinetics.levels))

    ramp = jnp.minimum((this_round.number - 1) / _ROUNDS_TO_FULL_WEIGHT, 1)
    log_odds = state.count_log_odds + TUNING.network_weight * ramp * state.network_log_odds
    above = assign_modes(log_odds, mixture.shares, padded.present)
    readout = read_cells(mixture, padded.counts, padded.depth, above)

    drawn = draw_trajectories(
        Parameters(state.network, floorless),
        padded,
        readout,
        state.switch,
        draw_batches(padded, batches, size, batch_key),
        this_round,
        draw_key,
    )

    level = jnp.take_along_axis(readout.level, drawn.cell[:, None], axis=2)
    observations = Observations(drawn.protein, level, padded.conditions, padded.settled)
    network = fit_network(state.network, observations, floorless.levels, penalty, _REGRESSION_STEPS)

    refitted = Parameters(network, floorless)
    predicted = jax.vmap(activity, (None, 0, 0))(refitted, drawn.protein, padded.conditions)
    write = jax.vmap(lambda by_cell, cell, values: by_cell.at[..., cell].set(values))
    network_log_odds = write(
        state.network_log_odds, drawn.cell, predicted_log_odds(predicted, mixture.levels)
    )
    switch = write(state.switch, drawn.cell[:-1], drawn.switch)

    share = 1 / jnp.maximum(this_round.number - _WARM_UP_ROUNDS, 1)
    mean = jax.tree.map(lambda old, new: old + share * (new - old), state.mean, network)
    # The added 1 lets a network with no edges settle too.
    movement = jnp.linalg.norm(mean.edges - state.mean.edges) / (1 + jnp.linalg.norm(mean.edges))
    state = _State(network, mean, state.count_log_odds, network_log_odds, switch, key)
    return state, observations, (movement, jnp.mean(drawn.transport_converged))
