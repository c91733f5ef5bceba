"""Simulating many cells across an ensemble, and sequencing them."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import jax
import numpy as np
from jaxtyping import Float, Int, UInt32

from burstflow.arrays import Array, random_key
from burstflow.model import exact, flow
from burstflow.model.conditions import Condition, Protocol
from burstflow.model.ensemble import count_members, hidden_factors
from burstflow.model.growth import Growth, survivors
from burstflow.model.parameters import CellState, Parameters, select, stack
from burstflow.model.system import System
from burstflow.parallel import (
    batch_width,
    filled_batches,
    over_batch,
    stop_if_abandoned,
    thread_map,
)
from burstflow.progress import Progress, silent

Method = Literal["exact", "ode"]

# Batches have only these widths, so that few programs are compiled. Wider ones overflow the
# processor's cache.
_BATCH_WIDTHS = (32, 64, 128, 256)
# A GPU takes this many of those batches at once.
_GPU_BATCHES = 48
# Each batch of cells is resampled by growth at this interval.
_SELECTION_HOURS = 4.0
# Compiled code cannot be interrupted, so it is run for at most this long a stretch at once.
_LONGEST_STRETCH_HOURS = 240.0


@dataclass(frozen=True)
class Population:
    """The states of the same cells at several times."""

    hours: Float[np.ndarray, " times"]
    cells: CellState
    member: Int[np.ndarray, " cells"]
    """The ensemble member that each cell follows."""
    scores: Float[np.ndarray, "factors cells"]
    """Each cell's hidden factors, which scale its counts and have no part in its dynamics."""


def simulate_population(
    system: System,
    protocol: Protocol,
    hours: Float[np.ndarray, " times"],
    n_cells: int,
    rng: np.random.Generator,
    progress: Progress = silent,
    method: Method = "exact",
    first_member: int = 0,
) -> Population:
    """Assign the cells to the members in turn, and simulate them from the model's start.

    Several small runs use every member evenly if each begins at the member where the last ended.
    """
    ensemble, n_members = system.ensemble, count_members(system.ensemble)
    member = (first_member % n_members + np.arange(n_cells)) % n_members
    n_starts = ensemble.start.mrna.shape[-1]
    origin = rng.integers(n_starts, size=n_cells)
    groups = [np.flatnonzero(member == index) for index in np.unique(member)]
    width = _cells_per_batch(max(map(len, groups)), ensemble.parameters.growth is not None)
    batches = [group[at : at + width] for group in groups for at in range(0, len(group), width)]

    def run(tasks: list[tuple[np.ndarray, int]]) -> CellState:
        own_members, starts = select(ensemble, member[[batch[0] for batch, _ in tasks]]), []
        for index, (batch, seed) in enumerate(tasks):
            padding = np.random.default_rng(seed).integers(n_starts, size=width - len(batch))
            chosen = np.concatenate([origin[batch], padding])
            starts.append(select(select(own_members.start, index), (slice(None), chosen)))
        seeds = [seed for _, seed in tasks]
        return _follow(
            own_members.parameters, stack(starts), protocol, -system.burn_in, hours, seeds, method
        )

    tasks = list(zip(batches, rng.integers(2**31, size=len(batches)).tolist(), strict=True))
    together = filled_batches(tasks, batch_width(_GPU_BATCHES))
    mrna, protein = np.empty((2, len(hours), len(system.genes), n_cells), np.float32)
    for done, (own, states) in enumerate(zip(together, thread_map(run, together), strict=True), 1):
        for index, (batch, _) in enumerate(own):
            mrna[..., batch] = states.mrna[:, index, :, : len(batch)]
            protein[..., batch] = states.protein[:, index, :, : len(batch)]
        progress("Simulating cells", done, len(together))
    scores = rng.standard_normal((ensemble.loadings.shape[1], n_cells), np.float32)
    return Population(hours, CellState(mrna, protein), member, scores)


def _cells_per_batch(cells_per_member: int, with_growth: bool) -> int:
    if not with_growth:
        return max(
            width for width in _BATCH_WIDTHS if width <= max(cells_per_member, _BATCH_WIDTHS[0])
        )
    # Cells compete only within a batch, and in a small one random drift would outweigh growth.
    return next(
        (width for width in _BATCH_WIDTHS[1:] if width >= cells_per_member), _BATCH_WIDTHS[-1]
    )


def _follow(
    parameters: Parameters,
    cells: CellState,
    protocol: Protocol,
    start: float,
    hours: Float[np.ndarray, " times"],
    seeds: list[int],
    method: Method,
) -> CellState:
    """Simulate stacked batches from `start`, and give their states at the increasing `hours`."""
    keys = np.array([[0, seed] for seed in seeds], np.uint32)
    rngs, on_device = list(map(np.random.default_rng, seeds)), jax.device_put(parameters)
    changes = protocol.changes[(protocol.changes > start) & (protocol.changes < hours[-1])]
    stops, growth = np.union1d(hours, changes), parameters.growth
    stretch = _LONGEST_STRETCH_HOURS if growth is None else _SELECTION_HOURS
    recorded = []
    for stop in np.union1d(stops, np.arange(0, hours[-1], stretch)):
        stop_if_abandoned()
        if stop > start:
            before, duration = cells.mrna, np.float32(stop - start)
            moved = _advance(on_device, cells, keys, protocol.until(stop), duration, method)
            cells, keys = jax.device_get(moved)
            if growth is not None and start >= 0:
                mrna = np.stack([before, cells.mrna], axis=1)
                cells = stack(
                    [
                        _selected(*select((cells, growth, mrna), index), duration, rng)
                        for index, rng in enumerate(rngs)
                    ]
                )
        start = stop
        if stop in hours:
            # A clamp that begins at this moment already applies to the recorded protein.
            recorded.append(CellState(cells.mrna, protocol.after(stop).protein(cells.protein)))
    return stack(recorded)


@partial(jax.jit, static_argnames="method")
def _advance(
    parameters: Parameters,
    cells: CellState,
    keys: UInt32[Array, "batches 2"],
    condition: Condition,
    duration: Float[Array, ""],
    method: Method,
) -> tuple[CellState, Array]:
    """Advance stacked batches. Their keys are plain integers, which need no program to make."""
    advance = {"exact": exact.advance, "ode": flow.advance_mean}[method]

    def one(parameters: Parameters, cells: CellState, key: jax.Array) -> tuple[CellState, Array]:
        cells, key = advance(parameters, cells, condition, duration, random_key(key))
        return cells, jax.random.key_data(key)

    return over_batch(one, parameters, cells, keys)


def _selected(
    cells: CellState,
    growth: Growth,
    mrna: Float[np.ndarray, "2 genes cells"],
    duration: np.float32,
    rng: np.random.Generator,
) -> CellState:
    """Resample one batch by its mean growth rate at the two ends of a stretch."""
    rate = np.asarray(growth(mrna)).mean(axis=0)
    return select(cells, (slice(None), survivors(rate * duration, rng.random((2, len(rate))))))


def draw_depths(
    system: System, population: Population, rng: np.random.Generator
) -> Float[np.ndarray, "times cells"]:
    """Draw depths like those of the real cells at the nearest measured time."""
    nearest = system.clock.nearest(population.hours)
    shape = (len(nearest), len(population.member))
    stated = system.depths[nearest[:, None], rng.integers(system.depths.shape[1], size=shape)]
    score = rng.standard_normal(shape)
    for index in np.unique(population.member):
        hidden, follows = select(system.ensemble.hidden_depth, index), population.member == index
        factor = hidden.factor(score[:, follows], np)
        stated[:, follows] *= np.exp(hidden.log_mean[nearest, None]) * factor
    return stated


def expected_counts(
    system: System, population: Population, depth: Float[np.ndarray, "times cells"]
) -> Float[np.ndarray, "times genes cells"]:
    """Return each count's Poisson mean: `mRNA * peak_count * depth`, times the other factors.

    Between measured times the library factors are interpolated, so that no count jumps.
    """
    measured = system.clock.measured_hours
    shares = np.stack([np.interp(population.hours, measured, one) for one in np.eye(len(measured))])
    library = shares.T.astype(np.float32) @ system.ensemble.library_factor
    unit = library * system.ensemble.parameters.kinetics.peak_count[:, None]
    unit = unit[population.member].transpose(1, 2, 0)
    for index, loadings in enumerate(system.ensemble.loadings):
        follows = population.member == index
        unit[..., follows] *= hidden_factors(loadings, population.scores[:, follows])
    return np.asarray(population.cells.mrna * unit * depth[:, None].astype(np.float32))
