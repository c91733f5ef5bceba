"""The verdicts on a validation and on a whole fit, each with its grounds."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from burstflow.analysis.validation.clones import FATE_ERROR
from burstflow.analysis.validation.distances import ENERGY, explained_change
from burstflow.analysis.validation.quality import FitQuality
from burstflow.analysis.validation.scoring import OTHER_SAMPLES, PREDICTORS
from burstflow.analysis.validation.treatments import CORRELATION, EFFECT_PREDICTORS
from burstflow.inference.record import Fit
from burstflow.names import counted, listing

Verdict = Literal["good", "untested", "mixed", "bad"]

COARSE_STEPS = "The rates are fast for this course, so calibration's steps were coarse."

# The times must differ by this many standard errors for there to be anything to predict.
_STANDARD_ERRORS = 4
# These are shares of the change over time that the model explains. Closer shares than _TIE tie.
_GOOD_HELD_OUT, _BAD_HELD_OUT = 0.7, 0.4
_GOOD_FITTED, _BAD_FITTED = 0.9, 0.6
_TIE = 0.02
# These are mean correlations with the effects of held-out treatments.
_GOOD_CORRELATION, _BAD_CORRELATION = 0.5, 0.1
_FATE_TIE = 0.1
_CORRELATION_TIE = 0.05
# With many cells even a small misfit fails a gene, so only this share of them must be reproduced.
_REPRODUCED_SHARE = 0.8
# A gene changes with time when `distance from the first time > ratio * floor + margin`.
_CHANGING_RATIO = 2.0
_CHANGING_MARGIN = 0.03

_WORST_FIRST: tuple[Verdict, ...] = ("bad", "mixed", "good", "untested")
_EFFECT_BASELINES = {
    "other_treatments": "the mean of the other treatments",
    "co_expression": "co-expression",
}
_VALIDATION_HEADLINES: dict[Verdict, str] = {
    "untested": "There is no verdict: nothing that was held out could test the model.",
    "good": "The verdict is good: the model predicts cells that it did not see.",
    "mixed": "The verdict is mixed: the model predicts in part, so treat its network with caution.",
    "bad": "The verdict is bad: do not rely on this model's network or its predictions.",
}
_FIT_HEADLINES: dict[Verdict, str] = {
    "good": "Yes. It reproduces the data, and predicts held-out cells.",
    "untested": "It reproduces the data, but is untested on held-out cells.",
    "mixed": "In part. Treat its edges and predictions with care.",
    "bad": "No. Do not rely on its edges or predictions.",
}


@dataclass(frozen=True)
class Judgement:
    """A verdict, with the sentences that state and support it."""

    verdict: Verdict
    headline: str
    grounds: list[str]
    remedies: tuple[str, ...] = ()
    """What to do before any experiment."""


def judge_validation(table: pd.DataFrame) -> Judgement:
    """Judge the method by each kind of thing that was held out, and take the worst verdict."""
    energy, by_sample = table["measure"] == ENERGY, table["held_out"] == "sample"
    tests = {
        _by_held_out_cells: table[energy & ~by_sample],
        _by_held_out_samples: table[energy & by_sample],
        _by_held_out_treatments: table[table["measure"] == CORRELATION],
        _by_held_out_clones: table[table["measure"] == FATE_ERROR],
    }
    results = [judge(rows) for judge, rows in tests.items() if len(rows)]
    verdict = min((verdict for verdict, _ in results), key=_WORST_FIRST.index)
    grounds = [ground for _, own in results for ground in own]
    return Judgement(verdict, _VALIDATION_HEADLINES[verdict], grounds)


def judge_fit(fit: Fit, quality: FitQuality, validation: Judgement | None) -> Judgement:
    """Take the worse of the verdicts on fitted and held-out cells. Good needs a validation."""
    verdict, grounds = _by_fitted_cells(quality)
    remedies = []
    if verdict == "bad":
        remedies.append("Check the times, their unit and the choice of genes, and fit again.")
    elif validation is None:
        remedies.append("Validate the fit, and write this report again.")
    if validation is not None:
        grounds.insert(0, f"Validation: {validation.headline}")
        if verdict == "untested" or validation.verdict == "bad":
            verdict = validation.verdict
    if (calibration := fit.calibration) is None:
        grounds.append("It is not calibrated: there are no error bars, and no edge is confident.")
        remedies.append("Fit again without `--no-calibrate`, to learn which edges are confident.")
    else:
        if calibration.diverged:
            grounds.append(
                f"Calibration runs that diverged, and were dropped: {calibration.diverged}."
            )
        if not calibration.steps_suffice:
            grounds.append(COARSE_STEPS)
    if not fit.convergence.converged:
        grounds.append(f"The loop did not converge: {fit.convergence.reason}.")
    return Judgement(verdict, _FIT_HEADLINES[verdict], grounds, tuple(remedies))


def _by_fitted_cells(quality: FitQuality) -> tuple[Verdict, list[str]]:
    genes, energy = quality.genes, quality.distances.loc[ENERGY]
    changing = genes["unchanging"] > _CHANGING_RATIO * genes["floor"] + _CHANGING_MARGIN
    if energy["unchanging"] <= energy["floor"] or not changing.any():
        return "bad", [
            "No gene clearly changes with time, so the data cannot show what drives what."
        ]
    explained = explained_change(energy).clip(0, 1)["model"]
    reproduced, failed = genes["reproduced"], quality.failed_genes
    grounds = [
        f"A simulation from the first time explains {explained:.0%} of the change over time.",
        f"{reproduced.sum()} of {len(genes)} genes are reproduced"
        + (f"; not {listing(failed)}." if failed else "."),
    ]
    if explained < _BAD_FITTED:
        return "bad", grounds
    well = explained >= _GOOD_FITTED and reproduced.mean() >= _REPRODUCED_SHARE
    return "untested" if well else "mixed", grounds


def _by_held_out_cells(energy: pd.DataFrame) -> tuple[Verdict, list[str]]:
    if not _changes_with_time(energy):
        return "bad", [
            "The cells of one time are no more alike than those of all times, so there is no "
            "course to learn from. Check the time labels and the genes."
        ]
    tests = {
        "cells": energy.query("held_out == 'cells'"),
        "times": energy.query("held_out == 'time'"),
    }
    shares = {kind: _explained(rows) for kind, rows in tests.items() if _changes_with_time(rows)}
    shares = shares or {"cells and times": _explained(energy)}
    grounds = [_describe(kind, explained) for kind, explained in shares.items()]
    doubts = []
    if "times" not in shares:
        grounds.append("No inner time could show whether it predicts a time it has not seen.")
    elif shares["times"]["model"] < shares["times"]["nearest_time"] - _TIE:
        doubts.append("It predicts an unseen time less well than the nearest measured time.")
    weakest = min(explained["model"] for explained in shares.values())
    doubts += _shortfalls(_explained(energy), weakest)
    return _graded(weakest < _BAD_HELD_OUT, grounds, doubts)


def _by_held_out_samples(energy: pd.DataFrame) -> tuple[Verdict, list[str]]:
    """A new sample's batch effects cannot be predicted, so they alone do not make a model bad."""
    if not _changes_with_time(energy):
        return "untested", ["The held-out samples are too like the pooled cells to test the model."]
    explained = _explained(energy)
    grounds, doubts = [_describe("samples", explained)], _shortfalls(explained, explained["model"])
    is_bad = explained["model"] < _BAD_HELD_OUT
    if len(shared := energy.dropna(subset=OTHER_SAMPLES)) and _changes_with_time(shared):
        share = explained_change(shared[[*PREDICTORS, OTHER_SAMPLES]].mean())
        model, others = share[["model", OTHER_SAMPLES]].clip(0, 1)
        grounds.append(
            f"Where other samples have cells of the same time, those explain {others:.0%} and the "
            f"model {model:.0%}."
        )
        is_bad = is_bad and share["model"] < share[OTHER_SAMPLES] - _TIE
    return _graded(is_bad, grounds, doubts)


def _by_held_out_treatments(rows: pd.DataFrame) -> tuple[Verdict, list[str]]:
    is_clear = rows["clear"].astype(bool)
    unclear = f"Too weak an effect on other genes to count: {listing(rows['left_out'][~is_clear])}."
    if not is_clear.any():
        return "untested", [unclear]
    mean = rows.loc[is_clear, list(EFFECT_PREDICTORS)].mean().dropna()
    baselines = {text: mean[name] for name, text in _EFFECT_BASELINES.items() if name in mean}
    beside = "; ".join(f"{text}, {value:z.2f}" for text, value in baselines.items())
    grounds = [
        f"On {counted(is_clear.sum(), 'held-out treatment')}, its predicted effects correlate "
        f"with the measured ones at {mean['model']:z.2f} ({beside}).",
        *([] if is_clear.all() else [unclear]),
    ]
    doubts = [
        f"It predicts an unseen treatment less well than {text}."
        for text, value in baselines.items()
        if mean["model"] < value - _CORRELATION_TIE
    ]
    if mean["model"] < _GOOD_CORRELATION:
        doubts.append(f"A good model reaches a correlation of {_GOOD_CORRELATION}.")
    return _graded(mean["model"] < _BAD_CORRELATION, grounds, doubts)


def _by_held_out_clones(rows: pd.DataFrame) -> tuple[Verdict, list[str]]:
    model, transport, shares = rows[["model", "transport", "unchanging"]].mean()
    grounds = [
        f"On held-out clones, the error of its fates is {model:.3f} (plain transport, "
        f"{transport:.3f}; the last time's shares for every cell, {shares:.3f})."
    ]
    doubts = [
        f"It predicts fates less well than {text}."
        for text, error in {"plain transport": transport, "those shares": shares}.items()
        if model > (1 + _FATE_TIE) * error
    ]
    return _graded(len(doubts) == 2, grounds, doubts)


def _shortfalls(overall: pd.Series, weakest: float) -> list[str]:
    doubts = []
    if overall["model"] < overall["no_edges"] + _TIE:
        doubts.append("It does no better than without gene-to-gene edges, so they are untested.")
    if weakest < _GOOD_HELD_OUT:
        doubts.append(f"A good model explains at least {_GOOD_HELD_OUT:.0%} in each test.")
    return doubts


def _graded(is_bad: bool, grounds: list[str], doubts: list[str]) -> tuple[Verdict, list[str]]:
    if is_bad:
        return "bad", grounds + doubts
    return "mixed" if doubts else "good", grounds + doubts


def _changes_with_time(rows: pd.DataFrame) -> bool:
    signal = (rows["unchanging"] - rows["floor"]).sum()
    return bool(signal > _STANDARD_ERRORS * np.linalg.norm(rows["noise"]) + 1e-9)


def _explained(rows: pd.DataFrame) -> pd.Series:
    return explained_change(rows[list(PREDICTORS)].mean())


def _describe(kind: str, explained: pd.Series) -> str:
    baselines = {"no_edges": "without gene-to-gene edges"}
    if kind == "times":
        baselines |= {"nearest_time": "the nearest measured time", "transport": "optimal transport"}
    share = explained.clip(0, 1)
    beside = "; ".join(f"{text}, {share[name]:.0%}" for name, text in baselines.items())
    return (
        f"On held-out {kind}, it explains {share['model']:.0%} of the change over time ({beside})."
    )
