"""All that was read, checked, before anything is learnt from the counts."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from jaxtyping import Bool, Int
from scipy import sparse

from burstflow.io.formats.projects import Listed
from burstflow.io.knowledge.priors import KnownEdges
from burstflow.io.knowledge.rates import Decay
from burstflow.io.knowledge.stimuli import Schedule
from burstflow.io.treatments import Treatment
from burstflow.model.system import Clock


@dataclass(frozen=True)
class Study:
    """Cells are in a canonical order, time by time. Genes go by their column of `matrix`."""

    matrix: sparse.csr_array
    """Every cell and gene of the file, in its order."""
    place: str
    genes: np.ndarray
    offered: Int[np.ndarray, " offered"]
    """The genes to choose from: all, or those that the user kept of a wider `.raw`."""
    panel: Int[np.ndarray, " panel"] | None
    """The genes to model whole, or None if they are to be chosen."""
    kept: dict[int, str]
    """The genes that are always modelled, and why."""
    n_genes: int | None
    decay: tuple[Decay, ...]
    """Of mRNA and of protein."""
    prior: KnownEdges | None

    cells: pd.DataFrame
    """As `Cells.table`."""
    time_unit: str
    schedule: Schedule
    treatments: tuple[Treatment, ...]
    ko_kind: str | None
    ko_start: float | None
    """Only if it is before the first time."""
    conditions: tuple[Listed, ...]
    notes: tuple[str, ...]

    @property
    def clock(self) -> Clock:
        return Clock(np.unique(self.cells["time"]), self.time_unit)

    @property
    def time_index(self) -> Int[np.ndarray, " cells"]:
        return np.searchsorted(self.clock.times, self.cells["time"])

    @property
    def sample_index(self) -> Int[np.ndarray, " cells"]:
        return self.cells["sample"].cat.codes.to_numpy(np.int32)

    @property
    def treatment_index(self) -> Int[np.ndarray, " cells"]:
        return self.cells["treatment"].to_numpy(np.int32)

    @property
    def cell_names(self) -> np.ndarray:
        return self.cells["name"].to_numpy(str)

    @property
    def cell_types(self) -> np.ndarray | None:
        return self.cells["type"].to_numpy(str) if "type" in self.cells else None

    def take(self, cells: Bool[np.ndarray, " cells"]) -> "Study":
        """These cells alone. Times that are left without cells leave the clock."""
        return replace(self, cells=self.cells.iloc[cells])
