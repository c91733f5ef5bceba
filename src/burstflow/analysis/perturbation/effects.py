"""The size of a perturbation's effect, and its interval."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int
from scipy.special import stdtrit

from burstflow.analysis.cells.cell_types import CellTypeClassifier
from burstflow.analysis.perturbation.sequencing import SequencedCells
from burstflow.errors import InputError
from burstflow.names import locate

COVERAGE = 0.9
# A smaller change in a share, or in a mean log1p count, is not worth an experiment.
SMALLEST_EFFECT = 0.05
# The ensemble understates the error, since its members share their starts and their priors. This
# factor was set on the true knock-out effects of simulated networks.
WIDENING = 2.0
Changes = Float[np.ndarray, "*conditions cells features"]


@dataclass(frozen=True)
class Estimate:
    """A mean with its 90% interval."""

    mean: np.ndarray
    lower: np.ndarray
    upper: np.ndarray

    def __getitem__(self, index: Any) -> Estimate:
        return Estimate(self.mean[index], self.lower[index], self.upper[index])

    @property
    def is_clear(self) -> np.ndarray:
        """Whether the effect is not small, and its interval excludes zero."""
        return (self.lower * self.upper > 0) & (abs(self.mean) > SMALLEST_EFFECT)

    def within(self, lowest: np.ndarray | float, highest: np.ndarray | float) -> Estimate:
        """Cut the estimate to what is possible."""
        parts = self.mean, self.lower, self.upper
        return Estimate(*(np.clip(part, lowest, highest) for part in parts))


def margin_multiple(n_members: int) -> float:
    """The half-width of an interval in standard deviations, from Student's t distribution.

    A dozen members are too few for empirical quantiles.
    """
    return float(stdtrit(n_members - 1 or np.inf, (1 + COVERAGE) / 2))


def clear_effects(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """Keep the rows whose effect is not small, and whose interval excludes zero."""
    return table[
        Estimate(*(table[name].to_numpy() for name in (column, "lower", "upper"))).is_clear
    ]


def estimate_mean(
    values: Float[np.ndarray, "cells ..."], member: Int[np.ndarray, " cells"]
) -> Estimate:
    """Estimate the mean over cells, with an interval.

    `variance = var(cells) / n + 2^2 var(members)`. A model with one member has
    only the first term. The members' means also differ by their sampling noise. That is left in,
    since taking it out would by chance leave nothing when each member has few cells.
    """
    means = np.array([values[member == index].mean(axis=0) for index in np.unique(member)])
    return with_interval(values.mean(axis=0), values.var(axis=0) / len(values), means)


def with_interval(
    mean: np.ndarray, sampling_variance: np.ndarray, means: Float[np.ndarray, "members ..."]
) -> Estimate:
    between = means.var(axis=0, ddof=1) if len(means) > 1 else 0
    margin = margin_multiple(len(means)) * np.sqrt(sampling_variance + WIDENING**2 * between)
    return Estimate(mean, mean - margin, mean + margin)


@dataclass(frozen=True)
class EffectMeasure:
    """What a screen ranks by: a cell type's share, some genes' level, or the shift in all genes."""

    classifier: CellTypeClassifier
    target: int | None
    """The index of a cell type."""
    signature: tuple[int, ...] = ()
    """Without a cell type, the genes whose log1p counts are averaged. With none, each is kept."""

    @property
    def is_single(self) -> bool:
        """Whether it reads one number from each cell."""
        return self.target is not None or bool(self.signature)

    def read(self, cells: SequencedCells, depth_scale: np.ndarray | float = 1.0) -> Changes:
        """Genes are read at this multiple of the depth. Cell types need the classifier's own."""
        if self.target is not None:
            return self.classifier.memberships(cells.counts)[..., [self.target]]
        if self.signature:
            return cells[..., self.signature].mean_log_counts(depth_scale).mean(-1, keepdims=True)
        return cells.mean_log_counts(depth_scale)

    def without(self, changes: Changes, targeted: Bool[np.ndarray, "*conditions genes"]) -> Changes:
        """Set aside the targeted genes, whose own change is not a response."""
        return changes if self.is_single else changes * ~targeted[..., None, :]

    def effect(self, changes: Changes) -> Float[np.ndarray, "*conditions cells"]:
        """Give a value for each cell, whose mean is the target's change or the shift's length."""
        return changes[..., 0] if self.is_single else _along_mean(changes)

    def possible(self, baseline: Changes, highest_log_count: float) -> tuple[float, float]:
        """Give the range that an effect can have, from what was read in the control."""
        if not self.is_single:
            return 0.0, highest_log_count * baseline.shape[-1] ** 0.5
        level = float(baseline.mean())
        return -level, (max(highest_log_count, level) if self.signature else 1) - level


def measure_of(
    target: str | Iterable[str] | None, classifier: CellTypeClassifier, genes: Sequence[str]
) -> EffectMeasure:
    """Read a cell type, or else one gene or a signature of several, from the network's genes."""
    if target is None:
        return EffectMeasure(classifier, None)
    if isinstance(target, str) and target not in genes:
        locate(target, [*classifier.types, *genes], "cell type or gene of the network")
    if isinstance(target, str) and target in classifier.types:
        return EffectMeasure(classifier, classifier.types.index(target))
    if not (names := [target] if isinstance(target, str) else list(target)):
        raise InputError("The target lists no gene. Name a cell type, a gene, or several genes.")
    signature = {locate(name, genes, "gene of the network") for name in names}
    return EffectMeasure(classifier, None, tuple(sorted(signature)))


def synergy(
    both: Changes, first: Changes, second: Changes
) -> Float[np.ndarray, "*conditions cells"]:
    """Give a value for each cell, whose mean is `|ab| - max(|a|, |b|, |a + b|)`.

    Here a, b and ab are the mean changes under each gene and under both. `|ab - a - b|` would also
    reward two genes of one chain, where the second adds nothing, and a gene that undoes the other.
    """
    parts = _along_mean(np.stack([first, second, first + second]))
    largest = parts.mean(axis=-1, keepdims=True).argmax(axis=0)
    return np.asarray(_along_mean(both) - np.take_along_axis(parts, largest[None], axis=0)[0])


def _along_mean(changes: Changes) -> Float[np.ndarray, "*conditions cells"]:
    """Project each cell's change on the mean change, so that the projections average its length.

    Each half of the cells is projected on the other half's mean. Projected on its own mean, pure
    noise would have a positive length.
    """
    first, second = np.array_split(changes, 2, axis=-2)

    def project(cells: Changes, other_half: Changes) -> np.ndarray:
        mean = other_half.mean(axis=-2, keepdims=True)
        return (cells * mean).sum(axis=-1) / np.maximum(np.linalg.norm(mean, axis=-1), 1e-12)

    return np.concatenate([project(first, second), project(second, first)], axis=-1)
