"""Setting up the calibration of one time course, and running many descents on it."""

from dataclasses import dataclass

import jax
import numpy as np
from jaxtyping import Float

from burstflow.inference.calibration.descent import Descent, descend
from burstflow.inference.calibration.evidence import Evidence
from burstflow.inference.calibration.features import feature_scale
from burstflow.inference.calibration.grid import make_grid
from burstflow.inference.calibration.objective import Problem
from burstflow.inference.calibration.unknowns import Anchor, Unknowns, to_member
from burstflow.inference.depth import with_hidden_depth
from burstflow.inference.snapshots import Snapshots, depth_quantiles
from burstflow.inference.start import draw_first_mrna
from burstflow.model.ensemble import Member
from burstflow.model.stepped import noise_pool
from burstflow.parallel import thread_map
from burstflow.progress import Progress

# The particles' covariance must be well determined, so they stay well above the genes.
_FEWEST_PARTICLES = 128
_PARTICLES_PER_GENE = 1.9


@dataclass(frozen=True)
class Run:
    start: Unknowns
    training: Evidence
    judging: Evidence
    penalty: Float[np.ndarray, "sources targets"]


def pose_problem(
    snapshots: Snapshots,
    anchor: Anchor,
    depth_spread: float,
    n_steps: int,
    rng: np.random.Generator,
) -> Problem:
    n_genes = len(anchor.peak_count)
    n_particles = max(_FEWEST_PARTICLES, 64 * int(np.ceil(_PARTICLES_PER_GENE * n_genes / 64)))
    evened = with_hidden_depth(snapshots, np.zeros(len(snapshots.times)), depth_spread)
    problem = Problem(
        anchor=anchor,
        feature_scale=feature_scale(anchor.peak_count),
        first_mrna=draw_first_mrna(evened, rng),
        first_condition=snapshots.protocol.until(0.0),
        grid=make_grid(snapshots.times, snapshots.protocol, n_steps),
        stated_depth=rng.permuted(depth_quantiles(snapshots, n_particles)[1:], axis=1),
        noise=noise_pool(n_genes, n_particles, rng),
    )
    return jax.device_put(problem)


def descend_all(
    runs: list[Run],
    problem: Problem,
    n_steps: int,
    rng: np.random.Generator,
    progress: Progress,
    stage: str,
) -> list[Descent]:
    """A run that diverges comes back with an infinite score."""

    def finish(task: tuple[Run, int]) -> Descent:
        run, seed = task
        descent = jax.device_get(
            descend(run.start, problem, run.training, run.judging, run.penalty, n_steps, seed)
        )
        is_finite = all(np.isfinite(array).all() for array in jax.tree.leaves(descent))
        return descent if is_finite else Descent(run.start, np.array(np.inf))

    progress(stage, 0, len(runs))
    finished = []
    for descent in thread_map(finish, zip(runs, rng.integers(2**31, size=len(runs)), strict=True)):
        finished.append(descent)
        progress(stage, len(finished), len(runs))
    return finished


def member_of(unknowns: Unknowns, problem: Problem) -> Member:
    return jax.device_get(jax.jit(to_member)(unknowns, problem.anchor, problem.first_mrna))
