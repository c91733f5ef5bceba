"""Shortlisting pairs for a screen, by a rough run of every pair with the stepped simulator.

A pair that acts only together leaves no trace in the single perturbations, so those cannot choose.
"""

from itertools import combinations

import jax
import numpy as np
from jaxtyping import Float

from burstflow.analysis.effects import Gauge, synergy
from burstflow.analysis.interventions import Intervention, Plan, make_protocols
from burstflow.analysis.paired import recount
from burstflow.analysis.weights import member_weights
from burstflow.arrays import Array
from burstflow.inference.calibration.grid import make_grid, steps_needed
from burstflow.model.ensemble import mean_member
from burstflow.model.parameters import Cells, Parameters, select, stack
from burstflow.model.population import draw_depths, simulate_population
from burstflow.model.regulation import activity
from burstflow.model.stepped import Steps, noise_pool, run_steps
from burstflow.model.system import System
from burstflow.parallel import thread_map
from burstflow.progress import Progress

SHORTLISTED_PAIRS = 24
# Pairs grow with the square of this. A larger network keeps its strongest regulators.
MOST_PAIRED_GENES = 60
_ROUGH_CELLS = 96
_PLANS_PER_BATCH = 32


def shortlist_pairs(
    system: System,
    singles: list[Intervention],
    gauge: Gauge,
    hour: float,
    seed: int,
    progress: Progress,
) -> list[tuple[Intervention, Intervention]]:
    singles = _strongest(system, singles)
    pairs = [
        (a, b)
        for a, b in combinations(range(len(singles)), 2)
        if singles[a].gene != singles[b].gene
    ]
    rng, hours = np.random.default_rng(seed), np.array([0, hour])
    member = mean_member(system.ensemble)
    population = simulate_population(system, system.protocol, hours, _ROUGH_CELLS, rng)
    unit = member.parameters.kinetics.peak_count * draw_depths(system, population, rng)[1, :, None]
    start, noise = (
        select(population.cells, 0),
        jax.device_put(noise_pool(len(system.genes), _ROUGH_CELLS, rng)),
    )
    n_steps = steps_needed(hour, member.parameters.kinetics)

    def expected(plans: list[Plan]) -> Float[np.ndarray, "plans cells genes"]:
        padded = plans + plans[:1] * (_PLANS_PER_BATCH - len(plans))
        steps = stack(
            [make_grid(hours, make_protocols(system, plan)[1], n_steps).steps for plan in padded]
        )
        return (
            np.asarray(_last_mrna(member.parameters, start, steps, noise))[: len(plans)].swapaxes(
                1, 2
            )
            * unit
        )

    wild_mean = expected([Plan()])
    wild = rng.poisson(wild_mean)
    baseline = gauge.read(wild)

    def changes(plans: list[Plan]) -> np.ndarray:
        counts = recount(wild, wild_mean, expected(plans), np.random.default_rng(seed))
        return gauge.read(counts) - baseline

    alone = np.concatenate(
        [changes(batch) for batch in _batches([Plan((one,)) for one in singles])]
    )

    def promise(batch: list[tuple[int, int]]) -> np.ndarray:
        plans = [Plan((singles[a], singles[b])) for a, b in batch]
        targeted = np.array([plan.targeted(system) for plan in plans])
        parts = changes(plans), *alone[np.transpose(batch)]
        return synergy(*(gauge.without(part, targeted) for part in parts)).mean(axis=-1)

    scores: list[float] = []
    for batch_scores in thread_map(promise, _batches(pairs)):
        scores.extend(batch_scores)
        progress("Trying every pair roughly", len(scores), len(pairs))
    best = np.argsort(-np.array(scores), kind="stable")[:SHORTLISTED_PAIRS]
    return [(singles[pairs[index][0]], singles[pairs[index][1]]) for index in best]


def _strongest(system: System, singles: list[Intervention]) -> list[Intervention]:
    outgoing = np.abs(member_weights(system).mean(axis=0))[len(system.stimuli) :].sum(axis=1)
    strength = dict(zip(system.genes, outgoing, strict=True))
    genes = sorted({single.gene for single in singles}, key=lambda gene: (-strength[gene], gene))
    return [single for single in singles if single.gene in genes[:MOST_PAIRED_GENES]]


def _batches(items: list) -> list[list]:
    return [items[at : at + _PLANS_PER_BATCH] for at in range(0, len(items), _PLANS_PER_BATCH)]


@jax.jit
def _last_mrna(
    parameters: Parameters, start: Cells, steps: Steps, noise: Array
) -> Float[Array, "plans genes cells"]:
    def run(steps: Steps) -> Array:
        first = activity(parameters, start.protein, select(steps.conditions, 0))
        return run_steps(parameters, start, first, steps, noise, jax.random.key(0)).mrna[-1]

    return jax.lax.map(run, steps)
