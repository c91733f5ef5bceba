"""A fitted or hand-built ensemble, with its names, time axis and samples."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from jaxtyping import Float, Int
from numpy.typing import ArrayLike

from burstflow.arrays import evenly_spread, nearest_index
from burstflow.model.conditions import Protocol
from burstflow.model.ensemble import Ensemble, SampleEffects
from burstflow.model.parameters import Parameters

STIMULUS = "stimulus"
"""The name of the default stimulus."""

TYPICAL_CELLS = 128
"""The number of cells in `System.typical_sources`."""

HOURS_PER_UNIT = {"min": 1 / 60, "h": 1.0, "d": 24.0}
_SPREAD_TIMES = 4


@dataclass(frozen=True)
class Clock:
    """The user's time axis. Inside the model, time is in hours from the first of these times."""

    times: Float[np.ndarray, " times"]
    unit: str

    def hours(self, times: ArrayLike) -> Float[np.ndarray, " times"]:
        # Rounding gives the same hours whether a course is stated in days or in hours.
        return np.round((np.asarray(times, float) - self.times[0]) * HOURS_PER_UNIT[self.unit], 4)

    @property
    def measured_hours(self) -> Float[np.ndarray, " times"]:
        return self.hours(self.times)

    @property
    def spread_times(self) -> Float[np.ndarray, " few"]:
        """A few measured times after the first, evenly spread and ending with the last."""
        return evenly_spread(self.times, 1 + _SPREAD_TIMES)[1:]

    def nearest(self, hours: Float[np.ndarray, " wanted"]) -> Int[np.ndarray, " wanted"]:
        """Return the index of the measured time that is nearest to each of these hours."""
        return nearest_index(hours, self.measured_hours)


@dataclass(frozen=True)
class Sample:
    """The properties of one sample, apart from its basal logits, which are in the network."""

    name: str
    protocol: Protocol
    """The protocol of the sample's untreated cells."""
    depths: Float[np.ndarray, "times quantiles"]
    """The quantiles of the measured depths at each of the clock's times."""
    effects: SampleEffects
    """The sample's effects in every member of the ensemble."""
    network: str = ""
    """The sample's condition, if conditions have networks of their own."""


@dataclass(frozen=True)
class System:
    """A model that can be simulated. It runs its first sample; `for_sample` selects another."""

    genes: tuple[str, ...]
    """The genes' names in alphabetical order, which is the order of the arrays."""
    gene_order: Int[np.ndarray, " genes"]
    """Indexing by this puts the genes back in the user's order."""
    stimuli: tuple[str, ...]
    parameters: Parameters
    """The parameters of every member of the ensemble."""
    samples: tuple[Sample, ...]
    clock: Clock
    burn_in: float = 0.0
    """The number of hours for which the starting cells are simulated before the first time."""
    typical_sources: Float[np.ndarray, "sources cells"] | None = None
    """The sources' levels in some cells. With over two modes, an edge's effect depends on them."""
    treated: tuple[Sample, ...] = ()
    """The treated groups of the data, which are kept so that the experiment can be replayed."""

    def for_sample(self, index: int) -> System:
        return replace(self, samples=(self.samples[index],))

    @property
    def networks(self) -> dict[str, int]:
        """The first sample of each condition that has a network of its own, the reference first."""
        names = [sample.network for sample in self.samples]
        return {name: names.index(name) for name in names if name}

    @cached_property
    def ensemble(self) -> Ensemble:
        return self.samples[0].effects.under(self.parameters)

    @property
    def protocol(self) -> Protocol:
        return self.samples[0].protocol

    @property
    def depths(self) -> Float[np.ndarray, "times quantiles"]:
        return self.samples[0].depths
