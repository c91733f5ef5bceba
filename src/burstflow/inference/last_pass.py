"""The last pass: couple every cell to the next time, and so give every cell a protein."""

from dataclasses import dataclass

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from burstflow.arrays import Array
from burstflow.inference.cost import mechanistic_cost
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
from burstflow.model.parameters import Parameters, select
from burstflow.model.regulation import activity
from burstflow.parallel import thread_map
from burstflow.progress import Progress, silent

_WIDEST_BLOCK = 384
_TEMPERATURE = 0.5
_PADDING_MASS = 1e-12
_LINKS_PER_CELL = 32


@dataclass(frozen=True)
class HiddenState:
    """What the model infers about each real cell."""

    protein: Float[np.ndarray, "genes cells"]
    mode: Int[np.ndarray, "genes cells"]
    coupling: sparse.csr_array
    """Cells by cells. A row is the chance of each descendant at the next time."""
    transport_converged: float
    """The share of the transport problems that met their tolerance."""


class _Side(eqx.Module):
    """The sources or the targets of one block."""

    counts: Float[Array, "genes width"]
    depth: Float[Array, " width"]
    mass: Float[Array, " width"]
    time: Int[Array, ""]


class _Crossing(eqx.Module):
    transport: Transport
    protein: Float[Array, "2 genes width"]
    """Of the sources, then of the targets."""
    active: Float[Array, "2 genes width"]


def run_last_pass(
    snapshots: Snapshots,
    mixture: Mixture,
    parameters: Parameters,
    rng: np.random.Generator,
    progress: Progress = silent,
) -> HiddenState:
    """Cross each gap in random blocks of cells, so that no cells-by-cells array is ever dense."""
    n_genes, n_cells = snapshots.counts.shape
    width = min(_WIDEST_BLOCK, 32 * int(np.ceil(snapshots.sizes.max() / 32)))
    protein, active = np.zeros((2, n_genes, n_cells), np.float32)
    links, solved = [], []

    def side(time: int, cells: np.ndarray, mass: np.ndarray) -> _Side:
        padded, masses = np.resize(cells, width), np.full(width, _PADDING_MASS, np.float32)
        masses[: len(mass)] = mass / mass.sum()
        counts, depth = snapshots.counts[:, padded], snapshots.depth[padded]
        return _Side(counts.astype(np.float32), depth, masses, np.array(time, np.int32))

    def cross(task: tuple[int, _Block, int]) -> _Crossing:
        time, block, seed = task
        duration = np.array(snapshots.times[time + 1] - snapshots.times[time], np.float32)
        return jax.device_get(
            _cross(
                parameters,
                mixture,
                side(time, block.sources, block.source_share),
                protein[:, np.resize(block.sources, width)],
                side(time + 1, block.targets, block.target_share),
                Gap(duration, snapshots.protocol.until(snapshots.times[time + 1])),
                seed,
            )
        )

    spans = snapshots.spans
    for time in range(len(spans) - 1):
        blocks = _split(spans[time], spans[time + 1], width, rng)
        tasks = [(time, block, int(rng.integers(2**31))) for block in blocks]
        for block, crossing in zip(blocks, thread_map(cross, tasks), strict=True):
            n_sources, n_targets = len(block.sources), len(block.targets)
            if time == 0:
                protein[:, block.sources] = crossing.protein[0, :, :n_sources]
                active[:, block.sources] = crossing.active[0, :, :n_sources]
            protein[:, block.targets] += block.target_share * crossing.protein[1, :, :n_targets]
            active[:, block.targets] += block.target_share * crossing.active[1, :, :n_targets]
            links.append(_thin(crossing.transport.coupling[:n_sources, :n_targets], block, rng))
            solved.append(crossing.transport.converged)
        progress("Tracing every cell", time + 1, len(spans) - 1)

    chance, source, target = (np.concatenate(part) for part in zip(*links, strict=True))
    coupling = sparse.csr_array((chance, (source, target)), shape=(n_cells, n_cells))
    return HiddenState(protein, (active > 0.5).astype(np.int8), coupling, float(np.mean(solved)))


@dataclass(frozen=True)
class _Block:
    sources: Int[np.ndarray, " sources"]
    source_share: Float[np.ndarray, " sources"]
    """The part of each cell that is in this block: a cell may be in several."""
    targets: Int[np.ndarray, " targets"]
    target_share: Float[np.ndarray, " targets"]


def _split(sources: slice, targets: slice, width: int, rng: np.random.Generator) -> list[_Block]:
    """Blocks that hold every cell. The time with fewer cells lends them to several blocks."""
    most = max(span.stop - span.start for span in (sources, targets))
    n_blocks = int(np.ceil(most / width))

    def deal(span: slice) -> tuple[np.ndarray, np.ndarray]:
        n_cells = span.stop - span.start
        size = min(n_cells, int(np.ceil(most / n_blocks)))
        dealt = np.resize(rng.permutation(n_cells), (n_blocks, size))
        return span.start + dealt, 1 / np.bincount(dealt.ravel())[dealt]

    return [_Block(*parts) for parts in zip(*deal(sources), *deal(targets), strict=True)]


def _thin(
    coupling: Float[Array, "sources targets"], block: _Block, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Keep a few links of each cell, as (chance, source, target).

    A weak link is dropped or raised at random, which keeps its expectation; the strongest links
    alone would favour typical cells. Every cell keeps its best ancestor and its best descendant.
    """
    chance = coupling / coupling.sum(axis=1, keepdims=True, dtype=float)
    kept = np.where(rng.random(chance.shape) < _LINKS_PER_CELL * chance, 1 / _LINKS_PER_CELL, 0)
    best = (chance == chance.max(axis=0)) | (chance == chance.max(axis=1, keepdims=True))
    best &= chance > 0
    kept = np.where(best | (chance > 1 / _LINKS_PER_CELL), chance, kept)
    kept *= (block.source_share / kept.sum(axis=1))[:, None]
    source, target = np.nonzero(kept)
    return kept[source, target], block.sources[source], block.targets[target]


@jax.jit
def _cross(
    parameters: Parameters,
    mixture: Mixture,
    sources: _Side,
    protein: Float[Array, "genes width"],
    targets: _Side,
    gap: Gap,
    seed: int,
) -> _Crossing:
    def read(side: _Side, hint: Array | float = 0.0) -> tuple[Array, Readout]:
        evidence = active_evidence(mixture, side.counts, side.depth) + hint
        active = active_probability(evidence, mixture.active_share[side.time, :, None])
        return active, read_cells(mixture, side.counts, side.depth, active, side.time)

    (was_active, start), (_, candidates) = read(sources), read(targets)
    is_first = sources.time == 0
    protein = jnp.where(is_first, FIRST_PROTEIN_SHARE * start.proxy, protein)

    def couple(switch: Array) -> tuple[Departure, Transport]:
        departure = Departure(protein, start, switch)
        cost = mechanistic_cost(parameters, departure, candidates, gap)
        return departure, solve_transport(
            cost, _TEMPERATURE, sources.mass, targets.mass, tolerance=0.01, most_rounds=50
        )

    # A first coupling, with every switch halfway, only serves to time the switches.
    departure, rough = couple(jnp.full_like(protein, jnp.where(is_first, FIRST_SWITCH, 0.5)))
    drawn = draw_targets(
        rough.coupling, jax.random.uniform(jax.random.key(seed), sources.mass.shape)
    )
    arrival = select(candidates, (slice(None), drawn))
    departure, transport = couple(switch_times(parameters, departure, arrival, gap))

    offset, gain = protein_line(departure, parameters.kinetics.protein_decay * gap.duration)
    ancestry = transport.coupling + 1e-30
    ancestry /= ancestry.sum(axis=0)
    arrived = offset @ ancestry + (gain @ ancestry) * candidates.proxy
    predicted = activity(parameters, arrived, gap.condition)
    now_active, _ = read(targets, NETWORK_SAY * agreement(predicted, mixture.levels[0]))
    return _Crossing(transport, jnp.stack([protein, arrived]), jnp.stack([was_active, now_active]))
