"""The deterministic limit of the model: velocities, and the protein ODE."""

import jax
from jaxtyping import Float

from burstflow.arrays import Array
from burstflow.model.conditions import Condition
from burstflow.model.parameters import Cells, Parameters
from burstflow.model.regulation import activity


def protein_velocity(
    parameters: Parameters, protein: Float[Array, "genes cells"], condition: Condition
) -> Float[Array, "genes cells"]:
    """`d1 (q(P) - P)`, per hour. A held protein does not move."""
    rate = condition.protein.gain * parameters.kinetics.protein_decay
    return rate[:, None] * (activity(parameters, protein, condition) - protein)


def mrna_velocity(
    parameters: Parameters, cells: Cells, condition: Condition
) -> Float[Array, "genes cells"]:
    """`d0 (q(P) - M)`: the expected change in scaled mRNA, per hour."""
    drive = activity(parameters, cells.protein, condition)
    return parameters.kinetics.mrna_decay[:, None] * (drive - cells.mrna)


def integrate_protein(
    parameters: Parameters,
    protein: Float[Array, "genes cells"],
    condition: Condition,
    duration: Float[Array, ""] | float,
    n_steps: int,
) -> Float[Array, "genes cells"]:
    """Solve the protein ODE under one condition by the exponential midpoint rule.

    The rule is of second order, and keeps proteins in range however fast they decay.
    """
    half_kept = jax.numpy.exp(
        -parameters.kinetics.protein_decay[:, None] * duration / (2 * n_steps)
    )

    def relax(start: Array, read_at: Array, kept: Array) -> Array:
        drive = activity(parameters, read_at, condition)
        return condition.protein(drive + (start - drive) * kept)

    def step(protein: Array, _: None) -> tuple[Array, None]:
        return relax(protein, relax(protein, protein, half_kept), half_kept**2), None

    return jax.lax.scan(step, condition.protein(protein), length=n_steps)[0]
