"""Defaults and choices that Python and the command line share."""

from typing import Literal

SimulationMethod = Literal["exact", "stepped", "ode"]

MOST_MODES = 4
SUGGESTIONS = 3
SIMULATED_CELLS = 500
# These two fill the simulator's batches exactly, for an ensemble of twelve.
PERTURBED_CELLS = 1536
SCREENED_CELLS = 384
EXPERIMENTS = 3
