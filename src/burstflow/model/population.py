"""Simulating many cells across an ensemble, and sequencing them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import jax
import numpy as np
from jaxtyping import Float, Int, UInt32

from burstflow.arrays import Array, random_key
from burstflow.compiling import jit_wide
from burstflow.defaults import SimulationMethod
from burstflow.model import exact, flow, leaping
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

_SIMULATORS: dict[SimulationMethod, Callable[..., tuple[CellState, jax.Array]]] = {
    "exact": exact.advance,
    "stepped": leaping.advance,
    "ode": flow.advance_mean,
}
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


@dataclass(frozen=True)
class _Stretch:
    """A span of time that one call of compiled code simulates."""

    condition: Condition
    duration: np.float32
    is_selective: bool
    """Whether any growth resamples the cells at its end, which it does not in the burn-in."""
    is_recorded: bool


def simulate_population(
    system: System,
    protocol: Protocol,
    hours: Float[np.ndarray, " times"],
    n_cells: int,
    rng: np.random.Generator,
    progress: Progress = silent,
    method: SimulationMethod = "exact",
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
    with_growth = ensemble.parameters.growth is not None
    width = _cells_per_batch(max(map(len, groups)), with_growth)
    stretches = _stretches(protocol, -system.burn_in, hours, with_growth)
    batches = [group[at : at + width] for group in groups for at in range(0, len(group), width)]

    def starting_cells(batch: np.ndarray, seed: int) -> CellState:
        padding = np.random.default_rng(seed).integers(n_starts, size=width - len(batch))
        own = select(ensemble.start, member[batch[0]])
        return select(own, (slice(None), np.append(origin[batch], padding)))

    def run(tasks: list[tuple[np.ndarray, int]]) -> CellState:
        parameters = select(ensemble.parameters, member[[batch[0] for batch, _ in tasks]])
        start = stack([starting_cells(*task) for task in tasks])
        return _follow(parameters, start, stretches, [seed for _, seed in tasks], method)

    tasks = list(zip(batches, rng.integers(2**31, size=len(batches)).tolist(), strict=True))
    together = filled_batches(tasks, batch_width(_GPU_BATCHES))
    mrna, protein = np.empty((2, len(hours), len(system.genes), n_cells), np.float32)
    for done, (own, states) in enumerate(zip(together, thread_map(run, together), strict=True), 1):
        for index, (batch, _) in enumerate(own):
            mrna[..., batch] = states.mrna[:, index, :, : len(batch)]
            protein[..., batch] = states.protein[:, index, :, : len(batch)]
        progress("Simulating cells", done, len(together))
    for time, hour in enumerate(hours):
        # A clamp that begins at this moment already applies to the recorded protein.
        protein[time] = protocol.after(hour).protein(protein[time])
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


def _stretches(
    protocol: Protocol, start: float, hours: Float[np.ndarray, " times"], with_growth: bool
) -> list[_Stretch]:
    """Cut the time from `start` at each change of the condition and at the increasing `hours`."""
    changes = protocol.changes[(protocol.changes > start) & (protocol.changes < hours[-1])]
    longest = _SELECTION_HOURS if with_growth else _LONGEST_STRETCH_HOURS
    stops = np.unique([*hours, *changes, *np.arange(0, hours[-1], longest)])
    return [
        _Stretch(
            condition=jax.device_put(protocol.until(stop)),
            duration=np.float32(stop - begin),
            is_selective=0 <= begin < stop,
            is_recorded=stop in hours,
        )
        for begin, stop in pairwise([start, *stops])
    ]


def _follow(
    parameters: Parameters,
    cells: CellState,
    stretches: list[_Stretch],
    seeds: list[int],
    method: SimulationMethod,
) -> CellState:
    """Simulate stacked batches, and give their states at the ends of the recorded stretches."""
    keys = np.array([[0, seed] for seed in seeds], np.uint32)
    rngs, on_device = list(map(np.random.default_rng, seeds)), jax.device_put(parameters)
    recorded = []
    for stretch in stretches:
        stop_if_abandoned()
        before, duration = cells.mrna, stretch.duration
        if duration > 0:
            cells, keys = _advance(on_device, cells, keys, stretch.condition, duration, method)
            jax.block_until_ready(keys)  # Or the work would be queued, and could not be stopped.
        if stretch.is_selective and (growth := parameters.growth) is not None:
            inputs = jax.device_get(cells), growth, np.stack([before, cells.mrna], axis=1)
            cells = stack(
                [_selected(*select(inputs, index), duration, rng) for index, rng in enumerate(rngs)]
            )
        if stretch.is_recorded:
            recorded.append(cells)
    return stack(recorded)


@partial(jit_wide, static_argnames="method")
def _advance(
    parameters: Parameters,
    cells: CellState,
    keys: UInt32[Array, "batches 2"],
    condition: Condition,
    duration: Float[Array, ""],
    method: SimulationMethod,
) -> tuple[CellState, Array]:
    """Advance stacked batches. Their keys are plain integers, which need no program to make."""

    def one(parameters: Parameters, cells: CellState, key: jax.Array) -> tuple[CellState, Array]:
        cells, key = _SIMULATORS[method](parameters, cells, condition, duration, random_key(key))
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
