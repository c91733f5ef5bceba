"""The calibrated ensemble: score several trials on held-out cells, then refit on resampled ones."""

from dataclasses import dataclass, replace
from functools import partial

import jax
import numpy as np
from jaxtyping import Float, Int
from scipy.special import softmax

from burstflow.arrays import Array
from burstflow.data.groups import GroupedCells
from burstflow.errors import FitError
from burstflow.inference.calibration.effective_cells import (
    most_effective_cells,
    observe_up_to,
    sample_for,
)
from burstflow.inference.calibration.free_parameters import (
    FirstCells,
    FreeParameters,
    PriorCentre,
    to_parameters,
    to_sample_effects,
)
from burstflow.inference.calibration.grid import (
    FEWEST_STEPS,
    fewest_sufficient_steps,
    is_fine_enough,
    make_grid,
)
from burstflow.inference.calibration.observed import (
    ObservedMoments,
    observe_moments,
    resample_cells,
)
from burstflow.inference.calibration.optimiser import (
    Optimum,
    Run,
    Schedule,
    optimise,
)
from burstflow.inference.calibration.problem import Problem, pose_problem
from burstflow.inference.calibration.relatives import observe_clones
from burstflow.inference.record import Calibration
from burstflow.inference.settings import CalibrationSettings
from burstflow.inference.tuning import TUNING
from burstflow.model.ensemble import SampleEffects, normal_scores
from burstflow.model.parameters import Parameters, select, stack
from burstflow.parallel import UnitMap, batch_width, filled_batches
from burstflow.progress import Progress


@dataclass(frozen=True)
class Trial:
    """A run on the training cells, which members may continue."""

    free: FreeParameters
    penalty: float
    steady: bool = False
    """Whether it assumes a steady start."""
    held_out_loss: float = np.inf
    """This is infinite until the trial has run, and if it diverged."""
    misfit: float = np.inf
    """See `Optimum.misfit`."""


@dataclass(frozen=True)
class FittedMembers:
    """The members' free parameters, with what turns them into models."""

    free: list[FreeParameters]
    centre: PriorCentre
    first_cells: FirstCells
    """The first cells of every group, stacked."""

    def parameters(self) -> Parameters:
        return stack([jax.jit(to_parameters)(free, self.centre) for free in self.free])

    def sample_effects(self, group: int) -> SampleEffects:
        first = select(self.first_cells, group)
        return stack([jax.jit(to_sample_effects)(free, self.centre, first) for free in self.free])


@dataclass(frozen=True)
class Calibrator:
    """Runs the trials and the members of one fit."""

    centre: PriorCentre
    training: GroupedCells
    training_moments: ObservedMoments
    held_out_moments: ObservedMoments
    """Every trial is scored on these same moments, so that their losses can be compared."""
    most_cells: float
    """The most cells that a snapshot counts as."""
    settings: CalibrationSettings
    rng: np.random.Generator
    progress: Progress
    units: UnitMap

    @property
    def n_cells(self) -> float:
        """The number of cells that the later snapshots count as, with the held-out ones."""
        return float(self.training_moments.n_cells[:, 1:].sum()) / (1 - TUNING.held_out_share)

    @property
    def n_scored_cells(self) -> float:
        """That number on the scale of the held-out losses, whose cap never rises."""
        return float(self.held_out_moments.n_cells[:, 1:].sum()) / TUNING.held_out_share

    def with_more_cells(self, trial: Trial) -> Calibrator:
        """Let the cells count as far as this trial's misfit allows."""
        most_cells = most_effective_cells(self.training, trial.misfit)
        cap = (1 - TUNING.held_out_share) * most_cells
        observed = observe_up_to(self.training, cap, self.centre.features, self.rng)
        return replace(self, training_moments=observed, most_cells=most_cells)

    def run_trials(self, starts: list[Trial], depth_spread: float, stage: str) -> list[Trial]:
        """Continue each trial on the training cells, and score it on the held-out ones."""
        problem = self._problem(self.training, depth_spread, FEWEST_STEPS)
        moments = self.training_moments, self.held_out_moments
        runs, steady = [self._run(trial, *moments) for trial in starts], starts[0].steady
        steps = self.settings.steady_steps if steady else self.settings.trial_steps
        schedule = _schedule(runs[0], steps, steady, TUNING.first_control_weight)
        optima = self._optimise_all(runs, problem, schedule, stage)
        return [
            replace(
                trial,
                free=one.free,
                held_out_loss=float(one.held_out_loss),
                misfit=float(one.misfit),
            )
            for trial, one in zip(starts, optima, strict=True)
        ]

    def fit_members(
        self, grouped: GroupedCells, trials: list[Trial], steady: bool
    ) -> tuple[FittedMembers, Calibration]:
        """Continue the best trials with this start, each member on its own subsample of cells."""
        all_losses, n_members = _losses(trials), self.settings.members
        losses = np.where([trial.steady == steady for trial in trials], all_losses, np.inf)
        best = trials[losses.argmin()].free
        # The grid is rebuilt for the fitted speed, and the starting cells for the fitted depth.
        kinetics = jax.device_get(jax.jit(to_parameters)(best, self.centre)).kinetics
        n_steps = fewest_sufficient_steps(grouped.times, kinetics)
        grid = make_grid(grouped.times, grouped.groups[0].protocol, n_steps)
        problem = self._problem(grouped, best.hidden_spread, n_steps)

        parents = _choose_parents(losses, n_members, grouped.n_genes)
        factors = _penalty_factors(best.edges.shape[1:], n_members, self.rng)
        padded, runs = sample_for(grouped, self.most_cells, self.rng), []
        resampled = resample_cells(padded, self.most_cells, n_members, self.rng)
        clones = observe_clones(grouped, self.centre.features, self.most_cells)
        for parent, weights, factor in zip(parents, resampled, factors, strict=True):
            observed = observe_moments(padded, weights, self.centre.features, clones)
            runs.append(self._run(trials[parent], observed, observed, factor))
        schedule = _schedule(runs[0], self.settings.member_steps, steady, 1.0)
        optima = self._optimise_all(runs, problem, schedule, "Calibrating the ensemble")

        kept = np.isfinite(_losses(optima))
        record = Calibration(
            held_out_loss=all_losses,
            members=np.bincount(parents[kept], minlength=len(trials)),
            diverged=int(np.isinf(all_losses).sum() + (~kept).sum()),
            n_steps=len(grid.steps.durations),
            steps_suffice=is_fine_enough(grid, kinetics),
            steady_start=steady,
            most_cells=self.most_cells,
        )
        members = [optima[index].free for index in np.flatnonzero(kept)]
        first_cells = jax.device_get(problem.groups.first_cells)
        return FittedMembers(members, self.centre, first_cells), record

    def _problem(self, grouped: GroupedCells, depth_spread: float, n_steps: int) -> Problem:
        cells_per_time = self.n_cells / np.count_nonzero(self.training_moments.n_cells[:, 1:])
        return pose_problem(grouped, self.centre, depth_spread, n_steps, cells_per_time, self.rng)

    def _run(
        self,
        trial: Trial,
        training: ObservedMoments,
        held_out: ObservedMoments,
        factor: Array | float = 1.0,
    ) -> Run:
        penalty = np.full(trial.free.edges.shape[1:], trial.penalty * factor, np.float32)
        return Run(trial.free, training, held_out, penalty, np.array(self.rng.integers(2**31)))

    def _optimise_all(
        self, runs: list[Run], problem: Problem, schedule: Schedule, stage: str
    ) -> list[Optimum]:
        """Run them as units of work. One that diverges comes back with an infinite loss."""
        batches = filled_batches(runs, batch_width(self.settings.members))
        self.progress(stage, 0, len(runs))
        optima: list[Optimum] = []
        for arrays in self.units(partial(_optimise_unit, problem, schedule), batches):
            for index, run in enumerate(runs[len(optima) :][: len(arrays[0])]):
                optimum, own = (
                    Optimum(run.start, np.array(np.inf), np.array(np.inf)),
                    select(arrays, index),
                )
                if all(np.isfinite(array).all() for array in own):
                    optimum = jax.tree.unflatten(jax.tree.structure(optimum), own)
                optima.append(optimum)
            self.progress(stage, len(optima), len(runs))
        return optima


def best_trial(trials: list[Trial]) -> Trial:
    return min(trials, key=lambda trial: trial.held_out_loss)


def _schedule(run: Run, n_steps: int, steady: bool, first_control_weight: float) -> Schedule:
    """Let the groups take turns in proportion to their cells."""
    n_cells = np.asarray(run.training.n_cells)[:, 1:].sum(axis=1)
    # A step sees one group, so more groups take more steps.
    n_steps = int(n_steps * min(len(n_cells) ** 0.5, TUNING.most_effort))
    values = n_steps, n_cells / n_cells.sum(), steady, first_control_weight
    return Schedule(*map(np.asarray, values))


def _optimise_unit(problem: Problem, schedule: Schedule, runs: list[Run]) -> list[np.ndarray]:
    return jax.tree.leaves(jax.device_get(optimise(stack(runs), problem, schedule)))


def _losses(runs: list[Optimum] | list[Trial]) -> Float[np.ndarray, " runs"]:
    losses = np.array([run.held_out_loss for run in runs], float)
    if np.isinf(losses).all():
        raise FitError(
            f"All {len(losses)} runs of the calibration diverged, so there is no network to "
            "report. Check the time unit and the decay rates."
        )
    return losses


def _choose_parents(
    held_out_loss: np.ndarray, n_members: int, n_genes: int
) -> Int[np.ndarray, " members"]:
    """Share the members among the trials in proportion to `exp(-loss / (2 + genes))`.

    The likelihood is tempered, because chance differences between two fits grow with the genes.
    """
    cumulative = np.cumsum(softmax(-held_out_loss / (2 + n_genes)))
    return np.searchsorted(cumulative, (np.arange(n_members) + 0.5) / n_members)


def _penalty_factors(
    shape: tuple[int, ...], n_members: int, rng: np.random.Generator
) -> Float[np.ndarray, "members sources targets"]:
    """Draw a stratified log-normal factor on each member's L1 weight for each edge.

    Where the data cannot choose between two regulators, the members then differ, as they should.
    """
    scores = rng.permuted(np.broadcast_to(normal_scores(n_members), (*shape, n_members)), axis=-1)
    return np.exp(TUNING.penalty_spread * np.moveaxis(scores, -1, 0))
