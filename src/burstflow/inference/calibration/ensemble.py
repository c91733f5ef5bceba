"""The calibrated ensemble: try several starts on held-out cells, then refit on resampled ones."""

from dataclasses import dataclass

import jax
import numpy as np
from jaxtyping import Float, Int
from scipy.special import ndtri, softmax

from burstflow.errors import FitError
from burstflow.inference.calibration.descent import Descent, descend
from burstflow.inference.calibration.evidence import (
    Evidence,
    gather_evidence,
    resample_cells,
    split_cells,
)
from burstflow.inference.calibration.features import feature_scale
from burstflow.inference.calibration.grid import FEWEST_STEPS, make_grid, steps_needed
from burstflow.inference.calibration.objective import Problem
from burstflow.inference.calibration.unknowns import (
    Anchor,
    Unknowns,
    from_loop,
    make_anchor,
    to_member,
    without_edges,
)
from burstflow.inference.depth import with_hidden_depth
from burstflow.inference.mixture import Mixture
from burstflow.inference.snapshots import Snapshots, depth_quantiles, sample_panel
from burstflow.inference.start import draw_first_mrna
from burstflow.model.ensemble import Ensemble, Member
from burstflow.model.parameters import Kinetics, Network, stack
from burstflow.parallel import thread_map
from burstflow.progress import Progress, silent

_MOST_CELLS_PER_TIME = 2048
# Each member's penalty on each edge is multiplied by a log-normal number of this spread. Where the
# data cannot choose between two regulators, members then differ, as they should.
_PENALTY_SPREAD = 0.3
_TEMPER = 5.0
_PARTICLES = 256


@dataclass(frozen=True)
class CalibrationSettings:
    members: int = 12
    penalties: tuple[float, ...] = (1.0, 2.5)
    """The L1 weights that are tried, each from the loop's network and from none."""
    trial_steps: int = 300
    member_steps: int = 200


@dataclass(frozen=True)
class Calibration:
    """How the ensemble came about. The arrays have an entry for each trial."""

    starts: tuple[str, ...]
    penalties: Float[np.ndarray, " trials"]
    held_out_loss: Float[np.ndarray, " trials"]
    """Infinite for a trial that diverged."""
    members: Int[np.ndarray, " trials"]
    """The members that began from each trial."""
    diverged: int
    """Trials and members that were dropped."""
    n_steps: int
    """Of the stepped simulator, for the members."""


@dataclass(frozen=True)
class _Run:
    start: Unknowns
    training: Evidence
    judging: Evidence
    penalty: Float[np.ndarray, "sources targets"]


def calibrate(
    snapshots: Snapshots,
    mixture: Mixture,
    kinetics: Kinetics,
    loop_network: Network,
    settings: CalibrationSettings,
    rng: np.random.Generator,
    progress: Progress = silent,
) -> tuple[Ensemble, Calibration]:
    panel = sample_panel(snapshots, _MOST_CELLS_PER_TIME, rng)
    anchor = make_anchor(mixture, kinetics, panel.conditions.stimulus)
    scale, n_times = feature_scale(anchor.peak_count), len(snapshots.times)
    starts = {
        "loop": from_loop(anchor, n_times, loop_network, mixture),
        "empty": without_edges(anchor, n_times),
    }
    shape = starts["empty"].edges.shape

    tried = [(name, penalty) for name in starts for penalty in settings.penalties]
    training, held_out = (gather_evidence(panel, weights, scale) for weights in split_cells(panel))
    problem = _pose(snapshots, anchor, draw_first_mrna(snapshots, rng), FEWEST_STEPS, rng)
    runs = [
        _Run(starts[name], training, held_out, np.full(shape, penalty)) for name, penalty in tried
    ]
    trials = _descend_all(
        runs, problem, settings.trial_steps, rng, progress, "Calibrating from several starts"
    )
    losses = np.array([trial.score if _is_finite(trial) else np.inf for trial in trials])

    # The best trial knows the speed and the hidden depth, which the grid and the start depend on.
    best = _member(trials[losses.argmin()].unknowns, problem)
    evened = with_hidden_depth(snapshots, np.zeros(n_times), float(best.hidden_depth.spread))
    problem = _pose(
        snapshots,
        anchor,
        draw_first_mrna(evened, rng),
        steps_needed(snapshots, best.parameters.kinetics),
        rng,
    )

    def resampled(trial: int) -> _Run:
        evidence = gather_evidence(panel, resample_cells(panel, rng), scale)
        penalty = tried[trial][1] * rng.lognormal(0, _PENALTY_SPREAD, shape)
        return _Run(trials[trial].unknowns, evidence, evidence, penalty)

    parents = _choose_parents(losses, settings.members)
    fits = _descend_all(
        list(map(resampled, parents)),
        problem,
        settings.member_steps,
        rng,
        progress,
        "Calibrating the ensemble",
    )
    kept = np.array(list(map(_is_finite, fits)))
    record = Calibration(
        starts=tuple(name for name, _ in tried),
        penalties=np.array([penalty for _, penalty in tried]),
        held_out_loss=losses,
        members=np.bincount(parents[kept], minlength=len(tried)),
        diverged=int(np.isinf(losses).sum() + (~kept).sum()),
        n_steps=len(problem.grid.steps.durations),
    )
    return stack([_member(fit.unknowns, problem) for fit in fits if _is_finite(fit)]), record


def _pose(
    snapshots: Snapshots,
    anchor: Anchor,
    first_mrna: np.ndarray,
    n_steps: int,
    rng: np.random.Generator,
) -> Problem:
    n_genes = len(anchor.peak_count)
    # The particles' covariance must be well determined, so they stay well above the genes.
    n_particles = max(_PARTICLES, 64 * int(np.ceil(2 * n_genes / 64)))
    problem = Problem(
        anchor=anchor,
        feature_scale=feature_scale(anchor.peak_count),
        first_mrna=first_mrna,
        first_condition=snapshots.protocol.until(0.0),
        grid=make_grid(snapshots, n_steps),
        stated_depth=rng.permuted(depth_quantiles(snapshots, n_particles)[1:], axis=1),
        depth_score=ndtri((np.arange(n_particles) + 0.5) / n_particles),
        noise=rng.standard_exponential(2**19 + n_genes * n_particles, np.float32),
    )
    return jax.device_put(problem)


def _descend_all(
    runs: list[_Run],
    problem: Problem,
    n_steps: int,
    rng: np.random.Generator,
    progress: Progress,
    stage: str,
) -> list[Descent]:
    def finish(task: tuple[_Run, int]) -> Descent:
        run, seed = task
        return jax.device_get(
            descend(run.start, problem, run.training, run.judging, run.penalty, n_steps, seed)
        )

    progress(stage, 0, len(runs))
    finished = []
    for descent in thread_map(finish, zip(runs, rng.integers(2**31, size=len(runs)), strict=True)):
        finished.append(descent)
        progress(stage, len(finished), len(runs))
    if not any(map(_is_finite, finished)):
        raise FitError(
            f"All {len(runs)} runs of the calibration diverged, so there is no network to report. "
            "Check the time unit and the decay rates, or try --no-calibrate (calibrate=False)."
        )
    return finished


def _choose_parents(held_out_loss: np.ndarray, n_members: int) -> Int[np.ndarray, " members"]:
    """Share the members among the trials by their tempered held-out likelihood."""
    cumulative = np.cumsum(softmax(-held_out_loss / _TEMPER))
    return np.searchsorted(cumulative, (np.arange(n_members) + 0.5) / n_members)


def _is_finite(descent: Descent) -> bool:
    return all(np.isfinite(array).all() for array in jax.tree.leaves(descent))


def _member(unknowns: Unknowns, problem: Problem) -> Member:
    return jax.device_get(jax.jit(to_member)(unknowns, problem.anchor, problem.first_mrna))
