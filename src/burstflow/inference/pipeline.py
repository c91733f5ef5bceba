"""The whole inference, stage by stage."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from burstflow.defaults import MOST_MODES
from burstflow.inference.beliefs import Beliefs
from burstflow.inference.blocks import Links
from burstflow.inference.calibration.anchor import make_anchor
from burstflow.inference.calibration.ensemble import (
    HELD_OUT_SHARE,
    Calibration,
    CalibrationSettings,
    Calibrator,
    best_trial,
)
from burstflow.inference.calibration.lineages import simulate_like
from burstflow.inference.calibration.tracing import trace_cells
from burstflow.inference.calibration.unknowns import with_loop_network, without_edges
from burstflow.inference.depth import with_hidden_depth
from burstflow.inference.hidden import CellStates, HiddenState, join_groups
from burstflow.inference.last_pass import run_last_pass
from burstflow.inference.loop import Convergence, LoopSettings, run_loop
from burstflow.inference.mixture import Mixture
from burstflow.inference.mode_choice import choose_modes, refit_modes
from burstflow.inference.panel import first_rows, sample_panel
from burstflow.inference.paper import finish_by_rates, first_batch
from burstflow.inference.snapshots import Experiment, hold_out
from burstflow.model.ensemble import Batch, mean_member
from burstflow.model.parameters import Kinetics, Parameters, count_modes, stack
from burstflow.parallel import UnitMap, one_blas_thread
from burstflow.progress import Progress

# More cells of one time than these barely change the mixture or the loop's network.
_LOOP_CELLS = 512


@dataclass(frozen=True)
class Settings:
    seed: int
    calibration: CalibrationSettings | None
    """None for the paper's method alone."""
    loop: LoopSettings = field(default_factory=LoopSettings)
    most_modes: int = MOST_MODES
    gene_edges: bool = True
    """False leaves the stimuli as the only regulators, which makes a baseline."""


@dataclass(frozen=True)
class Inference:
    """What inference learns beside the ensemble itself."""

    mixture: Mixture
    convergence: Convergence
    calibration: Calibration | None
    hidden: HiddenState


class Result(NamedTuple):
    parameters: Parameters
    """Of every member."""
    batch_of: Callable[[int], Batch]
    """For a group's place in the experiment."""
    describe: Callable[[], Inference]
    """This traces every cell, which a prediction can do without."""


def infer(
    experiment: Experiment, beliefs: Beliefs, settings: Settings, progress: Progress, units: UnitMap
) -> Result:
    rng = np.random.default_rng(settings.seed)
    progress("Fitting each gene's modes", 0, 1)
    with one_blas_thread():
        if settings.calibration is None:
            return _by_the_paper(experiment, beliefs, settings, rng, progress)
        return _by_calibration(
            experiment, beliefs, settings, settings.calibration, rng, progress, units
        )


def _by_the_paper(
    experiment: Experiment,
    beliefs: Beliefs,
    settings: Settings,
    rng: np.random.Generator,
    progress: Progress,
) -> Result:
    groups, panel = experiment.groups, sample_panel(experiment, _LOOP_CELLS, rng)
    mixture = choose_modes(panel, settings.most_modes)
    kinetics = _kinetics(mixture, beliefs)
    loop = run_loop(
        panel, mixture, kinetics, beliefs.edges, experiment.own_basal, settings.loop, rng, progress
    )
    progress("Fitting decay rates", 0, 1)
    parameters = finish_by_rates(panel, mixture, kinetics, loop)

    def batch(group: int) -> Batch:
        return stack([first_batch(groups[group], kinetics, len(experiment.times), rng)])

    def describe() -> Inference:
        traced = (
            run_last_pass(group, row, mixture, parameters, rng, progress)
            for group, row in zip(groups, first_rows(experiment), strict=True)
        )
        return Inference(mixture, loop.convergence, None, join_groups(experiment, traced))

    return Result(stack([parameters]), batch, describe)


def _by_calibration(
    experiment: Experiment,
    beliefs: Beliefs,
    settings: Settings,
    effort: CalibrationSettings,
    rng: np.random.Generator,
    progress: Progress,
    units: UnitMap,
) -> Result:
    training, held_out = hold_out(experiment, HELD_OUT_SHARE, rng)
    panel = sample_panel(training, _LOOP_CELLS, rng)
    mixture = choose_modes(panel, settings.most_modes)
    anchor = make_anchor(mixture, beliefs, panel, experiment.own_basal)
    calibrator = Calibrator(anchor, effort, rng, progress, units)
    try_start = partial(calibrator.try_start, training, held_out)
    start = without_edges(anchor, len(experiment.times))
    trials = try_start(start, effort.empty_penalties, 0, "Calibrating from no edges")

    # The loop comes second, so that it does not take hidden depth for regulation, nor rely on the
    # overall speed of the given rates.
    learnt = best_trial(trials).solution.unknowns
    spread, log_depth = abs(float(learnt.depth_spread)), learnt.log_depth - learnt.log_depth.mean()
    evened = [
        with_hidden_depth(group, log_depth[group.sample], spread) for group in training.groups
    ]
    panel = sample_panel(replace(training, groups=tuple(evened)), _LOOP_CELLS, rng)
    mixture = refit_modes(panel, count_modes(mixture.levels))
    kinetics = _kinetics(mixture, beliefs, float(np.exp(learnt.log_speed)))
    loop = run_loop(
        panel, mixture, kinetics, beliefs.edges, experiment.own_basal, settings.loop, rng, progress
    )
    start = with_loop_network(learnt, anchor, loop.network, mixture)
    trials += try_start(start, effort.loop_penalties, spread, "Calibrating from the loop")

    members, calibration = calibrator.grow_ensemble(experiment, trials)
    parameters = stack([member.parameters for member in members])

    @lru_cache(1)
    def batch(group: int) -> Batch:
        return stack([member.batch(group) for member in members])

    def trace(index: int) -> tuple[CellStates, list[Links]]:
        group, ensemble = experiment.groups[index], batch(index).under(parameters)
        lineages = simulate_like(group, ensemble, calibration.n_steps, rng)
        return trace_cells(group, lineages, mean_member(ensemble), rng, progress)

    def describe() -> Inference:
        hidden = join_groups(experiment, map(trace, range(len(experiment.groups))))
        return Inference(mixture, loop.convergence, calibration, hidden)

    return Result(parameters, batch, describe)


def _kinetics(mixture: Mixture, beliefs: Beliefs, speed: float = 1.0) -> Kinetics:
    rates = speed * beliefs.mrna_decay, speed * beliefs.protein_decay
    return Kinetics(*rates, mixture.shapes[-1], mixture.burst_size, mixture.levels)
