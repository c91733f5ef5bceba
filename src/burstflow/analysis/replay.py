"""A simulation of the experiment as it was measured, with all its samples and treatments."""

import anndata as ad
import numpy as np

from burstflow.analysis.simulation import simulate_experiment
from burstflow.io.course import TimeCourse
from burstflow.model.system import System
from burstflow.progress import Progress, silent


def replay_experiment(
    system: System,
    course: TimeCourse,
    n_cells: int,
    rng: np.random.Generator,
    progress: Progress = silent,
) -> ad.AnnData:
    """`n_cells` at each of the course's times, in order of time."""
    return simulate_experiment(
        system, system.protocol, course.clock.times, n_cells, rng, progress=progress
    )
