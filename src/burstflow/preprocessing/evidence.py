"""The grounds on which a gene may join the network."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import sparse, stats

from burstflow.preprocessing.contrasts import Contrast, contrast

_FALSE_DISCOVERIES = 0.01
# A gene whose groups explain less of its variance than this tells nearly nothing of any one cell.
_SMALLEST_SHARE = 0.01


@dataclass(frozen=True)
class Ground:
    """One way for genes to matter, such as changing with time."""

    contrast: Contrast
    reasons: tuple[str, ...]
    """For a gene that is highest in each of the groups."""

    @property
    def clear(self) -> Bool[np.ndarray, " genes"]:
        sure = stats.false_discovery_control(self.contrast.p_value) <= _FALSE_DISCOVERIES
        return np.asarray(sure & (self.contrast.share >= _SMALLEST_SHARE))


def gather_grounds(
    counts: sparse.csr_array,
    time_index: Int[np.ndarray, " cells"],
    depth: Float[np.ndarray, " cells"],
    cell_types: np.ndarray | None,
    samples: Int[np.ndarray, " cells"],
    treatments: Int[np.ndarray, " cells"],
) -> list[Ground]:
    """Time first. Cells are compared within a sample, so that batches have no say."""
    over_time = _over_time(counts, depth, time_index, samples, treatments)
    grounds = [Ground(over_time, ("changes with time",) * (time_index.max() + 1))]
    if cell_types is not None:
        types, type_index = np.unique(cell_types, return_inverse=True)
        reasons = tuple(f"marks {name}" for name in types)
        grounds.append(Ground(contrast(counts, depth, type_index, samples), reasons))
    if treatments.any():
        treated = contrast(counts, depth, treatments, crossed(samples, time_index))
        grounds.append(Ground(treated, ("responds to a treatment",) * (treatments.max() + 1)))
    return grounds


def _over_time(
    counts: sparse.csr_array,
    depth: np.ndarray,
    time_index: np.ndarray,
    samples: np.ndarray,
    treatments: np.ndarray,
) -> Contrast:
    followed = contrast(counts, depth, time_index, crossed(samples, treatments))
    if followed.freedom:
        return followed
    # No sample was measured twice, so times must differ by more than the samples of one time do.
    pooled = contrast(counts, depth, time_index, np.zeros_like(samples))
    replicates = contrast(counts, depth, samples, time_index)
    batch = np.maximum(replicates.deviance / max(replicates.freedom, 1), 1)
    return replace(pooled, deviance=pooled.deviance / batch)


def crossed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.unique(np.column_stack([first, second]), axis=0, return_inverse=True)[1]
