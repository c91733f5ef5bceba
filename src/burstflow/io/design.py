"""How the cells were treated, and what the user knows of the network beforehand."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int

TREATMENT_KINDS = ("none", "ko", "protein_ko", "oe")
ONLY_SAMPLE = "all"
"""The name of the sample where the data have none."""


@dataclass(frozen=True)
class Stimuli:
    names: tuple[str, ...]
    changes: Float[np.ndarray, " changes"]
    """Increasing hours since the first time."""
    levels: Float[np.ndarray, "samples rows stimuli"]
    """From 0 to 1. Row i holds up to and at `changes[i]`, and the last row from then on."""
    penalty: Float[np.ndarray, " stimuli"]
    """A factor on the penalty of each stimulus's edges."""


@dataclass(frozen=True)
class Prior:
    """Edges that are expected. The sources are the stimuli, and then the genes."""

    strength: Float[np.ndarray, "sources targets"]
    """From 0, for a pair that the prior does not list, to 1."""
    sign: Int[np.ndarray, "sources targets"]
    """1 for activation, -1 for repression, and 0 where the prior does not say."""


@dataclass(frozen=True)
class Design:
    """Cells and genes are in the time course's order.

    Cells of one sample and one treatment form a group. A group with no cells at the first time
    starts from that time's untreated cells: those of its own sample if there are any.
    """

    samples: tuple[str, ...]
    """The first is the one that predictions use by default."""
    sample_index: Int[np.ndarray, " cells"]
    treatments: Int[np.ndarray, "treatments genes"]
    """Places in `TREATMENT_KINDS`, which hold from the first time on. Row 0 is no treatment."""
    treatment_index: Int[np.ndarray, " cells"]
    stimuli: Stimuli
    growth_rate: Float[np.ndarray, " cells"] | None
    """Divisions less deaths, per hour."""
    prior: Prior | None

    @property
    def group_index(self) -> Int[np.ndarray, " cells"]:
        """A number for each cell's group: by sample, and then by treatment."""
        return self.sample_index.astype(np.int64) * len(self.treatments) + self.treatment_index

    def untreated(self, sample: str) -> Bool[np.ndarray, " cells"]:
        return (self.sample_index == self.samples.index(sample)) & (self.treatment_index == 0)
