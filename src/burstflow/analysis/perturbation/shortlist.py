"""Shortlisting perturbations by approximate runs: few cells, fixed steps, and mean parameters.

A pair that acts only together leaves no trace in the single perturbations, so every pair is run.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations

import jax
import numpy as np
from jaxtyping import Float

from burstflow.analysis.network.weights import member_weights
from burstflow.analysis.perturbation.effects import EffectMeasure, synergy
from burstflow.analysis.perturbation.interventions import Intervention, Plan, make_protocols
from burstflow.analysis.perturbation.sequencing import SequencedCells, sequence
from burstflow.arrays import Array
from burstflow.compiling import jit_wide
from burstflow.inference.calibration.grid import Grid, make_grid, steps_needed
from burstflow.model.ensemble import Member, mean_member
from burstflow.model.parameters import CellState, Parameters, select, stack
from burstflow.model.population import draw_depths, simulate_population
from burstflow.model.regulation import activity
from burstflow.model.stepped import Noise, Particles, draw_places, noise_pool, run_steps
from burstflow.model.system import System
from burstflow.parallel import thread_map
from burstflow.progress import Progress

CELLS = 96
_PLANS_PER_BATCH = 32
_SHORTLISTED_PAIRS = 24
# The number of pairs grows with the square of this. A larger network keeps its top regulators.
_MOST_PAIRED_GENES = 60


def shortlist_pairs(
    system: System,
    singles: list[Intervention],
    measure: EffectMeasure,
    hour: float,
    seed: int,
    progress: Progress,
) -> list[tuple[Intervention, Intervention]]:
    """Choose the pairs with the most synergy in approximate runs."""
    singles = _strongest(system, singles)
    pairs = [
        (a, b)
        for a, b in combinations(range(len(singles)), 2)
        if singles[a].gene != singles[b].gene
    ]
    member = mean_member(system.ensemble)
    wild, run_under = approximate_runs(system, member, np.array([hour]), seed, CELLS)
    baseline = measure.read(wild[:, 0])

    def changes(plans: list[Plan]) -> np.ndarray:
        return measure.read(run_under(plans)[:, 0]) - baseline

    alone = np.concatenate(
        [changes(batch) for batch in in_batches([Plan((one,)) for one in singles])]
    )

    def synergies(batch: list[tuple[int, int]]) -> np.ndarray:
        plans = [Plan((singles[a], singles[b])) for a, b in batch]
        targeted = np.array([plan.targeted(system) for plan in plans])
        parts = changes(plans), *alone[np.transpose(batch)]
        return synergy(*(measure.without(part, targeted) for part in parts)).mean(axis=-1)

    scores: list[float] = []
    for batch_scores in thread_map(synergies, in_batches(pairs)):
        scores.extend(batch_scores)
        progress("Simulating every pair approximately", len(scores), len(pairs))
    best = np.argsort(-np.array(scores), kind="stable")[:_SHORTLISTED_PAIRS]
    return [(singles[pairs[index][0]], singles[pairs[index][1]]) for index in best]


def approximate_runs(
    system: System, member: Member, hours: Float[np.ndarray, " times"], seed: int, n_cells: int
) -> tuple[SequencedCells, Callable[[list[Plan]], SequencedCells]]:
    """Give one member's control cells, and a function from a batch of plans to theirs.

    Both have the axes plans, times, cells and genes. All runs share their random numbers, also
    between members.
    """
    rng, borders = np.random.default_rng(seed), np.append(0, hours)
    population = simulate_population(
        system, system.protocol, borders[:1], n_cells, rng, method="stepped"
    )
    depth = draw_depths(system, replace(population, hours=hours), rng)
    unit = member.parameters.kinetics.peak_count * depth[..., None]
    start = select(population.cells, 0)
    n_steps = steps_needed(hours[-1], mean_member(system.parameters.kinetics))
    places = draw_places(len(make_grid(borders, system.protocol, n_steps).steps.durations), rng)
    noise = jax.device_put(Noise(noise_pool(len(system.genes), n_cells, rng), places))

    def expected(plans: list[Plan]) -> Float[np.ndarray, "plans times cells genes"]:
        padded = plans + plans[:1] * (_PLANS_PER_BATCH - len(plans))
        grids = stack([make_grid(borders, make_protocols(system, p)[1], n_steps) for p in padded])
        mrna = np.asarray(_recorded_mrna(member.parameters, start, grids, noise))
        return mrna[: len(plans)].swapaxes(2, 3) * unit

    wild = sequence(expected([Plan()]), rng)
    return wild, lambda plans: wild.recounted(expected(plans), np.random.default_rng(seed))


def in_batches(items: list) -> list[list]:
    return [items[at : at + _PLANS_PER_BATCH] for at in range(0, len(items), _PLANS_PER_BATCH)]


@jit_wide
def _recorded_mrna(
    parameters: Parameters, start: CellState, grids: Grid, noise: Noise
) -> Float[Array, "plans times genes cells"]:
    def run(grid: Grid) -> Array:
        first = activity(parameters, start.protein, select(grid.steps.conditions, 0))
        path, _ = run_steps(
            parameters, Particles(start.mrna, start.protein, first), grid.steps, noise
        )
        return path.mrna[grid.snapshot_step]

    return jax.lax.map(run, grids)


def _strongest(system: System, singles: list[Intervention]) -> list[Intervention]:
    """Keep the perturbations of the genes with the most outgoing weight, if there are many."""
    outgoing = np.abs(member_weights(system).mean(axis=0))[len(system.stimuli) :].sum(axis=1)
    strength = dict(zip(system.genes, outgoing, strict=True))
    genes = sorted({single.gene for single in singles}, key=lambda gene: (-strength[gene], gene))
    return [single for single in singles if single.gene in genes[:_MOST_PAIRED_GENES]]
