"""The level of every regulator in every real cell."""

import numpy as np
from jaxtyping import Float

from burstflow.inference.hidden import HiddenState
from burstflow.io.course import TimeCourse


def source_levels(course: TimeCourse, hidden: HiddenState) -> Float[np.ndarray, "sources cells"]:
    """The stimuli, and then the proteins."""
    stimuli = course.design.stimuli
    row = np.searchsorted(stimuli.changes, course.clock.measured_hours)
    stimulus = stimuli.levels[course.design.sample_index, row[course.time_index]]
    return np.concatenate([stimulus.T, hidden.protein], dtype=np.float32)
