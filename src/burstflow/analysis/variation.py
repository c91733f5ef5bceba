"""Which genes the data ever see change."""

import numpy as np
from jaxtyping import Bool, Float

from burstflow.io.course import TimeCourse
from burstflow.model.system import System

# A gene's mRNA must vary by this share of its active level, beyond counting noise.
_SMALLEST_VARIATION = 0.15


def varying_genes(
    system: System, course: TimeCourse, depth: Float[np.ndarray, " cells"]
) -> Bool[np.ndarray, " genes"]:
    """The depth should include its hidden part, or that alone would make every gene vary."""
    mean = course.counts.sum(axis=0) / depth.sum(dtype=float)
    counts, depth = course.counts.astype(np.float32), depth[:, None]
    # Each cell's squared deviation, less the part that Poisson counting explains.
    excess = ((counts - mean.astype(np.float32) * depth) ** 2 - counts) / (depth**2).mean()
    at_least = excess.mean(axis=0, dtype=float) - 2 * excess.std(axis=0) / np.sqrt(len(depth))
    active = system.ensemble.parameters.kinetics.peak_count.mean(axis=0)
    # A treatment changes a protein even where the counts stay as they were.
    treated = course.design.treatments.any(axis=0)
    return np.asarray((at_least > (_SMALLEST_VARIATION * active) ** 2) | treated)
