"""Setting up the calibration of one time course, and running many descents on it."""

from dataclasses import dataclass
from functools import partial

import jax
import numpy as np
from jaxtyping import Float

from burstflow.inference.calibration.anchor import Anchor
from burstflow.inference.calibration.descent import Descent, descend
from burstflow.inference.calibration.evidence import Evidence
from burstflow.inference.calibration.grid import make_grid
from burstflow.inference.calibration.objective import Arm, Problem
from burstflow.inference.calibration.pooling import count_particles
from burstflow.inference.calibration.unknowns import Origin, Unknowns, to_batch, to_parameters
from burstflow.inference.depth import with_hidden_depth
from burstflow.inference.snapshots import Experiment, Snapshots, depth_quantiles
from burstflow.inference.start import draw_first_mrna
from burstflow.model.ensemble import Batch
from burstflow.model.parameters import Parameters, select, stack
from burstflow.model.stepped import noise_pool
from burstflow.parallel import UnitMap
from burstflow.progress import Progress

# A step sees one group, so more groups take more steps: up to this many times as many.
_MOST_EFFORT = 3


@dataclass(frozen=True)
class Run:
    start: Unknowns
    training: Evidence
    judging: Evidence
    penalty: Float[np.ndarray, "sources targets"]


def pose_problem(
    experiment: Experiment,
    anchor: Anchor,
    depth_spread: float,
    n_steps: int,
    rng: np.random.Generator,
) -> Problem:
    n_genes, times = experiment.n_genes, experiment.times
    n_particles = count_particles(n_genes, len(experiment.groups), anchor.growth is not None)
    own_start = {
        group.sample for group in experiment.groups if not (group.borrowed or group.treated)
    }

    def arm(group: Snapshots) -> Arm:
        evened = with_hidden_depth(group, np.zeros(len(times)), depth_spread)
        foreign = group.borrowed and group.sample not in own_start
        first_condition = group.protocol.until(0.0)
        return Arm(
            origin=Origin(draw_first_mrna(evened, rng), np.array(group.sample), np.array(foreign)),
            first_condition=first_condition,
            grid=make_grid(times, group.protocol, n_steps),
            stated_depth=rng.permuted(depth_quantiles(group, times[1:], n_particles), axis=1),
            # With no stimulus, only a start away from rest can make anything change.
            starts_at_rest=np.array(len(first_condition.stimulus) > 0 and not group.treated),
        )

    arms = stack([arm(group) for group in experiment.groups])
    noise = noise_pool(n_genes, n_particles, rng)
    return jax.device_put(Problem(anchor, arms, noise))


def descend_all(
    runs: list[Run],
    problem: Problem,
    n_steps: int,
    rng: np.random.Generator,
    progress: Progress,
    stage: str,
    units: UnitMap,
) -> list[Descent]:
    """A run that diverges comes back with an infinite score."""
    n_groups = len(problem.arms.stated_depth)
    n_steps = int(n_steps * min(n_groups**0.5, _MOST_EFFORT))
    tasks = zip(runs, rng.integers(2**31, size=len(runs)), strict=True)
    progress(stage, 0, len(runs))
    finished = []
    for run, arrays in zip(runs, units(partial(_finish, problem, n_steps), tasks), strict=True):
        failed = Descent(run.start, np.array(np.inf))
        is_finite = all(np.isfinite(array).all() for array in arrays)
        finished.append(
            jax.tree.unflatten(jax.tree.structure(failed), arrays) if is_finite else failed
        )
        progress(stage, len(finished), len(runs))
    return finished


def _finish(problem: Problem, n_steps: int, task: tuple[Run, int]) -> list[np.ndarray]:
    run, seed = task
    descent = descend(run.start, problem, run.training, run.judging, run.penalty, n_steps, seed)
    return jax.tree.leaves(jax.device_get(descent))


@dataclass(frozen=True)
class Solution:
    """Unknowns, with the problem that gives them their meaning."""

    unknowns: Unknowns
    problem: Problem

    @property
    def parameters(self) -> Parameters:
        return jax.device_get(jax.jit(to_parameters)(self.unknowns, self.problem.anchor))

    def batch(self, group: int) -> Batch:
        origin = select(jax.device_get(self.problem.arms.origin), group)
        return jax.device_get(jax.jit(to_batch)(self.unknowns, self.problem.anchor, origin))
