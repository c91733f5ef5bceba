"""The paper's last pass: couple every cell to the next time, and so give every cell a protein."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from burstflow.arrays import Array
from burstflow.inference.blocks import Block, Links, Side, join, split_gap, thin
from burstflow.inference.cost import mechanistic_cost
from burstflow.inference.hidden import HiddenState
from burstflow.inference.interpolation import FIRST_SWITCH, Departure, protein_line, switch_times
from burstflow.inference.mixture import Mixture, active_evidence, active_probability
from burstflow.inference.modes import (
    FIRST_PROTEIN_SHARE,
    NETWORK_SAY,
    Readout,
    agreement,
    read_cells,
)
from burstflow.inference.sinkhorn import Transport, draw_targets, solve_transport
from burstflow.inference.snapshots import Gap, Snapshots
from burstflow.model.conditions import Condition
from burstflow.model.parameters import Parameters, select
from burstflow.model.regulation import activity
from burstflow.parallel import thread_map
from burstflow.progress import Progress, silent

_TEMPERATURE = 0.5


class _Cells(eqx.Module):
    """The sources or the targets of one block."""

    counts: Float[Array, "genes width"]
    depth: Float[Array, " width"]
    mass: Float[Array, " width"]
    time: Array
    condition: Condition


def run_last_pass(
    snapshots: Snapshots,
    mixture: Mixture,
    parameters: Parameters,
    rng: np.random.Generator,
    progress: Progress = silent,
) -> HiddenState:
    # Each cell's protein, its activity, and its chance of being in the active mode.
    state = np.zeros((3, *snapshots.counts.shape), np.float32)
    durations = np.diff(snapshots.times).astype(np.float32)

    def cells(side: Side, time: int) -> _Cells:
        counts, depth = (
            snapshots.counts[:, side.padded].astype(np.float32),
            snapshots.depth[side.padded],
        )
        return _Cells(
            counts,
            depth,
            side.mass,
            np.array(time),
            snapshots.protocol.until(snapshots.times[time]),
        )

    def cross(task: tuple[int, Block]) -> tuple[Links, np.ndarray, np.ndarray]:
        gap, block = task
        sides, protein = (
            (cells(block.sources, gap), cells(block.targets, gap + 1)),
            state[0][:, block.sources.padded],
        )
        transport, before, after = jax.device_get(
            _cross(parameters, mixture, *sides, protein, durations[gap], block.seed)
        )
        return thin(block, transport), before, after

    links = []
    for gap in range(len(durations)):
        blocks = split_gap(snapshots, gap, rng)
        crossed = thread_map(cross, [(gap, block) for block in blocks])
        for block, (found, before, after) in zip(blocks, crossed, strict=True):
            sources, targets = block.sources.cells, block.targets.cells
            if gap == 0:
                state[..., sources] = before[..., : len(sources)]
            state[..., targets] += block.targets.share * after[..., : len(targets)]
            links.append(found)
        progress("Tracing every cell", gap + 1, len(durations))
    protein, rate, active = state
    mode = (active > 0.5).astype(np.int8)
    return HiddenState(protein, rate, mode, snapshots.depth, *join(links, len(snapshots.depth)))


@jax.jit
def _cross(
    parameters: Parameters,
    mixture: Mixture,
    sources: _Cells,
    targets: _Cells,
    protein: Float[Array, "genes width"],
    duration: Float[Array, ""],
    seed: int,
) -> tuple[Transport, Float[Array, "3 genes width"], Float[Array, "3 genes width"]]:
    def read(side: _Cells, hint: Array | float = 0.0) -> tuple[Array, Readout]:
        evidence = active_evidence(mixture, side.counts, side.depth) + hint
        active = active_probability(evidence, mixture.active_share[side.time, :, None])
        return active, read_cells(mixture, side.counts, side.depth, active, side.time)

    def describe(side: _Cells, protein: Array) -> Array:
        rate = activity(parameters, protein, side.condition)
        active, _ = read(side, NETWORK_SAY * agreement(rate, mixture.levels[0]))
        return jnp.stack([protein, rate, active])

    (_, start), (_, candidates) = read(sources), read(targets)
    gap, is_first = Gap(duration, targets.condition), sources.time == 0
    protein = jnp.where(is_first, FIRST_PROTEIN_SHARE * start.proxy, protein)

    def couple(switch: Array) -> tuple[Departure, Transport]:
        departure = Departure(protein, start, switch)
        cost = mechanistic_cost(parameters, departure, candidates, gap)
        return departure, solve_transport(cost, _TEMPERATURE, sources.mass, targets.mass)

    # A first coupling, with every switch halfway, only serves to time the switches.
    departure, rough = couple(jnp.full_like(protein, jnp.where(is_first, FIRST_SWITCH, 0.5)))
    drawn = draw_targets(
        rough.coupling, jax.random.uniform(jax.random.key(seed), sources.mass.shape)
    )
    arrival = select(candidates, (slice(None), drawn))
    departure, transport = couple(switch_times(parameters, departure, arrival, gap))

    offset, gain = protein_line(departure, parameters.kinetics.protein_decay * duration)
    ancestry = transport.coupling + 1e-30
    ancestry /= ancestry.sum(axis=0)
    arrived = offset @ ancestry + (gain @ ancestry) * candidates.proxy
    return transport, describe(sources, protein), describe(targets, arrived)
