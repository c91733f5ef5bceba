"""Choosing what a validation holds out, and splitting the cells for each refit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
from jaxtyping import Bool

from burstflow.analysis.validation.clones import CloneFold, can_hold_out_clones, make_clone_fold
from burstflow.analysis.validation.treatments import TreatmentFold, treatment_folds
from burstflow.arrays import evenly_spread
from burstflow.data.course import TimeCourse
from burstflow.data.raw import RawData
from burstflow.errors import InputError
from burstflow.model.conditions import Protocol
from burstflow.preprocessing.course import make_course

HoldOut = Literal["auto", "times", "treatments", "samples", "clones"]
FoldKind = Literal["cells", "time", "sample"]

MOST_FOLDS_OF_A_KIND = 8
_ONE_CELL_IN = 4
_FEWEST_PAIRED_TIMES = 6

_NO_TREATMENT = (
    "No treatment can be held out. That needs treated cells (--ko-key or --oe-key), 10 or more "
    "untreated cells of the same time and stimuli after the treatment began, and 3 other genes."
)
_NO_SAMPLE = (
    "No sample can be held out. That needs two or more samples (--sample-key), and the rest must "
    "have two times, the untreated cells that the course starts from, and the same stimuli."
)
_NO_CLONE = (
    "No clone can be held out. That needs lineage barcodes (--clone-key), with 10 or more clones "
    "that are seen both at the last time and before it."
)


@dataclass(frozen=True)
class Fold:
    """The data of one refit. All three courses have the genes that were chosen in `training`."""

    kind: FoldKind
    training: TimeCourse
    """What `fit` would make of the cells that are not held out."""
    seen: TimeCourse
    """The same cells, without any that were copied to start the course earlier."""
    held_out: TimeCourse
    unseen_samples: dict[str, Protocol]
    """The stimuli of each sample that has no training cell."""
    seed: int


type AnyFold = Fold | TreatmentFold | CloneFold


def plan_folds(
    raw: RawData, genes: tuple[str, ...], hold_out: HoldOut, seed: int
) -> list[Callable[[], AnyFold]]:
    """Give a maker of each fold, since a fold holds a copy of the counts.

    `genes` are those that a fit of all the cells would model.
    """
    makers: list[Callable[[], AnyFold]] = []
    if hold_out in ("auto", "times"):
        some_cells = _some_cells(raw, np.random.default_rng(seed))
        makers.append(partial(make_fold, raw, "cells", some_cells, seed))
        for times in _times_to_hold_out(raw):
            makers.append(partial(make_fold, raw, "time", np.isin(raw.time_index, times), seed))
    if hold_out in ("auto", "treatments"):
        makers += treatment_folds(raw, genes, MOST_FOLDS_OF_A_KIND, seed)
    if hold_out == "samples":
        for sample in _samples_to_hold_out(raw):
            makers.append(partial(make_fold, raw, "sample", raw.cells.sample == sample, seed))
    if hold_out in ("auto", "clones") and can_hold_out_clones(raw):
        makers.append(partial(make_clone_fold, raw, seed))
    if not makers:
        raise InputError({"samples": _NO_SAMPLE, "clones": _NO_CLONE}.get(hold_out, _NO_TREATMENT))
    return makers


def make_fold(raw: RawData, kind: FoldKind, held: Bool[np.ndarray, " cells"], seed: int) -> Fold:
    rest = raw.take(~held)
    training = make_course(rest)[0]
    seen, held_out = (make_course(part, training.genes)[0] for part in (rest, raw.take(held)))
    # Whether a knock-out keeps its mRNA is learnt from counts, so only training cells decide it.
    design = replace(held_out.design, treatments=training.design.treatments)
    stimuli = raw.schedule.on(training.clock)
    unseen = {
        name: replace(design, stimuli=replace(stimuli, levels=levels[None])).protocol(0)
        for name, levels in zip(raw.samples, stimuli.levels, strict=True)
        if name not in training.design.samples
    }
    return Fold(kind, training, seen, replace(held_out, design=design), unseen, seed)


def held_out_times(n_times: int) -> np.ndarray:
    """Choose every inner time or, in a long course, a few that are evenly spread."""
    inner = np.arange(1, n_times - 1)
    return evenly_spread(inner, min(len(inner), MOST_FOLDS_OF_A_KIND))


def in_pairs(times: list[int]) -> list[list[int]]:
    """Let two distant times share a refit, if there are so many that their neighbours all remain.

    Of an odd number, the middle one is in two pairs, so that every refit has the same shape.
    """
    if len(times) < _FEWEST_PAIRED_TIMES:
        return [[time] for time in times]
    return [list(pair) for pair in zip(times, times[len(times) // 2 :], strict=False)]


def _times_to_hold_out(raw: RawData) -> list[list[int]]:
    """Never leave out all the untreated cells, since the course may start from them."""
    untreated = set(raw.time_index[raw.cells.treatment == 0].tolist())
    times = [time for time in held_out_times(len(raw.clock.times)).tolist() if untreated != {time}]
    pairs = in_pairs(times)
    return [[time] for time in times] if untreated in map(set, pairs) else pairs


def _samples_to_hold_out(raw: RawData) -> list[int]:
    """Choose the largest samples among those that the rest of the data could predict."""
    cells, time = raw.cells, raw.time_index
    later = (time > 0) | (raw.ko_start is not None)
    starting = (cells.treatment == 0) & ((time == 0) | (raw.ko_start is not None))
    stimulated = raw.schedule.on(raw.clock).levels.max(axis=1) > 0

    def is_predictable(sample: int) -> bool:
        held, others = cells.sample == sample, np.delete(stimulated, sample, axis=0)
        has_course = starting[~held].any() and len(np.unique(time[~held])) > 1
        has_stimuli = (others.any(axis=0) | ~stimulated[sample]).all()
        return bool(later[held].any() and has_course and has_stimuli)

    by_size = np.argsort(-np.bincount(cells.sample), kind="stable").tolist()
    return sorted([sample for sample in by_size if is_predictable(sample)][:MOST_FOLDS_OF_A_KIND])


def _some_cells(raw: RawData, rng: np.random.Generator) -> Bool[np.ndarray, " cells"]:
    """Choose the same share of the cells of each time, sample and treatment."""
    groups = raw.cells.treatment, raw.cells.sample, raw.time_index
    shuffled = np.lexsort((rng.random(len(raw.time_index)), *groups))
    return np.isin(np.arange(len(shuffled)), shuffled[1::_ONE_CELL_IN])
