"""A time course as groups of cells that were treated alike."""

from collections.abc import Iterator
from typing import cast

import numpy as np
import pandas as pd
from jaxtyping import Int

from burstflow.inference.snapshots import Experiment, Snapshots
from burstflow.io.course import TimeCourse
from burstflow.io.design import TREATMENT_KINDS, Design
from burstflow.model.conditions import Kind, Protocol, perturbed, unperturbed


def each_group(design: Design) -> Iterator[tuple[int, int, Int[np.ndarray, " cells"]]]:
    """The sample, the treatment and the cells of every group."""
    key = design.group_index
    for found in np.unique(key):
        yield *divmod(int(found), len(design.treatments)), np.flatnonzero(key == found)


def sample_protocol(design: Design, sample: int) -> Protocol:
    """Of untreated cells. It changes at the first time too, where treatments begin."""
    stimuli = design.stimuli
    changes = np.union1d(stimuli.changes, [0.0])
    levels = stimuli.levels[sample, np.searchsorted(stimuli.changes, np.append(changes, np.inf))]
    return Protocol(changes, unperturbed(levels, design.treatments.shape[1], sample))


def treated_protocol(wild_type: Protocol, treatment: Int[np.ndarray, " genes"]) -> Protocol:
    conditions, begun = wild_type.conditions, np.append(wild_type.changes, np.inf) > 0
    for gene in np.flatnonzero(treatment).tolist():
        conditions = perturbed(
            conditions, begun, gene, cast(Kind, TREATMENT_KINDS[treatment[gene]])
        )
    return Protocol(wild_type.changes, conditions)


def design_columns(
    course: TimeCourse, cells: Int[np.ndarray, " cells"]
) -> dict[str, pd.Categorical]:
    """These cells' `sample` and `treatment`, where the design has several."""
    design, columns = course.design, {}
    if len(design.samples) > 1:
        columns["sample"] = pd.Categorical.from_codes(design.sample_index[cells], design.samples)
    if len(design.treatments) > 1:
        names = np.array([_treatment_name(row, course.genes) for row in design.treatments])
        columns["treatment"] = pd.Categorical(names[design.treatment_index[cells]])
    return columns


def group_name(course: TimeCourse, sample: int, treatment: int) -> str:
    """An untreated group goes by its sample's name."""
    name, row = course.design.samples[sample], course.design.treatments[treatment]
    return f"{name}: {_treatment_name(row, course.genes)}" if treatment else name


def _treatment_name(treatment: Int[np.ndarray, " genes"], genes: tuple[str, ...]) -> str:
    parts = [f"{TREATMENT_KINDS[treatment[at]]} {genes[at]}" for at in np.flatnonzero(treatment)]
    return " + ".join(parts) or "wild type"


def with_start(
    course: TimeCourse, sample: int, cells: Int[np.ndarray, " cells"]
) -> Int[np.ndarray, " cells"]:
    """A group's cells, after those that it starts from if it has none of the first time."""
    if course.time_index[cells[0]] == 0:
        return cells
    pool = (course.time_index == 0) & (course.design.treatment_index == 0)
    own = pool & (course.design.sample_index == sample)
    return np.concatenate([np.flatnonzero(own if own.any() else pool), cells])


def experiment_of(course: TimeCourse) -> Experiment:
    design, hours = course.design, course.clock.measured_hours
    growth_rate = np.zeros_like(course.depth) if design.growth_rate is None else design.growth_rate

    def snapshots(sample: int, treatment: int, own: np.ndarray) -> Snapshots:
        cells = with_start(course, sample, own)
        time_index, sizes = np.unique(course.time_index[cells], return_counts=True)
        return Snapshots(
            counts=course.counts[cells].T,
            depth=course.depth[cells],
            growth_rate=growth_rate[cells].astype(np.float32),
            cells=cells,
            sizes=sizes,
            times=hours[time_index],
            time_index=time_index,
            protocol=treated_protocol(
                sample_protocol(design, sample), design.treatments[treatment]
            ),
            borrowed=len(cells) > len(own),
        )

    return Experiment(hours, tuple(snapshots(*group) for group in each_group(design)))
