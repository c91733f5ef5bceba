"""The paper's last pass, which couples every cell to the next time and so infers its proteins."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from burstflow.arrays import Array, random_key
from burstflow.compiling import jit_wide
from burstflow.data.groups import CellGroup
from burstflow.inference.cardamom.cost import (
    FIRST_SWITCH,
    Departure,
    mechanistic_cost,
    protein_line,
    switch_times,
)
from burstflow.inference.hidden import InferredStates, TracedGroup, traced_group
from burstflow.inference.mixture.fitting import Mixture, mode_likelihoods, mode_posterior
from burstflow.inference.mixture.readout import (
    Readout,
    predicted_log_odds,
    probability_above,
    read_cells,
)
from burstflow.inference.padded import Gap
from burstflow.inference.transport.blocks import Block, Links, Side, first_sides, split_gap, thin
from burstflow.inference.transport.clones import keep_to_clones
from burstflow.inference.transport.sinkhorn import Transport, draw_targets, solve_transport
from burstflow.inference.tuning import TUNING
from burstflow.model.conditions import Condition
from burstflow.model.parameters import Parameters, select
from burstflow.model.regulation import activity
from burstflow.parallel import thread_map
from burstflow.progress import Progress, silent

_States = Float[Array, "3 genes width"]
"""Each cell's protein, activity and expected mode, stacked in that order."""


class _BlockCells(eqx.Module):
    """The sources or the targets of one block."""

    counts: Float[Array, "genes width"]
    depth: Float[Array, " width"]
    mass: Float[Array, " width"]
    row: Array
    """The row of the mixture that holds these cells' snapshot."""
    condition: Condition


def run_last_pass(
    group: CellGroup,
    first_row: int,
    mixture: Mixture,
    parameters: Parameters,
    rng: np.random.Generator,
    progress: Progress = silent,
) -> TracedGroup:
    """Trace the cells of one group, whose rows of the mixture begin at `first_row`."""
    state = np.zeros((3, *group.counts.shape), np.float32)
    durations = np.diff(group.times).astype(np.float32)

    def cells(side: Side, time: int) -> _BlockCells:
        counts = group.counts[:, side.padded].astype(np.float32)
        condition = group.protocol.until(group.times[time])
        depth, row = group.cells.depth[side.padded], np.array(first_row + time)
        return _BlockCells(counts, depth, side.mass, row, condition)

    def cross(task: tuple[int, Block]) -> tuple[Links, np.ndarray]:
        gap, block = task
        sides = cells(block.sources, gap), cells(block.targets, gap + 1)
        protein, switch = state[0][:, block.sources.padded], 0.5 if gap else FIRST_SWITCH
        transport, after = jax.device_get(
            _cross(parameters, mixture, *sides, protein, switch, durations[gap], block.seed)
        )
        return thin(block, transport), after

    for side in first_sides(group):
        first_states = np.asarray(_begin(parameters, mixture, cells(side, 0)))
        state[..., side.cells] = first_states[..., : len(side.cells)]
    links = []
    for gap in range(len(durations)):
        blocks = split_gap(group, gap, rng)
        crossed = thread_map(cross, [(gap, block) for block in blocks])
        for block, (block_links, after) in zip(blocks, crossed, strict=True):
            targets = block.targets
            state[..., targets.cells] += targets.share * after[..., : len(targets.cells)]
            links.append(block_links)
        progress("Tracing every cell", gap + 1, len(durations))
    protein, rate, mode = state
    states = InferredStates(protein, rate, mode.round().astype(np.int8), group.cells.depth)
    return traced_group(group, states, keep_to_clones(group, protein, links, rng))


def _posterior_above(
    mixture: Mixture, side: _BlockCells, network_log_odds: Array | float = 0.0
) -> Array:
    likelihoods = jnp.asarray(mode_likelihoods(mixture, side.counts, side.depth))
    likelihoods = likelihoods.at[1:].add(network_log_odds)
    return probability_above(mode_posterior(likelihoods, mixture.shares[side.row]))


def _readout(mixture: Mixture, side: _BlockCells) -> Readout:
    return read_cells(mixture, side.counts, side.depth, _posterior_above(mixture, side), side.row)


def _states_of(
    parameters: Parameters, mixture: Mixture, side: _BlockCells, protein: Array
) -> _States:
    rate = activity(parameters, protein, side.condition)
    log_odds = TUNING.network_weight * predicted_log_odds(rate, mixture.levels).cumsum(axis=0)
    return jnp.stack([protein, rate, _posterior_above(mixture, side, log_odds).sum(axis=0)])


@jax.jit
def _begin(parameters: Parameters, mixture: Mixture, side: _BlockCells) -> _States:
    return _states_of(
        parameters, mixture, side, TUNING.first_protein_share * _readout(mixture, side).proxy
    )


@jit_wide
def _cross(
    parameters: Parameters,
    mixture: Mixture,
    sources: _BlockCells,
    targets: _BlockCells,
    protein: Float[Array, "genes width"],
    rough_switch: float,
    duration: Float[Array, ""],
    seed: int,
) -> tuple[Transport, _States]:
    """Couple the cells of one block, and carry the sources' proteins over to the targets."""
    start, candidates = _readout(mixture, sources), _readout(mixture, targets)
    gap = Gap(duration, targets.condition)

    def couple(switch: Array) -> tuple[Departure, Transport]:
        departure = Departure(protein, start, switch)
        cost = mechanistic_cost(parameters, departure, candidates, gap)
        return departure, solve_transport(
            cost, TUNING.last_pass_temperature, sources.mass, targets.mass
        )

    # A first coupling, with every switch at one moment, only serves to time the switches.
    departure, rough = couple(jnp.full_like(protein, rough_switch))
    drawn = draw_targets(
        rough.coupling, jax.random.uniform(random_key([0, seed]), sources.mass.shape)
    )
    arrival = select(candidates, (slice(None), drawn))
    departure, transport = couple(switch_times(parameters, departure, arrival, gap))

    offset, slope = protein_line(parameters, departure, gap)
    ancestry = transport.coupling + 1e-30
    ancestry /= ancestry.sum(axis=0)
    arrived = offset @ ancestry + (slope @ ancestry) * candidates.proxy
    return transport, _states_of(parameters, mixture, targets, arrived)
