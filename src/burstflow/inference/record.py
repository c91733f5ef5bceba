"""The record of a fit: what it was given, how it ran, and what it learnt beside the parameters."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from burstflow.data.course import TimeCourse
from burstflow.inference.hidden import HiddenState
from burstflow.inference.mixture.fitting import Mixture
from burstflow.inference.settings import Settings
from burstflow.model.targets import Targets


@dataclass(frozen=True)
class Convergence:
    """How the paper's loop ended."""

    converged: bool
    reason: str
    movement: Float[np.ndarray, " rounds"]
    """How far each round moved the running mean of the network, as a share of its norm."""
    transport_converged: float
    """The share of transport problems, over all rounds, that met their tolerance."""


@dataclass(frozen=True)
class Calibration:
    """How the ensemble came about.

    Trials are in the order of the settings' penalties, followed by any with a steady start.
    """

    held_out_loss: Float[np.ndarray, " trials"]
    """Each trial's negative log-likelihood of the held-out cells, infinite if it diverged."""
    members: Int[np.ndarray, " trials"]
    """The number of members that began from each trial."""
    diverged: int
    """The number of trials and members that were dropped."""
    n_steps: int
    """The number of steps that the members' simulator took over the whole course."""
    steps_suffice: bool
    """False if the fitted rates call for much shorter steps."""
    steady_start: bool
    """Whether the members assume that the first time's cells are at rest."""
    most_cells: float
    """The most cells that a snapshot counted as, which the model's misfit decides."""


@dataclass(frozen=True)
class OutsideGenes:
    """The measured genes that are not in the network, fitted as its targets."""

    explained: tuple[str, ...]
    fits: Targets | None
    """The fits of the explained genes, if there are any."""
    unexplained: tuple[str, ...]


@dataclass(frozen=True)
class Fit:
    """Where a fitted model came from, and what was learnt about its cells."""

    course: TimeCourse
    options: Mapping[str, str]
    """The reading options that the user gave, as text, and the name of any data file."""
    settings: Settings
    tuning: Mapping[str, float]
    """The tuned constants of the release that made the fit, if it recorded them."""
    versions: tuple[str, ...]
    """The packages that the result depends on, as `name==version`."""
    device: str

    mixture: Mixture
    convergence: Convergence
    calibration: Calibration | None
    hidden: HiddenState
    outside: OutsideGenes | None
