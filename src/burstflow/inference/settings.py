"""The settings of a fit.

A model file stores them as a mapping from each field's name, and a key that a file lacks takes
its default. So a new setting needs a default that describes the fits that were made without it.
"""

from dataclasses import dataclass, field

from burstflow.defaults import MOST_MODES


@dataclass(frozen=True)
class LoopSettings:
    """The settings of the paper's loop."""

    penalty: float = 0.3
    """The L1 weight, as a multiple of the paper's `N / (20 (1 + sqrt G))`."""
    tolerance: float = 0.02
    """The loop stops when a round moves the running mean by less than this share of its norm."""
    fewest_rounds: int = 20
    most_rounds: int = 40
    most_trajectories: int = 512
    largest_batch: int = 128
    switch_points: int = 25
    """The number of moments within a gap at which a gene may switch its mode."""
    random_start: bool = False
    """Whether the first round couples the cells at random, and not by their modes."""


@dataclass(frozen=True)
class CalibrationSettings:
    """The size of the ensemble, and the trials that it grows from."""

    members: int = 12
    empty_penalties: tuple[float, ...] = (0.5, 1.0)
    """The L1 weight of each trial that starts with no edges."""
    loop_penalties: tuple[float, ...] = (0.7, 1.7)
    """The L1 weight of each trial that starts from the loop's network. With none, it is not run."""
    trial_steps: int = 300
    steady_steps: int = 400
    """The steps of each trial that assumes a steady start."""
    member_steps: int = 200

    @property
    def n_moving_trials(self) -> int:
        return len(self.empty_penalties) + len(self.loop_penalties)


SMALL_ENSEMBLE = CalibrationSettings(members=2, empty_penalties=(0.7,), loop_penalties=(1.1,))
"""One penalty for each start and two members, for refits that need no error bars."""

WITHOUT_SEARCH = CalibrationSettings(
    members=1,
    empty_penalties=(0.7,),
    loop_penalties=(),
    trial_steps=150,
    steady_steps=150,
    member_steps=100,
)
"""A short descent without the loop, for fits that do not need the best network."""


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    calibration: CalibrationSettings | None = field(default_factory=CalibrationSettings)
    """None runs the paper's method alone."""
    loop: LoopSettings = field(default_factory=LoopSettings)
    most_modes: int = MOST_MODES
    gene_edges: bool = True
    """False leaves the stimuli as the only regulators, which makes a baseline."""
