"""The table of per-cell columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

# Treatments are numbered below this, so that a group's number is the same in every subset.
_TREATMENT_SLOTS = 2**32


@dataclass(frozen=True)
class CellTable:
    """Named columns with one value for each cell.

    Every column follows the cells when they are subset, split into groups and saved, so a new one
    need only be added where it is read. A column's name is its key in the model file.
    """

    columns: Mapping[str, np.ndarray]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def take(self, cells: np.ndarray) -> CellTable:
        """Keep the cells at these positions, or those of this mask."""
        return CellTable({name: values[cells] for name, values in self.columns.items()})

    def assign(self, **columns: np.ndarray) -> CellTable:
        """Add these columns, or replace them."""
        return CellTable({**self.columns, **columns})

    @property
    def name(self) -> np.ndarray:
        return self.columns["name"]

    @property
    def row(self) -> Int[np.ndarray, " cells"]:
        """Each cell's position in the user's data."""
        return self.columns["row"]

    @property
    def time(self) -> Float[np.ndarray, " cells"]:
        """Each cell's time, in the user's unit."""
        return self.columns["time"]

    @property
    def sample(self) -> Int[np.ndarray, " cells"]:
        """Each cell's index among the samples."""
        return self.columns["sample"]

    @property
    def treatment(self) -> Int[np.ndarray, " cells"]:
        """Each cell's index among the treatments, which is 0 for an untreated cell."""
        return self.columns["treatment"]

    @property
    def depth(self) -> Float[np.ndarray, " cells"]:
        """Each cell's relative sequencing depth. Raw data have it only if the user stated it."""
        return self.columns["depth"]

    @property
    def cell_type(self) -> np.ndarray | None:
        return self.columns.get("cell_type")

    @property
    def growth_rate(self) -> Float[np.ndarray, " cells"] | None:
        """Each cell's net growth rate (divisions less deaths), per hour."""
        return self.columns.get("growth_rate")

    @property
    def clone(self) -> Int[np.ndarray, " cells"] | None:
        """Each cell's index among the lineage barcodes, which is -1 for a cell without one."""
        return self.columns.get("clone")

    @property
    def group(self) -> Int[np.ndarray, " cells"]:
        """A number for each pair of sample and treatment, which sorts by sample first."""
        return self.sample.astype(np.int64) * _TREATMENT_SLOTS + self.treatment

    def to_user_order(self, values: np.ndarray) -> np.ndarray:
        """Reorder the first axis from this table's order to that of the user's data."""
        return values[np.argsort(self.row)]

    def from_user_order(self, values: np.ndarray) -> np.ndarray:
        """Undo `to_user_order`."""
        return values[np.argsort(np.argsort(self.row))]


def concatenate_cells(tables: Sequence[CellTable]) -> CellTable:
    names = tables[0].columns
    return CellTable({name: np.concatenate([t.columns[name] for t in tables]) for name in names})
