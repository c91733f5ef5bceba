"""Where each real cell is heading."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from burstflow.io.model_file import Fit
from burstflow.model.ensemble import mean_member
from burstflow.model.system import HOURS_PER_UNIT, System


@dataclass(frozen=True)
class Velocities:
    """Per unit of the user's time. mRNA is in counts at depth 1, with no batch effect."""

    mrna: Float[np.ndarray, "genes cells"]
    """The expected mRNA behind each count."""
    mrna_velocity: Float[np.ndarray, "genes cells"]
    protein_velocity: Float[np.ndarray, "genes cells"]


def cell_velocities(system: System, fit: Fit) -> Velocities:
    """`d0 (q - M)` and `d1 (q - P)`, with q the cell's inferred activity."""
    kinetics, hidden = mean_member(system.parameters).kinetics, fit.inference.hidden
    gains = np.stack([sample.batch.gain.mean(axis=0) for sample in system.samples], axis=1)
    depth = gains[:, fit.course.design.sample_index] * hidden.depth
    shape, unit = kinetics.peak_shape[:, None], kinetics.peak_count[:, None]
    # The mean of the gamma posterior, which removes the count's Poisson noise.
    mrna = (shape * hidden.activity + fit.course.counts.T.astype(np.float32)) / (
        shape + unit * depth
    )
    hours = HOURS_PER_UNIT[system.clock.unit]
    design = fit.course.design
    # Every treatment holds its gene's protein, even where the bursts go on.
    is_free = (design.treatments == 0).T[:, design.treatment_index]
    fields = (
        unit * mrna,
        hours * kinetics.mrna_decay[:, None] * unit * (hidden.activity - mrna),
        hours * kinetics.protein_decay[:, None] * is_free * (hidden.activity - hidden.protein),
    )
    return Velocities(*map(np.asarray, fields))
