"""All that was read, checked, before anything is learnt from the counts."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Bool, Float, Int

from burstflow.io.counts import Matrix
from burstflow.model.system import Clock


@dataclass(frozen=True)
class Study:
    """Cells are in a canonical order, time by time, whatever their order in the file."""

    matrix: Matrix
    """Every cell and gene of the file, in its order."""
    genes: np.ndarray
    mrna_decay: Float[np.ndarray, " genes"]
    protein_decay: Float[np.ndarray, " genes"]

    rows: Int[np.ndarray, " cells"]
    """Each cell's row of `matrix`."""
    cell_names: np.ndarray
    time_index: Int[np.ndarray, " cells"]
    sample_index: Int[np.ndarray, " cells"]
    treatment_index: Int[np.ndarray, " cells"]
    depth: Float[np.ndarray, " cells"]
    cell_types: np.ndarray | None

    clock: Clock
    notes: tuple[str, ...]

    def take(self, cells: Bool[np.ndarray, " cells"]) -> "Study":
        """Empty times leave the clock, but samples and treatments keep their places."""
        times, time_index = np.unique(self.time_index[cells], return_inverse=True)
        return replace(
            self,
            rows=self.rows[cells],
            cell_names=self.cell_names[cells],
            time_index=time_index,
            sample_index=self.sample_index[cells],
            treatment_index=self.treatment_index[cells],
            depth=self.depth[cells],
            cell_types=None if self.cell_types is None else self.cell_types[cells],
            clock=Clock(self.clock.times[times], self.clock.unit),
        )
