"""A wild-type run, and perturbed runs that share its random numbers cell by cell."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int
from scipy import stats

from burstflow.analysis.edges import INTERVAL
from burstflow.model.conditions import Protocol
from burstflow.model.population import Population, draw_depths, expected_counts, simulate_population
from burstflow.model.system import System
from burstflow.progress import Progress, silent

Counts = Int[np.ndarray, "times cells genes"]

# The ensemble alone is too sure of itself: its members share their starts, and their priors shrink
# every effect. So its spread is widened, and a share of the effect is added to the error. Both
# figures were set on simulated networks, for 90% intervals to hold the true knock-out effects.
_WIDENING = 1.5
_SHRINKAGE = 0.2


@dataclass(frozen=True)
class Control:
    system: System
    seed: int
    population: Population
    depth: Float[np.ndarray, "times cells"]
    expected: Float[np.ndarray, "times genes cells"]
    counts: Counts

    def counts_under(self, protocol: Protocol, progress: Progress = silent) -> Counts:
        """The same cells, with the same candidate bursts and depths, under another protocol."""
        rng, hours = np.random.default_rng(self.seed), self.population.hours
        population = simulate_population(
            self.system, protocol, hours, self.counts.shape[1], rng, progress
        )
        expected = expected_counts(self.system, population, self.depth)
        return recount(self.counts, self.expected.swapaxes(1, 2), expected.swapaxes(1, 2), rng)


@dataclass(frozen=True)
class Estimate:
    mean: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


def run_control(
    system: System,
    protocol: Protocol,
    hours: np.ndarray,
    n_cells: int,
    seed: int,
    progress: Progress = silent,
) -> Control:
    rng = np.random.default_rng(seed)
    population = simulate_population(system, protocol, hours, n_cells, rng, progress)
    depth = draw_depths(system, population, rng)
    expected = expected_counts(system, population, depth)
    return Control(system, seed, population, depth, expected, rng.poisson(expected).swapaxes(1, 2))


def recount(
    counts: np.ndarray, old_mean: np.ndarray, new_mean: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Poisson counts with the new means, as like the old counts as can be.

    Thinning a Poisson count, or adding another to it, leaves it Poisson.
    """
    kept = np.divide(new_mean, old_mean, out=np.ones_like(new_mean), where=new_mean < old_mean)
    return np.asarray(
        rng.binomial(counts, np.maximum(kept, 0)) + rng.poisson(np.maximum(new_mean - old_mean, 0))
    )


def estimate_mean(
    values: Float[np.ndarray, "cells ..."], member: Int[np.ndarray, " cells"]
) -> Estimate:
    """The mean over cells, with an interval for the ensemble's spread and for sampling noise."""
    groups = [values[member == index] for index in np.unique(member)]
    mean, variance = values.mean(axis=0), values.var(axis=0) / len(values)
    multiple = stats.norm.ppf((1 + INTERVAL) / 2)
    if len(groups) > 1:
        # Members' means differ by their own few cells too, and that part is counted already.
        noise = np.mean([group.var(axis=0) / max(len(group) - 1, 1) for group in groups], axis=0)
        between = np.var([group.mean(axis=0) for group in groups], axis=0, ddof=1)
        variance += _WIDENING**2 * np.maximum(between - noise, 0) + (_SHRINKAGE * mean) ** 2
        multiple = stats.t.ppf((1 + INTERVAL) / 2, len(groups) - 1)
    margin = multiple * np.sqrt(variance)
    return Estimate(mean, mean - margin, mean + margin)


def single_gene_control(
    wild: np.ndarray, perturbed: np.ndarray, targeted: np.ndarray
) -> np.ndarray:
    """The wild type with only the targeted genes' counts replaced: the effect with no network."""
    return np.where(targeted, perturbed, wild)
