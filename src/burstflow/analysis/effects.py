"""One number for what a perturbation does: to a cell type's share, or to the whole population."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int

from burstflow.analysis.cell_types import Labeller

Changes = Float[np.ndarray, "*conditions cells features"]


@dataclass(frozen=True)
class Gauge:
    labeller: Labeller
    target: int | None
    """A cell type, or None for the log counts of all genes."""

    def read(self, counts: Int[np.ndarray, "*conditions cells genes"]) -> Changes:
        if self.target is None:
            return np.log1p(counts, dtype=np.float32)
        return self.labeller.memberships(counts)[..., [self.target]]

    def without(self, changes: Changes, targeted: Bool[np.ndarray, "*conditions genes"]) -> Changes:
        """A targeted gene's own change is no part of the population's response."""
        return changes if self.target is not None else changes * ~targeted[..., None, :]

    def effect(self, changes: Changes) -> Float[np.ndarray, "*conditions cells"]:
        """Each cell's part in the effect: the signed change of share, or the size of the shift."""
        return changes[..., 0] if self.target is not None else _along_mean(changes)


def synergy(
    both: Changes, first: Changes, second: Changes
) -> Float[np.ndarray, "*conditions cells"]:
    """Each cell's part in how far a pair's effect exceeds that of either gene, and of their sum.

    A plain departure from additivity would also reward two genes of one chain, where the second
    adds nothing, and one gene that undoes the other.
    """
    rivals = _along_mean(np.stack([first, second, first + second]))
    largest = rivals.mean(axis=-1, keepdims=True).argmax(axis=0)
    return np.asarray(_along_mean(both) - np.take_along_axis(rivals, largest[None], axis=0)[0])


def _along_mean(changes: Changes) -> Float[np.ndarray, "*conditions cells"]:
    """Projections on the mean change: their mean is its length, and their spread gives its error.

    Each half of the cells is projected on the other half's mean. On its own, noise would add up
    to an effect.
    """
    first, second = np.array_split(changes, 2, axis=-2)

    def project(cells: Changes, guide: Changes) -> np.ndarray:
        mean = guide.mean(axis=-2, keepdims=True)
        return (cells * mean).sum(axis=-1) / np.maximum(np.linalg.norm(mean, axis=-1), 1e-12)

    return np.concatenate([project(first, second), project(second, first)], axis=-1)
