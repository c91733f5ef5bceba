"""Bringing every library to one depth, so that no score rewards predicting the depth."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float

from burstflow.arrays import nearest_index
from burstflow.data.course import TimeCourse
from burstflow.inference.pipeline import fit_system
from burstflow.inference.settings import WITHOUT_SEARCH, Settings
from burstflow.model.system import Sample, System


@dataclass(frozen=True)
class Thinning:
    """The share of each library's molecules to keep, so that all match the shallowest."""

    samples: tuple[str, ...]
    times: Float[np.ndarray, " times"]
    kept: Float[np.ndarray, "samples times"]

    def of_cells(self, course: TimeCourse) -> Float[np.ndarray, " cells"]:
        place = nearest_index(course.clock.times, self.times)
        row = np.array(list(map(self.samples.index, course.design.samples)))
        return np.asarray(self.kept[row[course.cells.sample], place[course.time_index]])

    def thin(self, course: TimeCourse, rng: np.random.Generator) -> TimeCourse:
        kept = self.of_cells(course)
        counts = rng.binomial(course.counts, kept[:, None])
        return replace(
            course, counts=counts, cells=course.cells.assign(depth=course.cells.depth * kept)
        )

    def thin_system(self, system: System, training: TimeCourse) -> System:
        """Give the model, at every time, the depth that it would find in the thinned cells."""
        wanted = (_whole_depth(training, system) * self.of_cells(training)).mean()

        def thinned(one: Sample) -> Sample:
            hidden = one.effects.hidden_depth
            even = replace(hidden, log_mean=np.zeros_like(hidden.log_mean))
            depths = one.depths * wanted / one.depths.mean(axis=1, keepdims=True)
            return replace(one, depths=depths, effects=replace(one.effects, hidden_depth=even))

        samples, treated = (tuple(map(thinned, part)) for part in (system.samples, system.treated))
        return replace(system, samples=samples, treated=treated)


def even_thinning(course: TimeCourse, system: System | None = None) -> Thinning:
    """Even out the stated depth, and with it any hidden depth that a model has fitted."""
    design, library = course.design, (course.cells.sample, course.time_index)
    total, cells = np.zeros((2, len(design.samples), len(course.clock.times)))
    np.add.at(total, library, _whole_depth(course, system) if system else course.cells.depth)
    np.add.at(cells, library, 1)
    mean = np.divide(total, cells, out=np.full(total.shape, np.inf), where=cells > 0)
    return Thinning(design.samples, course.clock.times, mean.min() / mean)


def fitted_thinning(course: TimeCourse, settings: Settings) -> Thinning:
    """Find the hidden depth by a short fit of all the cells. The paper's method fits none.

    Only the scores use it, so no refit learns anything of the cells that it is tested on.
    """
    if settings.calibration is None:
        return even_thinning(course)
    return even_thinning(course, fit_system(course, replace(settings, calibration=WITHOUT_SEARCH)))


def _whole_depth(course: TimeCourse, system: System) -> Float[np.ndarray, " cells"]:
    """Multiply each cell's stated depth by the hidden depth of its library."""
    log_means = np.array([one.effects.hidden_depth.log_mean.mean(axis=0) for one in system.samples])
    time = nearest_index(course.clock.times, system.clock.times)[course.time_index]
    return np.asarray(course.cells.depth * np.exp(log_means[course.cells.sample, time]))
