"""The data as they were read and checked, before anything is estimated from the counts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import sparse

from burstflow.data.cells import CellTable
from burstflow.data.design import RegulatorRule, StartState
from burstflow.data.knowledge import DecayRates, GrowthSignatures, KnownEdges, StimulusSchedule
from burstflow.model.system import Clock

NAMED_BY_USER = "named by the user"
"""The reason for keeping a gene that is in the user's list of genes."""


class Treatment(NamedTuple):
    """The genes that are knocked out and over-expressed, by their columns in the counts."""

    ko: tuple[int, ...] = ()
    oe: tuple[int, ...] = ()


@dataclass(frozen=True)
class RawData:
    """The user's data over every measured gene. Genes are referred to by their column."""

    matrix: sparse.csr_array
    """The counts of every cell and gene of the file, in the file's order."""
    origin: str
    """The part of the file in which the counts were found."""
    cells: CellTable
    """The cells that are kept, sorted by time and then by content."""
    time_unit: str

    genes: np.ndarray
    offered: Int[np.ndarray, " offered"]
    """The genes to choose from: all, or those that the user kept of a wider `.raw`."""
    panel: Int[np.ndarray, " panel"] | None
    """The genes to model, or None if they are to be chosen."""
    kept: dict[int, str]
    """The genes that are always modelled, each with its reason."""
    n_genes: int | None
    decay: tuple[DecayRates, ...]
    """The decay rates of mRNA and then of protein."""
    prior: KnownEdges | None
    regulator_rule: RegulatorRule
    """The rule that the user asked for. It is `families` by default, which may not apply."""
    listed_regulators: Int[np.ndarray, " listed"]
    """The measured genes in the user's list of regulators. It is empty under the other rules."""

    samples: tuple[str, ...]
    networks: tuple[str, ...]
    schedule: StimulusSchedule
    stimulus_targets: Bool[np.ndarray, "stimuli genes"] | None
    growth_signatures: GrowthSignatures | None
    start_state: StartState
    treatments: tuple[Treatment, ...]
    ko_kind: str | None
    ko_start: float | None
    """When the treatments began, if that was before the first time."""
    requested: tuple[Treatment, ...]
    """The conditions that a project asks to have predicted."""

    requested_remaining: Float[np.ndarray, "conditions genes"]
    requested_times: Float[np.ndarray, " requested"]
    options: Mapping[str, str]
    """The reading options that the user gave, as text for the record."""
    notes: tuple[str, ...]

    @property
    def clock(self) -> Clock:
        return Clock(np.unique(self.cells.time), self.time_unit)

    @property
    def time_index(self) -> Int[np.ndarray, " cells"]:
        return np.searchsorted(self.clock.times, self.cells.time)

    def take(self, cells: Bool[np.ndarray, " cells"]) -> RawData:
        """Keep the cells of this mask. Times that are left without cells leave the clock."""
        return replace(self, cells=self.cells.take(cells))
