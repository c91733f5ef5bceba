"""A control run, and perturbed runs that share its random numbers cell by cell."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from burstflow.analysis.perturbation.interventions import Plan, make_protocols, with_background
from burstflow.analysis.perturbation.log_counts import mean_log_poisson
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
    expected: Float[np.ndarray, "times genes cells"]
    counts: Counts

    def counts_under(self, protocol: Protocol, progress: Progress = silent) -> Counts:
        return self.run_under(protocol, progress)[1]

    def run_under(
        self, protocol: Protocol, progress: Progress = silent
    ) -> tuple[Population, Counts]:
        """Run the same cells, with the same candidate bursts and depths, under this protocol."""
        rng, hours = np.random.default_rng(self.seed), self.population.hours
        population = simulate_population(
            self.system, protocol, hours, self.counts.shape[1], rng, progress
        )
        expected = expected_counts(self.system, population, self.depth)
        old, new = self.expected.swapaxes(1, 2), expected.swapaxes(1, 2)
        return population, recount(self.counts, old, new, rng)

    def mean_log_counts(self, population: Population) -> Float[np.ndarray, "cells times genes"]:
        """Give the expected log1p counts of this run's cells, or of a paired run's.

        A weak effect changes few counts, so drawn ones would bury it in their own noise.
        """
        expected = expected_counts(self.system, population, self.depth)
        return mean_log_poisson(expected).transpose(2, 0, 1)


def run_control(
    system: System,
    protocol: Protocol,
    hours: np.ndarray,
    n_cells: int,
    seed: int,
    progress: Progress = silent,
) -> ControlRun:
    rng = np.random.default_rng(seed)
    population = simulate_population(system, protocol, hours, n_cells, rng, progress)
    depth = draw_depths(system, population, rng)
    expected = expected_counts(system, population, depth)
    return ControlRun(
        system, seed, population, depth, expected, rng.poisson(expected).swapaxes(1, 2)
    )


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
        return control, control.counts
    n_wild = min(n_cells, SCREENED_CELLS)
    return control, run_control(system, system.protocol, hours, n_wild, seed, progress).counts


def recount(
    counts: np.ndarray, old_mean: np.ndarray, new_mean: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Draw Poisson counts with the new means, changing the old counts as little as possible.

    A count becomes `Binomial(count, new / old)` where its mean falls, and
    `count + Poisson(new - old)` where it rises. Both are Poisson.
    """
    kept = np.divide(new_mean, old_mean, out=np.ones_like(new_mean), where=new_mean < old_mean)
    return np.asarray(
        rng.binomial(counts, np.maximum(kept, 0)) + rng.poisson(np.maximum(new_mean - old_mean, 0))
    )


def single_gene_control(
    wild: np.ndarray, perturbed: np.ndarray, targeted: np.ndarray
) -> np.ndarray:
    """Replace only the targeted genes' counts, which gives the effect without the network."""
    return np.where(targeted, perturbed, wild)
