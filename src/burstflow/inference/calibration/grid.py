"""The stepped simulator's grid of times."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from burstflow.arrays import Array
from burstflow.inference.tuning import TUNING
from burstflow.model.conditions import Protocol
from burstflow.model.parameters import Kinetics
from burstflow.model.stepped import Steps

# The longest step, in lifetimes of the faster genes' mRNA and protein.
_MRNA_LIFETIMES = 1.0
_PROTEIN_LIFETIMES = 0.2
# Step counts are multiples of this, so that the simulations outside calibration need few programs.
_STEP_MULTIPLE = 4
FEWEST_STEPS = 32
MOST_STEPS = 64


class Grid(eqx.Module):
    steps: Steps
    snapshot_step: Int[Array, " gaps"]
    """The step that ends at each time after the first."""


def _steps_per_hour(kinetics: Kinetics) -> float:
    """Count the steps that resolve four genes in five. The others lag a little."""
    pace = np.maximum(
        kinetics.mrna_decay / _MRNA_LIFETIMES, kinetics.protein_decay / _PROTEIN_LIFETIMES
    )
    return float(np.quantile(pace, 0.8))


def is_fine_enough(grid: Grid, kinetics: Kinetics) -> bool:
    return float(grid.steps.durations.max()) * _steps_per_hour(kinetics) <= TUNING.step_tolerance


def fewest_sufficient_steps(times: Float[np.ndarray, " times"], kinetics: Kinetics) -> int:
    per_gap = np.ceil(np.diff(times) * _steps_per_hour(kinetics) / TUNING.step_tolerance)
    return max(int(per_gap.sum()), FEWEST_STEPS)


def steps_needed(duration: float, kinetics: Kinetics) -> int:
    return max(int(duration * _steps_per_hour(kinetics)), FEWEST_STEPS)


def make_grid(times: Float[np.ndarray, " times"], protocol: Protocol, n_steps: int) -> Grid:
    """Share the steps among the gaps, at least one each, so that the longest is shortest."""
    gaps = np.diff(times)
    total = _STEP_MULTIPLE * int(np.ceil(max(min(n_steps, MOST_STEPS), len(gaps)) / _STEP_MULTIPLE))
    per_gap = np.ones(len(gaps), int)
    for _ in range(total - len(gaps) if len(gaps) else 0):
        per_gap[np.argmax(gaps / per_gap)] += 1
    durations = np.repeat(gaps / per_gap, per_gap)
    conditions = protocol.over(np.cumsum(np.append(times[0], durations)))
    return Grid(Steps(durations.astype(np.float32), conditions), np.cumsum(per_gap) - 1)


def ancestors(
    parent: Int[Array, "steps cells"] | None, snapshot_step: Int[Array, " gaps"]
) -> Int[Array, "gaps cells"] | None:
    """Compose the parents of each step into the ancestors across each gap, if there are any."""
    if parent is None:
        return None
    own = jnp.arange(parent.shape[1])
    begins_gap = jnp.isin(jnp.arange(len(parent)), snapshot_step + 1)

    def step(ancestor: jax.Array, inputs: tuple[Array, Array]) -> tuple[jax.Array, jax.Array]:
        ancestor = jnp.where(inputs[1], own, ancestor)[inputs[0]]
        return ancestor, ancestor

    return jax.lax.scan(step, own, (parent, begins_gap))[1][snapshot_step]
