"""What calibration minimises: simulate particles freely, and compare them with every snapshot."""

from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Bool, Float, PRNGKeyArray

from burstflow.arrays import Array
from burstflow.data.groups import CellGroup, GroupedCells
from burstflow.inference.calibration.free_parameters import (
    FirstCells,
    FreeParameters,
    PriorCentre,
    first_unit,
    to_parameters,
    to_sample_effects,
)
from burstflow.inference.calibration.grid import Grid, ancestors, make_grid
from burstflow.inference.calibration.likelihood import negative_log_likelihood
from burstflow.inference.calibration.moments import (
    CountLaw,
    Moments,
    PooledCovariance,
    count_particles,
    particle_moments,
)
from burstflow.inference.calibration.observed import ObservedMoments
from burstflow.inference.calibration.priors import (
    depth_change_penalty,
    rest_penalty,
    smooth_penalty,
)
from burstflow.inference.calibration.relatives import lagged_covariance
from burstflow.inference.calibration.steady_start import (
    control_grid,
    control_observations,
    has_measured_control,
)
from burstflow.inference.calibration.technical import cell_factors
from burstflow.inference.hidden import with_hidden_depth
from burstflow.inference.start import draw_first_mrna
from burstflow.inference.tuning import TUNING
from burstflow.model.conditions import Condition
from burstflow.model.ensemble import Member, normal_scores
from burstflow.model.parameters import select, stack
from burstflow.model.regulation import activity
from burstflow.model.stepped import noise_pool, run_steps


class GroupSimulation(eqx.Module):
    """How one group of cells is simulated."""

    first_cells: FirstCells
    first_condition: Condition
    grid: Grid
    stated_depth: Float[Array, "times particles"]
    depth_score: Float[Array, "times particles"]
    """Each particle's hidden depth as a normal score, which is new at each time."""
    starts_at_rest: Bool[Array, ""]
    control_grid: Grid
    needs_control: Bool[Array, ""]
    """Whether a steady start calls for a simulated control, since none was measured."""


class Problem(eqx.Module):
    """All that stays fixed while the free parameters move."""

    centre: PriorCentre
    groups: GroupSimulation
    """The simulation of every group, stacked."""
    noise: Float[Array, " pool"]


def pose_problem(
    grouped: GroupedCells,
    centre: PriorCentre,
    depth_spread: float,
    n_steps: int,
    cells_per_time: float,
    rng: np.random.Generator,
) -> Problem:
    n_genes, times = grouped.n_genes, grouped.times
    with_growth = centre.growth is not None
    n_particles = count_particles(n_genes, len(grouped.groups), with_growth, cells_per_time)
    own_start = {group.sample for group in grouped.groups if not (group.borrowed or group.treated)}
    measured_control = has_measured_control(grouped)

    def simulation(group: CellGroup) -> GroupSimulation:
        mrna = draw_first_mrna(with_hidden_depth(group, np.zeros(len(times)), depth_spread), rng)
        foreign = group.borrowed and group.sample not in own_start
        first_condition = group.protocol.until(0.0)
        return GroupSimulation(
            first_cells=FirstCells(mrna, np.array(group.sample), np.array(foreign)),
            first_condition=first_condition,
            grid=make_grid(times, group.protocol, n_steps),
            stated_depth=rng.permuted(group.depth_quantiles(times, n_particles), axis=1),
            depth_score=rng.permuted(np.tile(normal_scores(n_particles), (len(times), 1)), axis=1),
            # With no stimulus, only a start away from rest can make anything change.
            starts_at_rest=np.array(len(first_condition.stimulus) > 0 and not group.treated),
            control_grid=control_grid(times[-1], first_condition, n_steps),
            needs_control=np.array(not (group.treated or measured_control)),
        )

    groups = stack([simulation(group) for group in grouped.groups])
    return jax.device_put(Problem(centre, groups, noise_pool(n_genes, n_particles, rng)))


def loss(
    free: FreeParameters,
    problem: Problem,
    group: GroupSimulation,
    observed: ObservedMoments,
    chance: Array | float,
    pool: PooledCovariance,
    key: PRNGKeyArray,
) -> tuple[Float[Array, ""], Moments]:
    """Estimate the negative log posterior, less the L1 penalty. Also give the particles' moments.

    One group, which was drawn with this chance, stands for them all.
    """
    centre, member = problem.centre, _member(free, problem, group)
    log_depth, peak_count = member.hidden_depth.log_mean, member.parameters.kinetics.peak_count
    depth = group.stated_depth * jnp.exp(log_depth[:, None])
    unit = ((peak_count * member.library_factor)[..., None] * depth[:, None])[1:]
    unit *= member.hidden_depth.factor(group.depth_score[1:, None])
    first_activity, law, parent = _simulate(member, group, group.grid, unit, problem, key)
    moments = pool.join(particle_moments(law, centre.features))
    if observed.n_clones is not None:
        lagged = lagged_covariance(law, centre.features, ancestors(parent, group.grid))
        moments = replace(moments, lagged=jnp.exp(free.log_relatedness) * lagged)

    first_mrna = observed.first_mean / first_unit(free, centre, group.first_cells)
    unrest = group.starts_at_rest * rest_penalty(first_activity.mean(axis=1), first_mrna)
    total = (
        negative_log_likelihood(moments, observed)
        + TUNING.rest_weight * jnp.minimum(observed.n_cells[0], TUNING.trusted_cells) * unrest
        + depth_change_penalty(log_depth, observed.n_cells, len(peak_count))
    )
    return total / chance + smooth_penalty(free), moments


def control_loss(
    free: FreeParameters,
    problem: Problem,
    group: GroupSimulation,
    observed: ObservedMoments,
    chance: Array | float,
    pool: PooledCovariance,
    key: PRNGKeyArray,
) -> tuple[Float[Array, ""], Moments]:
    """Estimate the term that a steady start adds to `loss`. Also give the particles' moments.

    The group is simulated with no stimulus, sequenced as its first cells were, and compared with
    those cells.
    """
    centre, member = problem.centre, _member(free, problem, group)
    unit = first_unit(free, centre, group.first_cells)[None, :, None] * group.stated_depth[0]
    unit *= member.hidden_depth.factor(group.depth_score[0])
    _, law, _ = _simulate(member, group, group.control_grid, unit, problem, key)
    moments = pool.join(particle_moments(law, centre.features))
    return negative_log_likelihood(moments, control_observations(observed)) / chance, moments


def _member(free: FreeParameters, problem: Problem, group: GroupSimulation) -> Member:
    effects = to_sample_effects(free, problem.centre, group.first_cells)
    return effects.under(to_parameters(free, problem.centre))


def _simulate(
    member: Member,
    group: GroupSimulation,
    grid: Grid,
    unit: Float[Array, "#snapshots genes particles"],
    problem: Problem,
    key: PRNGKeyArray,
) -> tuple[Float[Array, "genes particles"], CountLaw, Array | None]:
    """Give the particles' first activity, the law of their later counts, and any parents.

    `unit` is the mean count at full activity, apart from each particle's hidden factors.
    """
    start_key, noise_key, factor_key = jax.random.split(key, 3)
    parameters, kinetics = member.parameters, member.parameters.kinetics
    n_starts, n_particles = member.start.mrna.shape[1], group.stated_depth.shape[1]
    chosen = (jax.random.randint(start_key, (), 0, n_starts) + jnp.arange(n_particles)) % n_starts
    start = select(member.start, (slice(None), chosen))
    first_activity = activity(parameters, start.protein, group.first_condition)
    path = run_steps(parameters, start, first_activity, grid.steps, problem.noise, noise_key)

    unit *= cell_factors(member.loadings, n_particles, factor_key)
    last, peak_shape = grid.snapshot_step, kinetics.peak_shape[:, None]
    law = CountLaw(
        inherited=unit * path.inherited[last],
        shape=peak_shape * path.activity[last],
        burst_size=jnp.broadcast_to(unit / peak_shape, path.mrna[last].shape),
        kept=jnp.exp(-kinetics.mrna_decay[:, None] * grid.steps.durations[last, None, None]),
    )
    return first_activity, law, path.parent
