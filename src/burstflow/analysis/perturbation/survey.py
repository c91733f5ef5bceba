"""Many single perturbations, each simulated approximately in every member of the ensemble."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float, Int

from burstflow.analysis.cells.cell_types import CellTypeClassifier
from burstflow.analysis.cells.depth import scale_to_last_depth
from burstflow.analysis.perturbation.effects import EffectMeasure, Estimate, with_interval
from burstflow.analysis.perturbation.interventions import Intervention, Plan
from burstflow.analysis.perturbation.sequencing import SequencedCells
from burstflow.analysis.perturbation.shortlist import CELLS, approximate_runs, in_batches
from burstflow.model.ensemble import count_members
from burstflow.model.parameters import select
from burstflow.model.system import System
from burstflow.parallel import thread_map
from burstflow.progress import Progress

# The cost grows with the cube of the genes, so past this many a run has a third of the cells.
_MANY_GENES = 50


@dataclass(frozen=True)
class MemberChanges:
    """Each member's mean change in some features of the cells."""

    means: Float[np.ndarray, "members interventions times features"]
    variance: Float[np.ndarray, "interventions times features"]
    """The sampling variance of a mean. Members share random numbers, so it does not average out."""

    @property
    def estimate(self) -> Estimate:
        return with_interval(self.means.mean(axis=0), self.variance, self.means)


@dataclass(frozen=True)
class Survey:
    """What each intervention changes, against the wild type."""

    interventions: Sequence[Intervention]
    times: Float[np.ndarray, " times"]
    targeted: Bool[np.ndarray, "interventions genes"]
    genes: MemberChanges
    """The changes in log1p counts, at the depth of the last time."""
    shares: MemberChanges
    """The changes in the shares of the cell types."""
    wild_shares: Float[np.ndarray, "times types"]
    last_counts: Int[np.ndarray, "interventions cells genes"]
    """A few cells from each member, at the last time."""
    last_wild_counts: Int[np.ndarray, "cells genes"]

    @cached_property
    def responses(self) -> MemberChanges:
        """The changes in the genes, without that of the targeted gene, which is no response."""
        others = ~self.targeted[:, None]
        return MemberChanges(self.genes.means * others, self.genes.variance * others)

    def effects(self, measure: EffectMeasure) -> MemberChanges:
        """Reduce the changes to the one feature that this measure ranks by."""
        if measure.target is not None:
            changes, weights = self.shares, np.eye(len(measure.classifier.types))[measure.target]
        elif measure.signature:
            changes = self.genes
            weights = np.eye(self.targeted.shape[1])[list(measure.signature)].mean(axis=0)
        else:
            changes = self.responses
            mean = changes.means.mean(axis=0)
            weights = mean / np.maximum(np.linalg.norm(mean, axis=-1, keepdims=True), 1e-12)
        return MemberChanges(
            (changes.means * weights).sum(axis=-1, keepdims=True),
            (changes.variance * weights**2).sum(axis=-1, keepdims=True),
        )


def run_survey(
    system: System,
    classifier: CellTypeClassifier,
    interventions: Sequence[Intervention],
    times: Float[np.ndarray, " times"],
    seed: int,
    progress: Progress,
) -> Survey:
    plans, n_members = [Plan((one,)) for one in interventions], count_members(system.ensemble)
    n_genes, hours = len(system.genes), system.clock.hours(times)
    scale = scale_to_last_depth(system, hours)
    n_cells = CELLS if n_genes <= _MANY_GENES else CELLS // 3

    def features(cells: SequencedCells) -> np.ndarray:
        parts = cells.mean_log_counts(scale), classifier.memberships(cells.counts)
        return np.concatenate(parts, axis=-1, dtype=np.float32)

    def run(index: int) -> list[np.ndarray]:
        member = select(system.ensemble, index)
        wild, run_under = approximate_runs(system, member, hours, seed, n_cells)
        kept, baseline, parts = np.arange(index, CELLS, n_members) % n_cells, features(wild), []
        for batch in in_batches(plans):
            changes = features(cells := run_under(batch)) - baseline
            parts.append((changes.mean(axis=2), changes.var(axis=2), cells.counts[:, -1, kept]))
        of_wild = baseline[0].mean(axis=1), wild.counts[0, -1, kept]
        return [*map(np.concatenate, zip(*parts, strict=True)), *of_wild]

    runs = []
    for result in thread_map(run, range(n_members)):
        runs.append(result)
        progress("Simulating each perturbation in each member", len(runs), n_members)
    means, variances, counts, wild_means, wild_counts = zip(*runs, strict=True)
    mean, variance = np.array(means), np.mean(variances, axis=0) / n_cells
    return Survey(
        interventions,
        times,
        np.array([plan.targeted(system) for plan in plans]),
        MemberChanges(mean[..., :n_genes], variance[..., :n_genes]),
        MemberChanges(mean[..., n_genes:], variance[..., n_genes:]),
        np.mean(wild_means, axis=0)[:, n_genes:],
        np.concatenate(counts, axis=1),
        np.concatenate(wild_counts),
    )
