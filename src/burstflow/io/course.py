"""A checked time course: the one form in which data reach the rest of the package."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from burstflow.inference.snapshots import spans_of
from burstflow.io.design import Design
from burstflow.model.system import Clock


@dataclass(frozen=True)
class TimeCourse:
    """Genes and cells are in a canonical order, so their order in the file changes no result."""

    counts: Int[np.ndarray, "cells genes"]
    genes: tuple[str, ...]
    gene_order: Int[np.ndarray, " genes"]
    """Indexing by this puts the genes back in the user's order."""
    mrna_decay: Float[np.ndarray, " genes"]
    protein_decay: Float[np.ndarray, " genes"]
    reasons: tuple[str, ...]
    """Why each gene is in the network."""

    cell_names: np.ndarray
    cell_order: Int[np.ndarray, " cells"]
    """Indexing by this puts the cells back in the user's order."""
    time_index: Int[np.ndarray, " cells"]
    """Each cell's place among the clock's times."""
    depth: Float[np.ndarray, " cells"]
    cell_types: np.ndarray | None

    design: Design
    clock: Clock
    notes: tuple[str, ...]
    """What was read, assumed and left out, in sentences for the user."""

    @property
    def spans(self) -> list[slice]:
        """The cells of each time."""
        return spans_of(np.bincount(self.time_index))
