"""A control run, and perturbed runs that share its random numbers cell by cell."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from burstflow.analysis.perturbation.interventions import Plan, make_protocols, with_background
from burstflow.analysis.perturbation.sequencing import SequencedCells, sequence
from burstflow.defaults import SCREENED_CELLS
from burstflow.model.conditions import Protocol
from burstflow.model.population import Population, draw_depths, expected_counts, simulate_population
from burstflow.model.system import System
from burstflow.progress import Progress, silent

Counts = Int[np.ndarray, "times cells genes"]


@dataclass(frozen=True)
class ControlRun:
    """Simulated cells without the perturbation, with all that a paired run must repeat."""

    system: System
    seed: int
    population: Population
    depth: Float[np.ndarray, "times cells"]
    sequenced: SequencedCells

    def run_under(
        self, protocol: Protocol, progress: Progress = silent
    ) -> tuple[Population, SequencedCells]:
        """Run the same cells, with the same noise and depths, under this protocol."""
        rng, hours = np.random.default_rng(self.seed), self.population.hours
        population = simulate_population(
            self.system, protocol, hours, self.depth.shape[1], rng, progress, "stepped"
        )
        expected = expected_counts(self.system, population, self.depth).swapaxes(1, 2)
        return population, self.sequenced.recounted(expected, rng)


def run_control(
    system: System,
    protocol: Protocol,
    hours: np.ndarray,
    n_cells: int,
    seed: int,
    progress: Progress = silent,
) -> ControlRun:
    rng = np.random.default_rng(seed)
    population = simulate_population(system, protocol, hours, n_cells, rng, progress, "stepped")
    depth = draw_depths(system, population, rng)
    expected = expected_counts(system, population, depth).swapaxes(1, 2)
    return ControlRun(system, seed, population, depth, sequence(expected, rng))


def run_controls(
    system: System,
    plan: Plan,
    background: Plan,
    hours: np.ndarray,
    n_cells: int,
    seed: int,
    progress: Progress = silent,
) -> tuple[ControlRun, Counts]:
    """Run the control of `plan` in the background, and give the wild type's counts with it.

    Extrapolation is judged against the wild type, since a background can itself take the cells
    away from all that was measured.
    """
    shared = with_background(system, background)
    control = run_control(shared, make_protocols(shared, plan)[0], hours, n_cells, seed, progress)
    if not background:
        return control, control.sequenced.counts
    wild = run_control(system, system.protocol, hours, min(n_cells, SCREENED_CELLS), seed, progress)
    return control, wild.sequenced.counts
