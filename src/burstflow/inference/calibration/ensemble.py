"""The calibrated ensemble: try several starts on held-out cells, then refit on resampled ones."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int
from scipy.special import softmax

from burstflow.errors import FitError
from burstflow.inference.calibration.anchor import Anchor
from burstflow.inference.calibration.descent import Descent
from burstflow.inference.calibration.evidence import (
    MOST_EFFECTIVE_CELLS,
    Evidence,
    even_weights,
    gather_evidence,
    resample_cells,
)
from burstflow.inference.calibration.grid import FEWEST_STEPS, is_fine_enough, steps_needed
from burstflow.inference.calibration.problem import Run, Solution, descend_all, pose_problem
from burstflow.inference.calibration.unknowns import Unknowns
from burstflow.inference.panel import sample_panel
from burstflow.inference.snapshots import Experiment
from burstflow.model.ensemble import normal_scores
from burstflow.parallel import UnitMap
from burstflow.progress import Progress

# Each member's penalty on each edge is multiplied by a log-normal number of this spread. Where the
# data cannot choose between two regulators, members then differ, as they should.
_PENALTY_SPREAD = 0.3
# More cells of one time than these barely change its moments.
_MOST_CELLS_PER_TIME = 2048
HELD_OUT_SHARE = 0.2


@dataclass(frozen=True)
class CalibrationSettings:
    members: int = 12
    empty_penalties: tuple[float, ...] = (0.5, 1.0)
    """The L1 weight of each trial that starts with no edges."""
    loop_penalties: tuple[float, ...] = (0.7, 1.7)
    """The L1 weight of each trial that starts from the loop's network."""
    trial_steps: int = 300
    member_steps: int = 200


SMALL_ENSEMBLE = CalibrationSettings(members=2, empty_penalties=(0.7,), loop_penalties=(1.1,))
"""One trial from each start, and few members: for refits that need no error bars."""


@dataclass(frozen=True)
class Calibration:
    """How the ensemble came about. Trials are in the order of the settings' penalties."""

    held_out_loss: Float[np.ndarray, " trials"]
    """Infinite for a trial that diverged."""
    members: Int[np.ndarray, " trials"]
    """The members that began from each trial."""
    diverged: int
    """Trials and members that were dropped."""
    n_steps: int
    """Of the stepped simulator, for the members."""
    steps_suffice: bool
    """False if the fitted rates call for much shorter steps."""


@dataclass(frozen=True)
class Trial:
    penalty: float
    score: float
    solution: Solution


@dataclass(frozen=True)
class Calibrator:
    anchor: Anchor
    settings: CalibrationSettings
    rng: np.random.Generator
    progress: Progress
    units: UnitMap

    def try_start(
        self,
        training: Experiment,
        held_out: Experiment,
        start: Unknowns,
        penalties: tuple[float, ...],
        depth_spread: float,
        stage: str,
    ) -> list[Trial]:
        """Fit the training cells with each penalty, and score the fits on the held-out ones."""
        problem = pose_problem(training, self.anchor, depth_spread, FEWEST_STEPS, self.rng)
        learn, judge = (
            self._weigh(training, 1 - HELD_OUT_SHARE),
            self._weigh(held_out, HELD_OUT_SHARE),
        )
        runs = [
            Run(start, learn, judge, np.full(start.edges.shape[1:], penalty))
            for penalty in penalties
        ]
        descents = descend_all(
            runs, problem, self.settings.trial_steps, self.rng, self.progress, stage, self.units
        )
        return [
            Trial(penalty, float(descent.score), Solution(descent.unknowns, problem))
            for penalty, descent in zip(penalties, descents, strict=True)
        ]

    def grow_ensemble(
        self, experiment: Experiment, trials: list[Trial]
    ) -> tuple[list[Solution], Calibration]:
        """Carry on from the trials that predict best, each member on its own sample of cells."""
        losses = _losses(trials)
        best, n_members = best_trial(trials).solution, self.settings.members
        # The grid is rebuilt for the fitted speed, and the starting cells for the fitted depth.
        kinetics = best.parameters.kinetics
        n_steps = steps_needed(experiment.times[-1], kinetics)
        problem = pose_problem(
            experiment, self.anchor, abs(float(best.unknowns.depth_spread)), n_steps, self.rng
        )

        parents = _choose_parents(losses, n_members, len(self.anchor.peak_count))
        scores = np.broadcast_to(
            normal_scores(n_members), (*best.unknowns.edges.shape[1:], n_members)
        )
        factors = np.exp(_PENALTY_SPREAD * np.moveaxis(self.rng.permuted(scores, axis=-1), -1, 0))
        panel, runs = sample_panel(experiment, _MOST_CELLS_PER_TIME, self.rng), []
        for parent, weights, factor in zip(
            parents, resample_cells(panel, n_members, self.rng), factors, strict=True
        ):
            trial, evidence = trials[parent], gather_evidence(panel, weights, self.anchor)
            runs.append(Run(trial.solution.unknowns, evidence, evidence, trial.penalty * factor))
        fits = descend_all(
            runs,
            problem,
            self.settings.member_steps,
            self.rng,
            self.progress,
            "Calibrating the ensemble",
            self.units,
        )

        kept = np.isfinite(_losses(fits))
        record = Calibration(
            held_out_loss=losses,
            members=np.bincount(parents[kept], minlength=len(trials)),
            diverged=int(np.isinf(losses).sum() + (~kept).sum()),
            n_steps=problem.arms.grid.steps.durations.shape[1],
            steps_suffice=is_fine_enough(problem.arms.grid, kinetics),
        )
        return [Solution(fits[index].unknowns, problem) for index in np.flatnonzero(kept)], record

    def _weigh(self, cells: Experiment, share: float) -> Evidence:
        panel = sample_panel(cells, _MOST_CELLS_PER_TIME, self.rng)
        return gather_evidence(
            panel, even_weights(panel, share * MOST_EFFECTIVE_CELLS), self.anchor
        )


def best_trial(trials: list[Trial]) -> Trial:
    return min(trials, key=lambda trial: trial.score)


def _losses(descents: list[Descent] | list[Trial]) -> Float[np.ndarray, " descents"]:
    losses = np.array([descent.score for descent in descents], float)
    if np.isinf(losses).all():
        raise FitError(
            f"All {len(losses)} runs of the calibration diverged, so there is no network to "
            "report. Check the time unit and the decay rates."
        )
    return losses


def _choose_parents(
    held_out_loss: np.ndarray, n_members: int, n_genes: int
) -> Int[np.ndarray, " members"]:
    """Share the members among the trials by their held-out likelihood.

    The likelihood is tempered, because chance differences between two fits grow with the genes.
    """
    cumulative = np.cumsum(softmax(-held_out_loss / (2 + n_genes)))
    return np.searchsorted(cumulative, (np.arange(n_members) + 0.5) / n_members)
