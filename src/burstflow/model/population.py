"""Exact simulation of many cells across an ensemble, and their sequencing."""

from dataclasses import dataclass

import jax
import numpy as np
from jaxtyping import Float, Int

from burstflow.model.conditions import Protocol
from burstflow.model.ensemble import count_members
from burstflow.model.exact import simulate_lineages
from burstflow.model.parameters import Cells, select
from burstflow.model.system import System
from burstflow.parallel import thread_map
from burstflow.progress import Progress, silent

# A few batch widths, so that few programs are compiled. Wider batches fall out of the cache.
_BATCH_WIDTHS = (32, 64, 128, 256)


@dataclass(frozen=True)
class Population:
    """The same cells at each of several times."""

    hours: Float[np.ndarray, " times"]
    cells: Cells
    member: Int[np.ndarray, " cells"]
    """The ensemble member that each cell follows."""


def simulate_population(
    system: System,
    protocol: Protocol,
    hours: Float[np.ndarray, " times"],
    n_cells: int,
    rng: np.random.Generator,
    progress: Progress = silent,
) -> Population:
    """Share the cells evenly among the members, and follow them from the model's start."""
    ensemble = system.ensemble
    member = np.arange(n_cells) % count_members(ensemble)
    origin = rng.integers(ensemble.start.mrna.shape[-1], size=n_cells)
    start = jax.tree.map(lambda states: states[member, :, origin].T, ensemble.start)
    cells = follow_cells(system, protocol, start, member, -system.burn_in, hours, rng, progress)
    return Population(hours, cells, member)


def follow_cells(
    system: System,
    protocol: Protocol,
    cells: Cells,
    member: Int[np.ndarray, " cells"],
    start: float,
    hours: Float[np.ndarray, " times"],
    rng: np.random.Generator,
    progress: Progress = silent,
) -> Cells:
    """Run each cell under its member from `start`, and stack the states at `hours`."""
    groups = [np.flatnonzero(member == index) for index in np.unique(member)]
    largest = max(map(len, groups))
    width = next((width for width in _BATCH_WIDTHS if width >= largest), _BATCH_WIDTHS[-1])
    batches = [group[at : at + width] for group in groups for at in range(0, len(group), width)]

    def run(task: tuple[np.ndarray, int]) -> Cells:
        batch, seed = task
        parameters = select(system.ensemble.parameters, member[batch[0]])
        padded = select(cells, (slice(None), np.resize(batch, width)))
        return simulate_lineages(parameters, padded, protocol, start, hours, jax.random.key(seed))

    mrna, protein = np.empty((2, len(hours), *cells.mrna.shape), np.float32)
    finished = thread_map(run, zip(batches, rng.integers(2**31, size=len(batches)), strict=True))
    for done, (batch, states) in enumerate(zip(batches, finished, strict=True), start=1):
        mrna[..., batch] = states.mrna[..., : len(batch)]
        protein[..., batch] = states.protein[..., : len(batch)]
        progress("Simulating cells", done, len(batches))
    return Cells(mrna, protein)


def draw_depths(
    system: System, population: Population, rng: np.random.Generator
) -> Float[np.ndarray, "times cells"]:
    """Depths like those of the real cells at the nearest measured time."""
    measured = system.clock.hours(system.clock.times)
    nearest = np.abs(population.hours[:, None] - measured).argmin(axis=1)
    shape = (len(nearest), len(population.member))
    stated = system.depths[nearest[:, None], rng.integers(system.depths.shape[1], size=shape)]
    score = rng.standard_normal(shape)
    for index in np.unique(population.member):
        hidden, own = select(system.ensemble.hidden_depth, index), population.member == index
        stated[:, own] *= np.exp(hidden.log_mean[nearest, None]) * hidden.factor(score[:, own], np)
    return stated


def expected_counts(
    system: System, population: Population, depth: Float[np.ndarray, "times cells"]
) -> Float[np.ndarray, "times genes cells"]:
    """The mean of the Poisson count of each gene in each cell."""
    peak_count = system.ensemble.parameters.kinetics.peak_count[population.member].T
    return np.asarray(population.cells.mrna * peak_count * depth[:, None].astype(np.float32))
