"""Whether simulated cells lie far outside everything that was measured."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int

from burstflow.io.course import TimeCourse

_MOST_REAL_CELLS = 3000
_MOST_JUDGED_CELLS = 1000
# A gene that hardly varies in the data is not measured on a finer scale than this.
_SMALLEST_SCALE = 0.25
_USUAL_SHARE = 0.95
# Real cells give 5% by construction.
EXTRAPOLATED_SHARE = 0.25


@dataclass(frozen=True)
class Measured:
    """Real cells of all times, as log counts in units of each gene's spread."""

    cells: Float[np.ndarray, "cells genes"]
    scale: Float[np.ndarray, " genes"]

    def share_outside(
        self, counts: Int[np.ndarray, "times cells genes"], targeted: Bool[np.ndarray, " genes"]
    ) -> Float[np.ndarray, " times"]:
        """The cells that are further from any real cell than 95% of real cells are from another.

        Targeted genes are left out, since they are outside by design.
        """
        real = self.cells * ~targeted
        among_real = _squared_distances(real[:_MOST_JUDGED_CELLS], real)
        np.fill_diagonal(among_real, np.inf)
        usual = np.quantile(among_real.min(axis=1), _USUAL_SHARE) + 1e-3
        judged = (np.log1p(counts[:, :_MOST_JUDGED_CELLS]) / self.scale * ~targeted).astype(
            np.float32
        )
        return np.array(
            [(_squared_distances(cells, real).min(axis=1) > usual).mean() for cells in judged]
        )


def measured_cells(course: TimeCourse, rng: np.random.Generator) -> Measured:
    chosen = rng.permutation(len(course.counts))[:_MOST_REAL_CELLS]
    cells = np.log1p(course.counts[chosen], dtype=np.float32)
    scale = np.maximum(cells.std(axis=0), _SMALLEST_SCALE)
    return Measured(cells / scale, scale)


def _squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.asarray(
        (first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1) - 2 * first @ second.T
    )
