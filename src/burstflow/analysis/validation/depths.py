"""Bringing every time to one depth, so that a deeper library is not taken for a change."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float

from burstflow.arrays import nearest_place
from burstflow.io.course import TimeCourse
from burstflow.model.system import Sample, System


@dataclass(frozen=True)
class Thinning:
    """The share of molecules to keep, for each library to be as shallow as the shallowest."""

    samples: tuple[str, ...]
    times: Float[np.ndarray, " times"]
    kept: Float[np.ndarray, "samples times"]

    def of_cells(self, course: TimeCourse) -> Float[np.ndarray, " cells"]:
        place = nearest_place(course.clock.times, self.times)
        row = np.array(list(map(self.samples.index, course.design.samples)))
        return np.asarray(self.kept[row[course.design.sample_index], place[course.time_index]])

    def thin(self, course: TimeCourse, rng: np.random.Generator) -> TimeCourse:
        kept = self.of_cells(course)
        counts = rng.binomial(course.counts, kept[:, None])
        return replace(course, counts=counts, depth=course.depth * kept)

    def thin_system(self, system: System, training: TimeCourse) -> System:
        """The same model, sequenced as deeply as the thinned cells are."""
        wanted = (training.depth * self.of_cells(training)).mean()

        def thinned(samples: tuple[Sample, ...]) -> tuple[Sample, ...]:
            return tuple(
                replace(one, depths=one.depths * wanted / one.depths.mean(axis=1, keepdims=True))
                for one in samples
            )

        return replace(system, samples=thinned(system.samples), treated=thinned(system.treated))


def even_thinning(course: TimeCourse) -> Thinning:
    design = course.design
    total, cells = np.zeros((2, len(design.samples), len(course.clock.times)))
    np.add.at(total, (design.sample_index, course.time_index), course.depth)
    np.add.at(cells, (design.sample_index, course.time_index), 1)
    mean = np.divide(total, cells, out=np.full(total.shape, np.inf), where=cells > 0)
    return Thinning(design.samples, course.clock.times, mean.min() / mean)
