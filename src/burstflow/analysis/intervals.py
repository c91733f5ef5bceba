"""Intervals for what the ensemble says: of its weights, and of the effects that it predicts."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from jaxtyping import Float, Int
from scipy import stats

COVERAGE = 0.9
# A smaller change of share, or of mean log1p count, is not worth an experiment.
SMALLEST_EFFECT = 0.05
# The ensemble alone is too sure of an effect: its members share their starts, and their priors
# shrink it. So their spread is widened, and a share of the effect is added to the error. Both
# figures were set on simulated networks, for the intervals to hold the true knock-out effects.
_WIDENING = 1.5
_SHRINKAGE = 0.2


@dataclass(frozen=True)
class Estimate:
    mean: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


def margin_multiple(n_members: int) -> float:
    """Standard deviations to each side. A dozen members are too few for their own quantiles."""
    return float(stats.t.ppf((1 + COVERAGE) / 2, n_members - 1 or np.inf))


def clear_effects(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """The rows whose effect is not small, and whose interval leaves out zero."""
    return table[(table["lower"] * table["upper"] > 0) & (table[column].abs() > SMALLEST_EFFECT)]


def estimate_mean(
    values: Float[np.ndarray, "cells ..."], member: Int[np.ndarray, " cells"]
) -> Estimate:
    """The mean over cells, with an interval for the ensemble's spread and for sampling noise."""
    groups = [values[member == index] for index in np.unique(member)]
    mean, variance = values.mean(axis=0), values.var(axis=0) / len(values)
    if len(groups) > 1:
        # Members' means differ by their own few cells too, and that part is counted already.
        noise = np.mean([group.var(axis=0) / max(len(group) - 1, 1) for group in groups], axis=0)
        between = np.var([group.mean(axis=0) for group in groups], axis=0, ddof=1)
        variance += _WIDENING**2 * np.maximum(between - noise, 0) + (_SHRINKAGE * mean) ** 2
    margin = margin_multiple(len(groups)) * np.sqrt(variance)
    return Estimate(mean, mean - margin, mean + margin)
