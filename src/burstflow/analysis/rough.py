"""Rough runs of many plans, to shortlist them: few cells, the stepped simulator, the mean model."""

from collections.abc import Callable
from dataclasses import replace

import jax
import numpy as np
from jaxtyping import Float, Int

from burstflow.analysis.interventions import Plan, make_protocols
from burstflow.analysis.paired import recount
from burstflow.arrays import Array
from burstflow.inference.calibration.grid import make_grid, steps_needed
from burstflow.model.ensemble import mean_member
from burstflow.model.parameters import Cells, Parameters, select, stack
from burstflow.model.population import draw_depths, simulate_population
from burstflow.model.regulation import activity
from burstflow.model.stepped import Steps, noise_pool, run_steps
from burstflow.model.system import System

_CELLS = 96
_PLANS_PER_BATCH = 32

Counts = Int[np.ndarray, "plans cells genes"]


def rough_runs(
    system: System, hour: float, seed: int
) -> tuple[Counts, Callable[[list[Plan]], Counts]]:
    """The wild type's counts at this hour, and a function that gives those under a batch of plans.

    All runs share their random numbers.
    """
    rng, hours = np.random.default_rng(seed), np.array([0, hour])
    member = mean_member(system.ensemble)
    population = simulate_population(system, system.protocol, hours[:1], _CELLS, rng)
    depth = draw_depths(system, replace(population, hours=hours[1:]), rng)[0]
    unit = member.parameters.kinetics.peak_count * depth[:, None]
    start = select(population.cells, 0)
    noise = jax.device_put(noise_pool(len(system.genes), _CELLS, rng))
    n_steps = steps_needed(hour, member.parameters.kinetics)

    def expected(plans: list[Plan]) -> Float[np.ndarray, "plans cells genes"]:
        padded = plans + plans[:1] * (_PLANS_PER_BATCH - len(plans))
        steps = stack(
            [make_grid(hours, make_protocols(system, plan)[1], n_steps).steps for plan in padded]
        )
        mrna = np.asarray(_last_mrna(member.parameters, start, steps, noise))
        return mrna[: len(plans)].swapaxes(1, 2) * unit

    wild_mean = expected([Plan()])
    wild = rng.poisson(wild_mean)
    return wild, lambda plans: recount(
        wild, wild_mean, expected(plans), np.random.default_rng(seed)
    )


def in_batches(items: list) -> list[list]:
    return [items[at : at + _PLANS_PER_BATCH] for at in range(0, len(items), _PLANS_PER_BATCH)]


@jax.jit
def _last_mrna(
    parameters: Parameters, start: Cells, steps: Steps, noise: Array
) -> Float[Array, "plans genes cells"]:
    def run(steps: Steps) -> Array:
        first = activity(parameters, start.protein, select(steps.conditions, 0))
        return run_steps(parameters, start, first, steps, noise, jax.random.key(0)).mrna[-1]

    return jax.lax.map(run, steps)
