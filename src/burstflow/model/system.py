"""An ensemble in its experiment: the names, the clock, the protocol and the depths."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int
from numpy.typing import ArrayLike

from burstflow.model.conditions import Protocol
from burstflow.model.ensemble import Ensemble

STIMULUS = "stimulus"
"""The name of the default stimulus."""

HOURS_PER_UNIT = {"min": 1 / 60, "h": 1.0, "d": 24.0}


@dataclass(frozen=True)
class Clock:
    """The user's time axis. The model's own runs in hours from the first of these times."""

    times: Float[np.ndarray, " times"]
    unit: str

    def hours(self, times: ArrayLike) -> Float[np.ndarray, " times"]:
        # Rounding makes one course in days and in hours the same course.
        return np.round((np.asarray(times, float) - self.times[0]) * HOURS_PER_UNIT[self.unit], 4)


@dataclass(frozen=True)
class System:
    genes: tuple[str, ...]
    """In the order of the arrays, which is alphabetical."""
    gene_order: Int[np.ndarray, " genes"]
    """Indexing by this puts the genes back in the user's order."""
    stimuli: tuple[str, ...]
    ensemble: Ensemble
    protocol: Protocol
    clock: Clock
    depths: Float[np.ndarray, "times quantiles"]
    """The spread of the measured depths at each of the clock's times."""
    burn_in: float = 0.0
    """Hours for which the starting cells run before the first time."""
