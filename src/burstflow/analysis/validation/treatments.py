"""Leaving out a whole treatment, and correlating its predicted effect with the measured one.

An effect is the change in each gene's mean log1p count from untreated cells of the same time. The
untreated cells are split in two. One half serves the measurement, and the other half the model and
the baselines, so that no prediction shares noise with the measurement.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from burstflow.analysis.perturbation.paired import run_control
from burstflow.data.course import TimeCourse
from burstflow.data.design import TREATMENT_KINDS, treated_protocol
from burstflow.data.limits import FEWEST_CELLS_PER_GROUP
from burstflow.data.raw import RawData
from burstflow.model.system import System
from burstflow.preprocessing.course import make_course
from burstflow.statistics import correlations

CORRELATION = "effect correlation"
EFFECT_PREDICTORS = ("model", "other_treatments", "co_expression")

_SIMULATED_CELLS = 512
_FEWEST_COMPARED_GENES = 3
# An effect is clear when its variance over the genes is this many times that of its sampling noise,
# and exceeds the noise by this many standard errors.
_CLEAR_RATIO, _STANDARD_ERRORS = 2.0, 4.0

Effect = Float[np.ndarray, " genes"]
CellMask = Bool[np.ndarray, " cells"]


@dataclass(frozen=True)
class TreatmentFold:
    """The data of one refit without a treatment, and the effect that it is to predict."""

    training: TimeCourse
    treatment: int
    shares: Float[np.ndarray, "samples times"]
    """The share of the treated cells that is compared with each sample's untreated cells."""
    samples: tuple[str, ...]
    times: Float[np.ndarray, " times"]
    measured: Effect
    noise: Effect
    """The sampling variance of `measured`."""
    baselines: dict[str, Effect]
    seed: int


@dataclass(frozen=True)
class _Matching:
    """The untreated cells that each treated cell is compared with."""

    treatment: Int[np.ndarray, " cells"]
    snapshot: Int[np.ndarray, " cells"]
    """An index into samples by times: an untreated cell's own, and for a treated cell that of its
    controls. It is -1 for a cell that is not compared."""
    measuring: CellMask
    """The half of each snapshot's untreated cells that serves the measurement."""

    def treated(self, treatment: int) -> CellMask:
        return np.asarray((self.treatment == treatment) & (self.snapshot >= 0))

    @property
    def treatments(self) -> list[int]:
        """The treatments that have untreated cells to be compared with."""
        return list(np.unique(self.treatment[(self.treatment > 0) & (self.snapshot >= 0)]).tolist())

    def effect(self, logs: np.ndarray, treatment: int, controls: CellMask) -> tuple[Effect, Effect]:
        """Average the effect over snapshots, by their treated cells. Also give its variance."""
        treated, (mean, variance) = self.treated(treatment), np.zeros((2, logs.shape[1]))
        for snapshot in np.unique(self.snapshot[treated]):
            one, other = (logs[side & (self.snapshot == snapshot)] for side in (treated, controls))
            share = len(one) / treated.sum()
            mean += share * (one.mean(axis=0, dtype=float) - other.mean(axis=0, dtype=float))
            variance += share**2 * sum(x.var(axis=0, ddof=1) / len(x) for x in (one, other))
        return mean, variance


def treatment_folds(
    raw: RawData, genes: tuple[str, ...], most: int, seed: int
) -> list[Callable[[], TreatmentFold]]:
    """Give a maker of the fold of each testable treatment, or of the `most` with clearest effects.

    `genes` are those that a fit of all the cells would model.
    """
    if not raw.cells.treatment.any():
        return []
    matching, course = _match(raw, np.random.default_rng(seed)), make_course(raw, genes)[0]
    logs, clarity = _log_counts(course), {}
    for treatment in matching.treatments:
        if (others := course.design.treatments[treatment] == 0).sum() >= _FEWEST_COMPARED_GENES:
            effect, noise = matching.effect(logs, treatment, matching.measuring)
            clarity[treatment] = _reliability(effect[others], noise[others])
    chosen = sorted(clarity, key=clarity.__getitem__, reverse=True)[:most]
    return [partial(_make_fold, raw, matching, treatment, seed) for treatment in sorted(chosen)]


def score_treatment(fold: TreatmentFold, system: System) -> pd.DataFrame:
    """Make one row, with each prediction's correlation over the genes that were not treated."""
    predictions = {"model": _simulated_effect(fold, system), **fold.baselines}
    others = fold.training.design.treatments[fold.treatment] == 0
    effects = np.column_stack([fold.measured, *predictions.values()])[others]
    reliability = _reliability(fold.measured[others], fold.noise[others])
    ratio = max(_CLEAR_RATIO, 1 + _STANDARD_ERRORS * np.sqrt(2 / (others.sum() - 1)))
    row = {
        "held_out": "treatment",
        "measure": CORRELATION,
        "left_out": fold.training.treatment_name(fold.treatment),
        **dict.fromkeys(EFFECT_PREDICTORS, np.nan),
        **dict(zip(predictions, correlations(effects)[0, 1:], strict=True)),
        "reliability": reliability,
        "clear": reliability > 1 - 1 / ratio,
    }
    return pd.DataFrame([row])


def _match(raw: RawData, rng: np.random.Generator) -> _Matching:
    """Match treated cells with the untreated ones of their sample and time.

    Where their sample has too few, the sample with the same stimuli that has the most stands in.
    """
    cells, time, untreated = raw.cells, raw.time_index, raw.cells.treatment == 0
    sizes = np.zeros((len(raw.samples), len(raw.clock.times)), int)
    np.add.at(sizes, (cells.sample[untreated], time[untreated]), 1)
    sizes[sizes < 2 * FEWEST_CELLS_PER_GROUP] = 0
    if raw.ko_start is None:
        sizes[:, 0] = 0  # The treatments have had no time to act.
    levels = raw.schedule.on(raw.clock).levels
    offered = (levels[:, None] == levels).all(axis=(2, 3))[..., None] * sizes
    control = np.where(sizes > 0, np.arange(len(sizes))[:, None], offered.argmax(axis=1))
    sample = np.where(untreated, cells.sample, control[cells.sample, time])
    matched = np.where(untreated, sizes[sample, time] > 0, offered.any(axis=1)[cells.sample, time])
    snapshot = np.where(matched, sample * sizes.shape[1] + time, -1)

    controls = np.flatnonzero(untreated & matched)
    shuffled = controls[np.lexsort((rng.random(len(controls)), snapshot[controls]))]
    return _Matching(cells.treatment, snapshot, np.isin(np.arange(len(cells)), shuffled[::2]))


def _make_fold(raw: RawData, matching: _Matching, treatment: int, seed: int) -> TreatmentFold:
    snapshots = matching.snapshot[matching.treated(treatment)]
    measuring = matching.measuring & np.isin(matching.snapshot, snapshots)
    seen = ~measuring & (matching.treatment != treatment)
    training = make_course(raw.take(seen))[0]
    logs = _log_counts(make_course(raw, training.genes)[0])
    measured, noise = matching.effect(logs, treatment, measuring)

    kinds = training.design.treatments
    baselines = {"co_expression": _co_expression(logs[seen], kinds[treatment])}
    if others := [other for other in matching.treatments if other != treatment]:
        controls, responds = seen & (matching.treatment == 0), kinds[others] == 0
        effects = np.array([matching.effect(logs, other, controls)[0] for other in others])
        # A treated gene's own change is not a response, and stays out of the mean.
        total, count = (effects * responds).sum(axis=0), responds.sum(axis=0)
        baselines["other_treatments"] = total / np.maximum(count, 1)

    samples, times = raw.samples, raw.clock.times
    sizes = np.bincount(snapshots, minlength=len(samples) * len(times)).reshape(len(samples), -1)
    shares = sizes / len(snapshots)
    return TreatmentFold(
        training, treatment, shares, samples, times, measured, noise, baselines, seed
    )


def _log_counts(course: TimeCourse) -> Float[np.ndarray, "cells genes"]:
    return np.log1p(course.counts / course.cells.depth[:, None], dtype=np.float32)


def _co_expression(logs: np.ndarray, kinds: Int[np.ndarray, " genes"]) -> Effect:
    """Give each gene's covariance with the treated genes, negated for a knock-out."""
    direction = np.where(kinds == TREATMENT_KINDS.index("oe"), 1.0, -1.0) * (kinds != 0)
    centred = logs - logs.mean(axis=0, dtype=float)
    return np.asarray((centred @ direction) @ centred / len(logs))


def _simulated_effect(fold: TreatmentFold, system: System) -> Effect:
    names, effect = [sample.name for sample in system.samples], np.zeros(len(system.genes))
    for name, shares in zip(fold.samples, fold.shares, strict=True):
        if not shares.any():
            continue
        own, hours = (
            system.for_sample(names.index(name)),
            system.clock.hours(fold.times[shares > 0]),
        )
        control = run_control(own, own.protocol, hours, _SIMULATED_CELLS, fold.seed)
        treatment = fold.training.design.treatments[fold.treatment]
        _, treated = control.run_under(treated_protocol(own.protocol, treatment))
        change = treated.mean_log_counts() - control.sequenced.mean_log_counts()
        effect += shares[shares > 0] @ change.mean(axis=1)
    return effect


def _reliability(effect: Effect, noise: Effect) -> float:
    """Give the share of an effect's variance over the genes that is not sampling noise."""
    variance = effect.var(ddof=1)
    return float(1 - noise.mean() / variance) if variance > noise.mean() else 0.0
