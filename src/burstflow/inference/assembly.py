"""Assembling a system from the fitted parameters and the samples and treatments of the data."""

from dataclasses import replace

import jax
import numpy as np

from burstflow.data.course import TimeCourse
from burstflow.data.groups import CellGroup, GroupedCells
from burstflow.inference.hidden import HiddenState, source_levels
from burstflow.model.ensemble import SampleEffects
from burstflow.model.parameters import Parameters
from burstflow.model.system import TYPICAL_CELLS, Sample, System

_DEPTH_QUANTILES = 200


def empty_system(course: TimeCourse, parameters: Parameters) -> System:
    """Make a system that has no samples yet."""
    return System(
        genes=course.genes,
        gene_order=course.gene_order,
        stimuli=course.design.stimuli.names,
        parameters=parameters,
        samples=(),
        clock=course.clock,
    )


def with_group(
    system: System,
    course: TimeCourse,
    grouped: GroupedCells,
    group: CellGroup,
    effects: SampleEffects,
) -> System:
    """Add the next group of the data. The first group of each sample stands for that sample."""
    protocol, samples, treated = course.design.protocol(group.sample), [], []
    if group.sample == len(system.samples):
        same_sample = [other for other in grouped.groups if other.sample == group.sample]
        name, depths = course.design.samples[group.sample], _depths(same_sample, grouped.times)
        network = course.design.networks[group.sample] if course.design.networks else ""
        samples.append(Sample(name, protocol, depths, effects, network))
    if treatment := int(group.cells.treatment[-1]):
        name, depths = course.group_name(group.sample, treatment), _depths([group], grouped.times)
        treated.append(Sample(name, protocol, depths, _with_fewer_cells(effects)))
    return replace(system, samples=(*system.samples, *samples), treated=(*system.treated, *treated))


def with_typical_sources(
    system: System, course: TimeCourse, hidden: HiddenState, seed: int
) -> System:
    """Keep the sources' levels in some real cells, if an edge's effect depends on them."""
    if system.parameters.kinetics.levels.shape[1] == 2:
        return system
    cells = np.random.default_rng(seed).permutation(len(course.cells))[:TYPICAL_CELLS]
    return replace(system, typical_sources=source_levels(course, hidden)[:, cells])


def _depths(groups: list[CellGroup], times: np.ndarray) -> np.ndarray:
    """At each time, take the depths of the first group that was measured nearest to it."""
    distances = [np.abs(times[:, None] - group.times).min(axis=1) for group in groups]
    depths = np.stack([group.depth_quantiles(times, _DEPTH_QUANTILES) for group in groups])
    return np.asarray(depths[np.argmin(distances, axis=0), np.arange(len(times))])


def _with_fewer_cells(effects: SampleEffects) -> SampleEffects:
    """Divide the starting cells among the members, since treated groups may number hundreds."""
    n_members, _, n_cells = effects.start.mrna.shape
    kept = np.resize(np.arange(n_cells), (n_members, 1, -(-n_cells // n_members)))
    start = jax.tree.map(lambda values: np.take_along_axis(values, kept, axis=2), effects.start)
    return replace(effects, start=start)
