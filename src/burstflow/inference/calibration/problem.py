"""What calibration minimises: simulate particles freely, and compare them with every snapshot."""

from dataclasses import replace
from functools import partial

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Bool, Float, PRNGKeyArray

from burstflow.arrays import Array
from burstflow.data.groups import CellGroup, GroupedCells
from burstflow.inference.calibration.adjoint import (
    Dynamics,
    LastSteps,
    Runs,
    Setting,
    Tape,
    blank_tape,
    simulate,
)
from burstflow.inference.calibration.free_parameters import (
    FirstCells,
    FreeParameters,
    PriorCentre,
    first_unit,
    to_parameters,
    to_sample_effects,
)
from burstflow.inference.calibration.grid import MOST_STEPS, Grid, ancestors, make_grid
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
from burstflow.inference.calibration.steady_start import control_grid, has_measured_control
from burstflow.inference.calibration.technical import cell_factors
from burstflow.inference.hidden import with_hidden_depth
from burstflow.inference.start import draw_first_mrna
from burstflow.inference.tuning import TUNING
from burstflow.model.conditions import Clamp, Condition, Protocol
from burstflow.model.ensemble import Member, normal_scores
from burstflow.model.parameters import select, stack
from burstflow.model.regulation import activity, mean_level
from burstflow.model.stepped import SLICES, Noise, Particles, descendants, noise_pool, step_rates


class GroupSimulation(eqx.Module):
    """How one group of cells is simulated."""

    first_cells: FirstCells
    first_condition: Condition
    runs: Runs
    """The measured course and then, if any group needs one, a control."""
    stated_depth: Float[Array, "times particles"]
    depth_score: Float[Array, "times particles"]
    """Each particle's hidden depth as a normal score, which is new at each time."""
    starts_at_rest: Bool[Array, ""]
    needs_control: Bool[Array, ""]
    """Whether a steady start calls for a simulated control, since none was measured."""


class Problem(eqx.Module):
    """All that stays fixed while the free parameters move."""

    centre: PriorCentre
    groups: GroupSimulation
    """The simulation of every group, stacked."""
    noise: Float[Array, " pool"]

    @property
    def has_control(self) -> bool:
        return self.groups.runs.borders.shape[1] > 2

    def blank_tape(self) -> Tape:
        n_layers, n_genes = self.centre.mean_logit.shape
        shape = n_genes, self.groups.stated_depth.shape[-1]
        n_steps = self.groups.runs.steps.durations.shape[1]
        return blank_tape(n_steps, n_layers, shape, self.centre.growth is not None)


class Turn(eqx.Module):
    """The group that stands for them all in one step of the optimiser."""

    group: GroupSimulation
    observed: ObservedMoments
    chance: Float[Array, ""]
    """The share of the turns that this group gets."""
    pool: PooledCovariance
    control_weight: Float[Array, ""]
    """The share of its full weight that the simulated control has. At 0 it is not simulated."""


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
    lacks_control = not has_measured_control(grouped)

    def simulation(group: CellGroup) -> GroupSimulation:
        mrna = draw_first_mrna(with_hidden_depth(group, np.zeros(len(times)), depth_spread), rng)
        foreign = group.borrowed and group.sample not in own_start
        first_condition = group.protocol.until(0.0)
        return GroupSimulation(
            first_cells=FirstCells(mrna, np.array(group.sample), np.array(foreign)),
            first_condition=first_condition,
            runs=course_and_control(times, group.protocol, n_steps, lacks_control),
            stated_depth=rng.permuted(group.depth_quantiles(times, n_particles), axis=1),
            depth_score=rng.permuted(np.tile(normal_scores(n_particles), (len(times), 1)), axis=1),
            # With no stimulus, only a start away from rest can make anything change.
            starts_at_rest=np.array(len(first_condition.stimulus) > 0 and not group.treated),
            needs_control=np.array(lacks_control and not group.treated),
        )

    groups = stack([simulation(group) for group in grouped.groups])
    return jax.device_put(Problem(centre, groups, noise_pool(n_genes, n_particles, rng)))


def course_and_control(
    times: Float[np.ndarray, " times"], protocol: Protocol, n_steps: int, with_control: bool
) -> Runs:
    def grids(n_steps: int) -> list[Grid]:
        control = control_grid(times[-1], protocol.until(0.0), n_steps)
        return [make_grid(times, protocol, n_steps), control][: 1 + with_control]

    return join_grids(grids(n_steps), sum(len(one.steps.durations) for one in grids(MOST_STEPS)))


def join_grids(grids: list[Grid], capacity: int) -> Runs:
    """List the grids' steps in a table of this length, so that every grid has the same shape."""
    borders = np.cumsum([0, *(len(grid.steps.durations) for grid in grids)])
    steps = jax.tree.map(lambda *parts: np.concatenate(parts), *(grid.steps for grid in grids))
    ends = [first + grid.snapshot_step for first, grid in zip(borders[:-1], grids, strict=True)]
    # Unlike a repeat, padding refuses a table that is too short.
    rows = np.pad(np.arange(borders[-1]), (0, capacity - borders[-1]))
    return Runs(select(steps, rows), borders, np.concatenate(ends))


def loss(
    free: FreeParameters, problem: Problem, turn: Turn, tape: Tape, key: PRNGKeyArray
) -> tuple[Float[Array, ""], tuple[Moments, Tape]]:
    """Estimate the negative log posterior, less the L1 penalty. Also give the particles' moments.

    A control is sequenced as the group's first cells were, and compared with those cells.
    """
    centre, group, observed = problem.centre, turn.group, turn.observed
    member = to_sample_effects(free, centre, group.first_cells).under(to_parameters(free, centre))
    parameters, n_times = member.parameters, len(group.stated_depth)
    place, places, normals = _draw(member, group, key)
    cells = jax.tree.map(partial(_window, place, group.stated_depth.shape[1]), member.start)
    first_activity = activity(parameters, cells.protein, group.first_condition)

    rates = step_rates(parameters.kinetics, group.runs.steps)
    start = Particles(cells.mrna, cells.protein, first_activity)
    dynamics = Dynamics(parameters, rates, start)
    control_weight = turn.control_weight * group.needs_control
    setting = Setting(group.runs, 1 + (control_weight > 0), Noise(problem.noise, places))
    last_steps, tape = simulate(dynamics, setting, tape)

    first_count = first_unit(free, centre, group.first_cells)
    unit = _units(member, group, first_count) * cell_factors(member.loadings, normals)
    # Without the barrier, XLA would fuse this gradient into one loop that it cannot vectorise.
    unit = jax.lax.optimization_barrier(unit)
    law = _count_law(member, group.runs, last_steps, tape.parent, unit)
    moments = turn.pool.join(particle_moments(law, centre.features))
    if observed.n_clones is not None:
        ancestor = ancestors(tape.parent, group.runs.snapshot_step[: n_times - 1])
        lagged = lagged_covariance(select(law, slice(n_times - 1)), centre.features, ancestor)
        moments = replace(moments, lagged=jnp.exp(free.log_relatedness) * lagged)

    weight = jnp.where(jnp.arange(len(observed.n_cells)) < n_times, 1, control_weight)
    unrest = rest_penalty(first_activity.mean(axis=1), observed.first_mean / first_count)
    n_at_rest = group.starts_at_rest * jnp.minimum(observed.n_cells[0], TUNING.trusted_cells)
    log_depth = member.hidden_depth.log_mean
    total = (
        negative_log_likelihood(moments, replace(observed, n_cells=weight * observed.n_cells))
        + TUNING.rest_weight * n_at_rest * unrest
        + depth_change_penalty(log_depth, observed.n_cells[:n_times], len(first_count))
    )
    return total / turn.chance + smooth_penalty(free), (moments, tape)


def _draw(member: Member, group: GroupSimulation, key: PRNGKeyArray) -> tuple[Array, Array, Array]:
    """Draw a place among the starting cells, places in the noise, and the hidden factors' normals.

    They come from one call, because each call of JAX's generator is slow to compile.
    """
    n_factors, n_genes = member.loadings.shape
    n_places = 1 + SLICES * len(group.runs.steps.durations)
    n_normals = n_factors * (n_genes + group.stated_depth.shape[1])
    uniforms = jax.random.uniform(key, (n_places + n_normals,), minval=1e-7)
    normals = jax.scipy.special.ndtri(uniforms[n_places:]).reshape(n_factors, -1)
    return uniforms[0], uniforms[1:n_places].reshape(-1, SLICES), normals


def _window(place: Array, width: int, values: Float[Array, "genes cells"]) -> Array:
    """Take consecutive cells from a place between 0 and 1, and wrap round at the end."""
    n_cells = values.shape[1]
    repeated = jnp.pad(values, [(0, 0), (0, width)], "wrap")
    return jax.lax.dynamic_slice_in_dim(repeated, (place * n_cells).astype(int), width, axis=1)


def _units(
    member: Member, group: GroupSimulation, first_count: Float[Array, " genes"]
) -> Float[Array, "snapshots genes particles"]:
    """Give the mean count at full activity, apart from each particle's hidden factors."""
    hidden, peak_count = member.hidden_depth, member.parameters.kinetics.peak_count
    later = (peak_count * member.library_factor * jnp.exp(hidden.log_mean)[:, None])[1:]
    by_gene = jnp.vstack([first_count, later])
    by_particle = group.stated_depth * hidden.factor(group.depth_score)
    time = np.arange(len(group.runs.snapshot_step)) + 1
    time[time >= len(by_gene)] = 0
    return by_gene[time, :, None] * by_particle[time, None]


def _count_law(
    member: Member,
    runs: Runs,
    last_steps: LastSteps,
    parent: Array | None,
    unit: Float[Array, "snapshots genes particles"],
) -> CountLaw:
    kinetics, peak_shape = (
        member.parameters.kinetics,
        member.parameters.kinetics.peak_shape[:, None],
    )
    steps, parent = select((runs.steps, parent), runs.snapshot_step)
    last_steps = jax.vmap(descendants)(last_steps, parent)
    level = mean_level(last_steps.shares, kinetics.levels)
    rate = jax.vmap(Clamp.__call__)(steps.conditions.bursts, level)
    kept = jnp.exp(-kinetics.mrna_decay[:, None] * steps.durations[:, None, None])
    return CountLaw(unit * kept * last_steps.mrna, peak_shape * rate, unit / peak_shape, kept)
