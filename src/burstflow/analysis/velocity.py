"""Where each real cell is heading, averaged over the ensemble."""

from dataclasses import dataclass

import jax
import numpy as np
from jaxtyping import Float

from burstflow.arrays import Array
from burstflow.io.model_file import Fit
from burstflow.model.conditions import Condition
from burstflow.model.ensemble import Ensemble, Member
from burstflow.model.ode import mrna_velocity, protein_velocity
from burstflow.model.parameters import Cells
from burstflow.model.regulation import activity
from burstflow.model.system import HOURS_PER_UNIT, System

_CELLS_PER_BLOCK = 256


@dataclass(frozen=True)
class Velocities:
    """Per unit of the user's time. mRNA is in counts at depth 1."""

    mrna: Float[np.ndarray, "genes cells"]
    """The expected mRNA behind each count."""
    mrna_velocity: Float[np.ndarray, "genes cells"]
    protein_velocity: Float[np.ndarray, "genes cells"]


def cell_velocities(system: System, fit: Fit) -> Velocities:
    snapshots, protein = fit.course.snapshots(system.protocol), fit.inference.hidden.protein
    fields = np.empty((3, *protein.shape), np.float32)
    for time, span in enumerate(snapshots.spans):
        condition = system.protocol.until(snapshots.times[time])
        for first in range(span.start, span.stop, _CELLS_PER_BLOCK):
            cells = np.arange(first, min(first + _CELLS_PER_BLOCK, span.stop))
            padded = np.resize(cells, _CELLS_PER_BLOCK)
            observed = snapshots.counts[:, padded], snapshots.depth[padded], protein[:, padded]
            block = _fields(system.ensemble, time, condition, *observed)
            fields[:, :, cells] = np.asarray(block)[:, :, : len(cells)]
    fields[1:] *= HOURS_PER_UNIT[system.clock.unit]
    return Velocities(*fields)


@jax.jit
def _fields(
    ensemble: Ensemble, time: int, condition: Condition, counts: Array, depth: Array, protein: Array
) -> Float[Array, "3 genes cells"]:
    def by_member(member: Member) -> Array:
        parameters, kinetics = member.parameters, member.parameters.kinetics
        shape, unit = kinetics.peak_shape[:, None], kinetics.peak_count[:, None]
        exposure = unit * depth * jax.numpy.exp(member.hidden_depth.log_mean[time])
        # The mean of the gamma posterior, which removes the count's Poisson noise.
        mrna = (shape * activity(parameters, protein, condition) + counts) / (shape + exposure)
        change = mrna_velocity(parameters, Cells(mrna, protein), condition)
        return jax.numpy.stack(
            [unit * mrna, unit * change, protein_velocity(parameters, protein, condition)]
        )

    return jax.vmap(by_member)(ensemble).mean(axis=0)
