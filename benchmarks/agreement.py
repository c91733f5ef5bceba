"""Whether the stepped simulator agrees with the exact one, in calibration and in predictions."""

from dataclasses import replace
from itertools import pairwise

import jax
import numpy as np
import pandas as pd

import burstflow as bf
from benchmarks.published import SMALL_NETWORKS, kameneva, simulated
from benchmarks.scoring import show
from benchmarks.signed import FIRST_UNTUNED_SEED
from burstflow.analysis.perturbation.log_counts import mean_log_poisson
from burstflow.inference.calibration.grid import make_grid
from burstflow.inference.calibration.moments import (
    CountLaw,
    Moments,
    choose_features,
    particle_moments,
)
from burstflow.model.parameters import select
from burstflow.model.population import simulate_population
from burstflow.model.regulation import activity
from burstflow.model.stepped import Noise, Particles, draw_places, noise_pool, run_steps
from burstflow.model.system import System

_CELLS = 4096


def _first_member(system: System) -> System:
    parameters, effects = select((system.parameters, system.samples[0].effects), slice(1))
    sample = replace(system.samples[0], effects=effects)
    return replace(system, parameters=parameters, samples=(sample,))


def simulator_gaps(model: bf.FittedModel) -> pd.Series:
    """Differences in the moments that calibration compares, for the ensemble's first member.

    Features run from 0 to 1. Sampling alone gives a mean gap of about 0.007, and a largest of 0.02.
    """
    system = _first_member(model.system)
    parameters, rng = select(system.ensemble.parameters, 0), np.random.default_rng(0)
    hours, unit = system.clock.measured_hours, parameters.kinetics.peak_count
    exact = simulate_population(system, system.protocol, hours, _CELLS, rng).cells
    grid, start = (
        make_grid(hours, system.protocol, model.fit.calibration.n_steps),
        select(exact, 0),
    )
    first = activity(parameters, start.protein, system.protocol.until(0))
    noise = Noise(noise_pool(len(unit), _CELLS, rng), draw_places(len(grid.steps.durations), rng))
    particles = Particles(start.mrna, start.protein, first)
    stepped, _ = jax.jit(run_steps)(parameters, particles, grid.steps, noise)

    def moments(mrna: np.ndarray) -> Moments:
        nothing = np.zeros_like(mrna)
        law = CountLaw(mrna * unit[:, None], nothing, nothing, nothing[..., :1])
        return particle_moments(law, choose_features(unit, parameters.kinetics.levels))

    gaps = jax.tree.map(
        np.subtract, moments(exact.mrna[1:]), moments(stepped.mrna[grid.snapshot_step])
    )
    return pd.Series(
        {
            "steps": len(grid.steps.durations),
            "RMS mean gap": np.sqrt((gaps.mean**2).mean()),
            "largest mean gap": np.abs(gaps.mean).max(),
            "largest covariance gap": np.abs(gaps.covariance).max(),
        }
    )


def agreement() -> None:
    """The stepped simulator against the exact one, at fitted parameters."""
    courses = {name: simulated(name, 1) for name in [*SMALL_NETWORKS, "Trees20"]}
    courses |= {"Semrau": bf.datasets.semrau(), "Kameneva": kameneva()}
    show(
        "Stepped against exact",
        pd.DataFrame({name: simulator_gaps(bf.fit(data)) for name, data in courses.items()}).T,
    )


def short_steps(n_cells: int = 30_000) -> None:
    """The steps of predictions against exact simulation, in mean log1p counts at every time."""
    genes = [f"g{number}" for number in range(12)]
    chain = [(one, other, 10) for one, other in pairwise(["stimulus", *genes])]
    models = {name: bf.datasets.benchmark_network(name) for name in SMALL_NETWORKS} | {
        "Signed20": bf.datasets.random_signed_network(20, rng=FIRST_UNTUNED_SEED),
        "Nearly Poisson": bf.from_weights(chain, peak_shape=30, burst_size=0.5),
    }
    rows = {}
    for name, model in models.items():
        exact, stepped = (
            mean_log_poisson(cells.layers["mrna"]).reshape(len(model.times), n_cells, -1)
            for cells in (
                model.simulate(n_cells=n_cells, method="exact", hidden=True, rng=0),
                model.simulate(n_cells=n_cells, method="stepped", hidden=True, rng=1),
            )
        )
        gap, noise = exact.mean(axis=1) - stepped.mean(axis=1), 2 * exact.var(axis=1) / n_cells
        rows[name] = {"RMS gap": np.sqrt((gap**2).mean()), "sampling alone": np.sqrt(noise.mean())}
    show("Short steps against exact", pd.DataFrame(rows).T)
