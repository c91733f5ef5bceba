"""The real cells, as predictions are read against them."""

from dataclasses import dataclass, replace

import numpy as np

from burstflow.analysis.cell_types import Labeller, train_labeller
from burstflow.analysis.novelty import Measured, measured_cells
from burstflow.analysis.variation import varying_genes
from burstflow.io.course import TimeCourse
from burstflow.io.model_file import Fit, OutsideGenes
from burstflow.model.system import System


@dataclass(frozen=True)
class Reference:
    course: TimeCourse
    labeller: Labeller
    measured: Measured
    unseen_genes: frozenset[str]
    """Genes that never vary in the data, so that nothing is known of what they regulate."""
    outside: OutsideGenes | None = None


def fitted_reference(system: System, fit: Fit) -> Reference:
    reference = make_reference(system, fit.course, fit.inference.hidden.depth, fit.settings.seed)
    return replace(reference, outside=fit.outside)


def make_reference(system: System, course: TimeCourse, depth: np.ndarray, seed: int) -> Reference:
    unseen = np.array(system.genes)[~varying_genes(system, course, depth)]
    measured = measured_cells(course, np.random.default_rng(seed))
    return Reference(course, train_labeller(course, seed), measured, frozenset(unseen.tolist()))
