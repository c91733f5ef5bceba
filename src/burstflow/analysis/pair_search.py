"""Shortlisting pairs for a screen, by a rough run of every pair with the stepped simulator.

A pair that acts only together leaves no trace in the single perturbations, so those cannot choose.
"""

from itertools import combinations

import numpy as np

from burstflow.analysis.effects import Gauge, synergy
from burstflow.analysis.interventions import Intervention, Plan
from burstflow.analysis.rough import in_batches, rough_runs
from burstflow.analysis.weights import member_weights
from burstflow.model.system import System
from burstflow.parallel import thread_map
from burstflow.progress import Progress

SHORTLISTED_PAIRS = 24
# Pairs grow with the square of this. A larger network keeps its strongest regulators.
MOST_PAIRED_GENES = 60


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
    wild, counts_under = rough_runs(system, hour, seed)
    baseline = gauge.read(wild)

    def changes(plans: list[Plan]) -> np.ndarray:
        return gauge.read(counts_under(plans)) - baseline

    alone = np.concatenate(
        [changes(batch) for batch in in_batches([Plan((one,)) for one in singles])]
    )

    def promise(batch: list[tuple[int, int]]) -> np.ndarray:
        plans = [Plan((singles[a], singles[b])) for a, b in batch]
        targeted = np.array([plan.targeted(system) for plan in plans])
        parts = changes(plans), *alone[np.transpose(batch)]
        return synergy(*(gauge.without(part, targeted) for part in parts)).mean(axis=-1)

    scores: list[float] = []
    for batch_scores in thread_map(promise, in_batches(pairs)):
        scores.extend(batch_scores)
        progress("Trying every pair roughly", len(scores), len(pairs))
    best = np.argsort(-np.array(scores), kind="stable")[:SHORTLISTED_PAIRS]
    return [(singles[pairs[index][0]], singles[pairs[index][1]]) for index in best]


def _strongest(system: System, singles: list[Intervention]) -> list[Intervention]:
    outgoing = np.abs(member_weights(system).mean(axis=0))[len(system.stimuli) :].sum(axis=1)
    strength = dict(zip(system.genes, outgoing, strict=True))
    genes = sorted({single.gene for single in singles}, key=lambda gene: (-strength[gene], gene))
    return [single for single in singles if single.gene in genes[:MOST_PAIRED_GENES]]
