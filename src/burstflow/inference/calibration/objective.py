"""The loss of calibration: simulate particles freely, and compare them with every snapshot."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Bool, Float, PRNGKeyArray

from burstflow.arrays import Array
from burstflow.inference.calibration.anchor import Anchor
from burstflow.inference.calibration.evidence import Evidence
from burstflow.inference.calibration.features import Moments, misfit, particle_moments
from burstflow.inference.calibration.grid import Grid
from burstflow.inference.calibration.pooling import Pool
from burstflow.inference.calibration.priors import depth_quorum, smooth_penalty
from burstflow.inference.calibration.unknowns import (
    Origin,
    Unknowns,
    first_unit,
    to_batch,
    to_parameters,
)
from burstflow.model.conditions import Condition
from burstflow.model.ensemble import normal_scores
from burstflow.model.parameters import select
from burstflow.model.regulation import activity
from burstflow.model.stepped import run_steps

# Cells may not be at rest when first measured, so that assumption counts for a share of a cell.
_REST_WEIGHT = 0.2


class Arm(eqx.Module):
    """How one group of cells is simulated."""

    origin: Origin
    first_condition: Condition
    grid: Grid
    stated_depth: Float[Array, "gaps particles"]
    starts_at_rest: Bool[Array, ""]


class Problem(eqx.Module):
    """All that stays fixed while the unknowns move."""

    anchor: Anchor
    arms: Arm
    """Stacked by group."""
    noise: Float[Array, " pool"]


def loss(
    unknowns: Unknowns,
    problem: Problem,
    arm: Arm,
    evidence: Evidence,
    chance: Array | float,
    pool: Pool,
    key: PRNGKeyArray,
) -> tuple[Float[Array, ""], Moments]:
    """The negative log posterior, but for the edges' penalty; and the particles' moments.

    One group, which was drawn with this chance, stands for them all.
    """
    anchor = problem.anchor
    member = to_batch(unknowns, anchor, arm.origin).under(to_parameters(unknowns, anchor))
    parameters, hidden = member.parameters, member.hidden_depth

    start_key, noise_key = jax.random.split(key)
    n_starts, n_particles = arm.origin.mrna.shape[1], arm.stated_depth.shape[1]
    chosen = (jax.random.randint(start_key, (), 0, n_starts) + jnp.arange(n_particles)) % n_starts
    start = select(member.start, (slice(None), chosen))
    first_activity = activity(parameters, start.protein, arm.first_condition)
    path = run_steps(parameters, start, first_activity, arm.grid.steps, problem.noise, noise_key)

    depth = (
        arm.stated_depth
        * jnp.exp(hidden.log_mean[1:, None])
        * hidden.factor(normal_scores(n_particles))
    )
    unit = parameters.kinetics.peak_count
    expected = path.mrna[arm.grid.snapshot_step] * unit[:, None] * depth[:, None]
    moments = pool.join(particle_moments(expected, anchor.features))

    observed = evidence.first_mean / first_unit(unknowns, anchor, arm.origin)
    unrest = arm.starts_at_rest * _unrest(first_activity.mean(axis=1), observed)
    total = (
        evidence.n_cells[1:] @ misfit(moments, evidence.later)
        + _REST_WEIGHT * evidence.n_cells[0] * unrest
        + depth_quorum(hidden.log_mean, evidence.n_cells, len(unit))
    )
    return total / chance + smooth_penalty(unknowns), moments


def _unrest(rate: Float[Array, " genes"], observed: Float[Array, " genes"]) -> Float[Array, ""]:
    """How far the first time's activity is from sustaining its mean mRNA.

    A stimulus that is on at every step cannot be told from the basal logit. Only the first time,
    taken to be at rest, separates the two.
    """
    deviance = rate - observed + observed * jnp.log((observed + 1e-9) / rate)
    # A gene that is wrongly on in full has no gradient through its rate, and would stay stuck.
    far_too_active = jax.lax.stop_gradient(jnp.maximum(rate - observed - 0.3, 0))
    return (deviance - far_too_active * jnp.log(1.00001 - rate)).sum()
