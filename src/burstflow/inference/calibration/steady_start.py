"""The assumption of a steady start: with no stimulus, the first time's cells stay as they are.

A time course alone cannot tell a response from a change that would have come anyway, and a model
that is free to choose tends to learn a clock. Where no control was measured, calibration therefore
simulates one, and takes the first time's cells as its data at every time.
"""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np

from burstflow.data.design import StartState
from burstflow.data.groups import CellGroup, GroupedCells
from burstflow.inference.calibration.grid import MOST_STEPS, Grid, make_grid
from burstflow.inference.calibration.observed import ObservedMoments
from burstflow.inference.tuning import TUNING
from burstflow.model.conditions import Condition, Protocol
from burstflow.model.parameters import stack

# The control is compared at these shares of the course: once for a fast drift, once for a slow one.
_CONTROL_TIMES = np.array([1 / 3, 1])


def may_start_steady(state: StartState, grouped: GroupedCells) -> bool:
    """Whether to try a steady start. It needs a stimulus or a treatment to explain any change."""
    if state != "auto":
        return state == "steady"
    return any(group.treated or _is_stimulated(group) for group in grouped.groups)


def has_measured_control(grouped: GroupedCells) -> bool:
    """Whether some untreated cells were followed in time with no change of stimulus."""
    return any(
        len(group.times) > 1 and not group.treated and not _is_stimulated(group)
        for group in grouped.groups
    )


def control_grid(duration: float, first_condition: Condition, n_steps: int) -> Grid:
    """Keep the first condition for the whole course. Cells at rest need only half the steps."""
    unchanging = Protocol(np.zeros(0), stack([first_condition]))
    return make_grid(
        duration * np.append(0, _CONTROL_TIMES), unchanging, min(n_steps, MOST_STEPS) // 2
    )


def with_control(observed: ObservedMoments) -> ObservedMoments:
    """Append one group's first cells to its later snapshots, once for each time of the control."""
    n_times, later = len(_CONTROL_TIMES), observed.later
    # More cells measure the first time better, but they make the assumption no truer.
    n_first = jnp.minimum(observed.n_cells[0], TUNING.trusted_cells)
    n_cells = jnp.append(
        observed.n_cells, jnp.full(n_times, n_first * TUNING.control_weight / n_times)
    )
    joined = jax.tree.map(
        lambda own, first: jnp.concatenate([own, *[first] * n_times]),
        replace(later, lagged=None),
        observed.first,
    )
    return replace(observed, later=replace(joined, lagged=later.lagged), n_cells=n_cells)


def _is_stimulated(group: CellGroup) -> bool:
    return group.protocol.changes_stimulus(group.times[-1])
