"""The change that a perturbation would make in each real cell."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float

from burstflow.analysis.perturbation.interventions import Plan, make_protocols
from burstflow.arrays import random_key
from burstflow.data.design import treated_protocol
from burstflow.data.groups import each_group
from burstflow.inference.record import Fit
from burstflow.model.conditions import Condition
from burstflow.model.ensemble import Ensemble, count_members
from burstflow.model.flow import advance_mean
from burstflow.model.parameters import CellState, select
from burstflow.model.system import System
from burstflow.parallel import thread_map

_CELLS_PER_BLOCK = 256


def cell_shifts(
    system: System, fit: Fit, plan: Plan, duration: float
) -> Float[np.ndarray, "cells genes"]:
    """Run each cell on from its inferred proteins, with and without the plan, for these hours.

    The runs are deterministic, and keep the stimuli that follow the cell's own time.
    """
    course, blocks = fit.course, []
    for sample, treatment, cells in each_group(course.cells):
        own = system.for_sample(sample)
        treated = treated_protocol(own.protocol, course.design.treatments[treatment])
        own = replace(own, samples=(replace(own.samples[0], protocol=treated),))
        arms = make_protocols(own, plan)
        for time, hour in enumerate(course.clock.measured_hours):
            now, conditions = cells[course.time_index[cells] == time], [a.after(hour) for a in arms]
            starts = range(0, len(now), _CELLS_PER_BLOCK)
            blocks += [(now[at : at + _CELLS_PER_BLOCK], own.ensemble, conditions) for at in starts]

    def shift(block: tuple[np.ndarray, Ensemble, list[Condition]]) -> np.ndarray:
        cells, ensemble, conditions = block
        protein = fit.hidden.protein[:, np.resize(cells, _CELLS_PER_BLOCK)]
        wild, perturbed = (_mean_log_level(ensemble, protein, one, duration) for one in conditions)
        return np.asarray(perturbed - wild)[:, : len(cells)].T

    shifts = np.empty(course.counts.shape, np.float32)
    for (cells, *_), values in zip(blocks, thread_map(shift, blocks), strict=True):
        shifts[cells] = values
    return shifts


def _mean_log_level(
    ensemble: Ensemble, protein: np.ndarray, condition: Condition, duration: float
) -> Float[np.ndarray, "genes cells"]:
    """Average over the members the log1p of the expected count at depth 1."""
    start, levels = CellState(protein, condition.protein(protein)), []
    unused_key = random_key([0, 0])
    for index in range(count_members(ensemble)):
        parameters = select(ensemble.parameters, index)
        end, _ = advance_mean(parameters, start, condition, np.float32(duration), unused_key)
        levels.append(np.log1p(np.asarray(end.mrna) * parameters.kinetics.peak_count[:, None]))
    return np.asarray(np.mean(levels, axis=0))
