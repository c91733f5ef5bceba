"""A simulated experiment as an AnnData."""

from numbers import Integral

import anndata as ad
import jax
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from burstflow.analysis.export import gene_table
from burstflow.arrays import Array
from burstflow.errors import InputError
from burstflow.model.conditions import Protocol
from burstflow.model.ensemble import mean_member
from burstflow.model.parameters import select
from burstflow.model.population import (
    Method,
    Population,
    draw_depths,
    expected_counts,
    simulate_population,
)
from burstflow.model.regulation import activity
from burstflow.model.system import System
from burstflow.progress import Progress, silent

MOST_SIMULATED_VALUES = 200_000_000
LONGEST_HOURS = 24 * 3650


def check_request(
    system: System, times: ArrayLike | None, n_cells: int, fewest_cells: int = 1
) -> np.ndarray:
    """Refuse what cannot be simulated, and give the distinct times to record, in order."""
    clock = system.clock
    try:
        wanted = clock.times if times is None else np.unique(np.asarray(times, float))
    except (TypeError, ValueError) as error:
        raise InputError(f"Times must be numbers, in {clock.unit}; got {times!r}.") from error
    hours = clock.hours(wanted)
    if not len(wanted) or not ((hours >= 0) & (hours <= LONGEST_HOURS)).all():
        raise InputError(
            f"Give times from the model's first time, {clock.times[0]:g} {clock.unit}, to at most "
            f"ten years after it; got {times!r}."
        )
    if not isinstance(n_cells, Integral) or n_cells < fewest_cells:
        raise InputError(f"Give a whole number of cells, {fewest_cells} or more; got {n_cells!r}.")
    if (size := n_cells * len(wanted) * len(system.genes)) > MOST_SIMULATED_VALUES:
        raise InputError(
            f"That is {size:,} counts (cells x times x genes), and the limit is "
            f"{MOST_SIMULATED_VALUES:,}. Simulate fewer cells at once."
        )
    return wanted[np.unique(hours, return_index=True)[1]]


def simulate_experiment(
    system: System,
    protocol: Protocol,
    times: np.ndarray,
    n_cells: int,
    rng: np.random.Generator,
    hidden: bool = False,
    progress: Progress = silent,
    method: Method = "exact",
) -> ad.AnnData:
    """The same `n_cells` cells, sequenced at each time. `hidden` adds their whole state."""
    population = simulate_population(
        system, protocol, system.clock.hours(times), n_cells, rng, progress, method
    )
    depth = draw_depths(system, population, rng)
    counts = rng.poisson(expected_counts(system, population, depth)).astype(np.int32)
    layers = {"protein": population.cells.protein}
    if hidden:
        layers |= _hidden_layers(system, protocol, population)

    def by_cell(values: Array) -> Array:
        return values[:, system.gene_order].transpose(0, 2, 1).reshape(-1, len(system.genes))

    obs = pd.DataFrame(
        {
            "time": np.repeat(times, n_cells),
            "lineage": np.tile(np.arange(n_cells), len(times)),
            "member": np.tile(population.member, len(times)),
            "depth": depth.ravel(),
        }
    )
    if (growth := system.parameters.growth) is not None:
        obs["proliferation_net_rate"] = np.ravel(mean_member(growth)(population.cells.mrna))
    return ad.AnnData(
        by_cell(counts),
        obs=obs.set_axis(obs.index.astype(str)),
        var=gene_table(system)[["d0", "d1"]],
        layers={name: by_cell(values) for name, values in layers.items()},
        uns={"time_unit": system.clock.unit},
    )


def _hidden_layers(
    system: System, protocol: Protocol, population: Population
) -> dict[str, np.ndarray]:
    rate = np.empty_like(population.cells.protein)
    mode = np.empty(rate.shape, np.int8)
    at_each_time = jax.jit(jax.vmap(activity, (None, 0, 0)))
    for member in np.unique(population.member):
        parameters, own = select(system.ensemble.parameters, member), population.member == member
        rate[..., own] = at_each_time(
            parameters, population.cells.protein[..., own], protocol.until(population.hours)
        )
        mode[..., own] = parameters.kinetics.nearest_mode(rate[..., own])
    mrna = expected_counts(system, population, np.ones_like(rate[:, 0]))
    return {"mrna": mrna, "activity": rate, "mode": mode}
