"""Dividing a study into what a refit may see, and what it is judged by."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from jaxtyping import Bool

from burstflow.io.course import TimeCourse
from burstflow.io.reading import make_course
from burstflow.io.study import Study

_ONE_CELL_IN = 4
MOST_HELD_OUT_TIMES = 8
Kind = Literal["cells", "time"]


@dataclass(frozen=True)
class Fold:
    """All that one refit and its scoring need. Each course has the genes chosen from `training`."""

    kind: Kind
    training: TimeCourse
    """What `fit` would make of the cells that are not held out."""
    seen: TimeCourse
    """The same cells, without any that were copied to start the course earlier."""
    held_out: TimeCourse
    seed: int


def make_folds(study: Study, seed: int) -> Iterator[Fold]:
    """One that holds out some cells of every time, and one for each of the inner times."""
    yield make_fold(study, "cells", _some_cells(study, np.random.default_rng(seed)), seed)
    for time in times_to_hold_out(study):
        yield make_fold(study, "time", study.time_index == time, seed)


def make_fold(study: Study, kind: Kind, held: Bool[np.ndarray, " cells"], seed: int) -> Fold:
    rest = study.take(~held)
    training = make_course(rest)[0]
    seen, held_out = (make_course(part, training.genes)[0] for part in (rest, study.take(held)))
    # Whether a knock-out keeps its mRNA is learnt from counts, so the held-out ones have no say.
    design = replace(held_out.design, treatments=training.design.treatments)
    return Fold(kind, training, seen, replace(held_out, design=design), seed)


def times_to_hold_out(study: Study) -> list[int]:
    """Not one that has all the untreated cells, since the course may have to start from them."""
    untreated = set(study.time_index[study.treatment_index == 0].tolist())
    return [time for time in held_out_times(len(study.clock.times)).tolist() if untreated != {time}]


def held_out_times(n_times: int) -> np.ndarray:
    """Every inner time or, in a long course, a few that are evenly spread."""
    n_held = min(n_times - 2, MOST_HELD_OUT_TIMES)
    return np.linspace(1, n_times - 2, n_held).round().astype(int)


def _some_cells(study: Study, rng: np.random.Generator) -> Bool[np.ndarray, " cells"]:
    """The same share of each time, sample and treatment."""
    groups = study.treatment_index, study.sample_index, study.time_index
    shuffled = np.lexsort((rng.random(len(study.time_index)), *groups))
    return np.isin(np.arange(len(shuffled)), shuffled[1::_ONE_CELL_IN])
