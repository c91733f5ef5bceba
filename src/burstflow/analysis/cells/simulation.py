"""Simulating cells for one condition, for the whole experiment, and from the mixture alone."""

from dataclasses import replace
from numbers import Integral

import anndata as ad
import jax
import numpy as np
import pandas as pd
from jaxtyping import Int
from numpy.typing import ArrayLike

from burstflow.analysis.cells.export import design_columns, gene_table
from burstflow.arrays import Array
from burstflow.data.course import TimeCourse
from burstflow.data.design import treated_protocol
from burstflow.data.groups import each_group, group_cells
from burstflow.data.limits import LONGEST_HOURS
from burstflow.defaults import SimulationMethod
from burstflow.errors import InputError
from burstflow.inference.padded import first_rows
from burstflow.inference.record import Fit
from burstflow.memory import free_bytes
from burstflow.model.conditions import Protocol
from burstflow.model.ensemble import mean_member
from burstflow.model.parameters import select
from burstflow.model.population import (
    Population,
    draw_depths,
    expected_counts,
    simulate_population,
)
from burstflow.model.regulation import activity
from burstflow.model.system import System
from burstflow.progress import Progress, silent

MOST_SIMULATED_VALUES = 200_000_000
# These are measured at the peak of a simulation.
_BYTES_PER_VALUE, _BYTES_PER_ROW = 40, 200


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
    n_rows = int(n_cells) * len(wanted)
    if (size := n_rows * len(system.genes)) > MOST_SIMULATED_VALUES:
        raise InputError(
            f"That is {size:,} counts (cells x times x genes), and the limit is "
            f"{MOST_SIMULATED_VALUES:,}. Simulate fewer cells at once."
        )
    if (needed := _BYTES_PER_VALUE * size + _BYTES_PER_ROW * n_rows) > (free := free_bytes()):
        raise InputError(
            f"That needs about {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB is free. "
            "Simulate fewer cells at once."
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
    method: SimulationMethod = "exact",
    first_member: int = 0,
) -> ad.AnnData:
    """Follow `n_cells` cells, and sequence them at each time. `hidden` adds their true state."""
    population = simulate_population(
        system, protocol, system.clock.hours(times), n_cells, rng, progress, method, first_member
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


def replay_experiment(
    system: System,
    course: TimeCourse,
    n_cells: int,
    rng: np.random.Generator,
    progress: Progress = silent,
    method: SimulationMethod = "stepped",
) -> ad.AnnData:
    """Simulate `n_cells` at each of the course's times, in its mix of samples and treatments.

    The course must have the system's genes. A group that the system was not fitted on starts from
    the cells of its sample or, if that is new too, of the first sample.
    """
    design, times, groups = course.design, course.clock.times, list(each_group(course.cells))
    sizes = np.array(
        [np.bincount(course.time_index[cells], None, len(times)) for *_, cells in groups]
    )
    wanted = np.diff(
        np.round(n_cells * sizes.cumsum(axis=0) / sizes.sum(axis=0)), axis=0, prepend=0
    )
    known = {one.name: one for one in system.samples + system.treated}
    parts, followed = [], 0
    for (sample, treatment, cells), counts in zip(groups, wanted.astype(int), strict=True):
        if not (most := counts.max()):
            continue
        nearest = known.get(design.samples[sample], system.samples[0])
        own = replace(system, samples=(known.get(course.group_name(sample, treatment), nearest),))
        protocol = treated_protocol(own.protocol, design.treatments[treatment])
        part = simulate_experiment(
            own, protocol, times[counts > 0], most, rng, False, progress, method, followed
        )
        kept = part.obs["lineage"].to_numpy() < np.repeat(counts[counts > 0], most)
        part.obs = pd.DataFrame(part.obs).assign(
            lineage=followed + part.obs["lineage"],
            **design_columns(course, course.cells.take(np.full(part.n_obs, cells[0]))),
        )
        parts.append(part[kept])
        followed += most
    whole = ad.concat(parts, merge="first", uns_merge="first", index_unique="-")
    whole = whole[np.argsort(whole.obs["time"].to_numpy(), kind="stable")].copy()
    whole.obs_names = np.arange(whole.n_obs).astype(str)
    return whole


def mixture_counts(fit: Fit, rng: np.random.Generator) -> Int[np.ndarray, "cells genes"]:
    """Draw counts for each real cell, at its depth and with its snapshot's shares of the modes."""
    mixture, grouped = fit.mixture, group_cells(fit.course)
    counts, genes = np.empty(fit.course.counts.shape, np.int32), np.arange(grouped.n_genes)
    for group, first_row in zip(grouped.groups, first_rows(grouped), strict=True):
        for row, span in list(enumerate(group.spans, first_row))[group.first_own_time :]:
            cells, borders = group.index[span], mixture.shares[row].cumsum(axis=0)[:-1]
            mode = (rng.random((len(cells), 1, len(genes))) > borders).sum(axis=1)
            scale = mixture.burst_size * fit.hidden.depth[cells, None]
            counts[cells] = rng.poisson(rng.gamma(mixture.shapes[mode, genes], scale))
    return counts
