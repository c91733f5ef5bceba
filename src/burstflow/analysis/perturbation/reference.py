"""The reference data for predictions: real cells, their classifier, and a test of extrapolation."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Bool, Float

from burstflow.analysis.cells.cell_types import CellTypeClassifier, train_classifier
from burstflow.analysis.network.regulators import varying_genes
from burstflow.analysis.perturbation.paired import Counts
from burstflow.data.course import TimeCourse
from burstflow.inference.record import Fit, OutsideGenes
from burstflow.model.system import System

_MOST_REAL_CELLS = 3000
_MOST_TESTED_CELLS = 1000
# Dividing by a smaller standard deviation would magnify a gene that hardly varies.
_SMALLEST_SCALE = 0.25
_USUAL_SHARE = 0.95
# A prediction is extrapolated when this share of its cells are outliers. The wild type has 5%.
EXTRAPOLATED_SHARE = 0.25


@dataclass(frozen=True)
class MeasuredCells:
    """Real cells of all times, as log1p counts divided by each gene's standard deviation."""

    cells: Float[np.ndarray, "cells genes"]
    scale: Float[np.ndarray, " genes"]

    def share_outside(
        self, counts: Counts, wild: Counts, targeted: Bool[np.ndarray, " genes"]
    ) -> Float[np.ndarray, " times"]:
        """The share of cells whose nearest real cell is unusually far away.

        The limit is the 95th percentile of that distance among real cells or, if it is larger,
        among wild-type cells, so that the model's own misfit does not mark every perturbation.
        Targeted genes are left out, since they differ by design.
        """
        real = self.cells * ~targeted
        among_real = _squared_distances(real[:_MOST_TESTED_CELLS], real)
        np.fill_diagonal(among_real, np.inf)
        usual = np.quantile(among_real.min(axis=1), _USUAL_SHARE) + 1e-3

        def nearest(counts: Counts) -> Float[np.ndarray, "times cells"]:
            scaled = np.log1p(counts[:, :_MOST_TESTED_CELLS], dtype=np.float32) / self.scale
            return np.array(
                [_squared_distances(cells * ~targeted, real).min(axis=1) for cells in scaled]
            )

        limit = np.maximum(usual, np.quantile(nearest(wild), _USUAL_SHARE, axis=1))
        return np.asarray((nearest(counts) > limit[:, None]).mean(axis=1))


def measured_cells(course: TimeCourse, rng: np.random.Generator) -> MeasuredCells:
    chosen = rng.permutation(len(course.counts))[:_MOST_REAL_CELLS]
    cells = np.log1p(course.counts[chosen], dtype=np.float32)
    scale = np.maximum(cells.std(axis=0), _SMALLEST_SCALE)
    return MeasuredCells(cells / scale, scale)


def _squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Give `|a|^2 + |b|^2 - 2 a'b` as one product, since sums of large arrays would take longer."""
    norms = [(cells**2).sum(axis=1, keepdims=True) for cells in (first, second)]
    left = np.hstack([-2 * first, norms[0], np.ones_like(norms[0])])
    return np.asarray(left @ np.hstack([second, np.ones_like(norms[1]), norms[1]]).T)


@dataclass(frozen=True)
class Reference:
    """The data that simulated cells are labelled by and compared with."""

    course: TimeCourse
    classifier: CellTypeClassifier
    measured: MeasuredCells
    unseen_genes: frozenset[str]
    """The genes that vary too little in the data to estimate their targets."""
    outside: OutsideGenes | None = None
    non_regulators: frozenset[str] = frozenset()
    """The genes that the choice of regulators left without targets."""

    @property
    def unknown_genes(self) -> frozenset[str]:
        """The genes whose targets could not be estimated, for either reason."""
        return self.unseen_genes | self.non_regulators

    @property
    def highest_log_count(self) -> float:
        return float(np.log1p(self.course.counts.max()))


def fitted_reference(system: System, fit: Fit, non_regulators: frozenset[str]) -> Reference:
    reference = make_reference(system, fit.course, fit.hidden.depth, fit.settings.seed)
    return replace(reference, outside=fit.outside, non_regulators=non_regulators)


def make_reference(system: System, course: TimeCourse, depth: np.ndarray, seed: int) -> Reference:
    unseen = np.array(system.genes)[~varying_genes(system, course, depth)]
    measured = measured_cells(course, np.random.default_rng(seed))
    return Reference(course, train_classifier(course, seed), measured, frozenset(unseen.tolist()))
