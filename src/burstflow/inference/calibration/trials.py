"""The trials of a calibration: where each starts, and what it assumes of the first cells."""

from dataclasses import replace

import numpy as np

from burstflow.data.design import StartState
from burstflow.inference.calibration.ensemble import Calibrator, Trial, best_trial
from burstflow.inference.calibration.free_parameters import (
    FreeParameters,
    with_edges_removed,
    with_loop_network,
    without_edges,
)
from burstflow.inference.mixture.fitting import Mixture
from burstflow.inference.tuning import TUNING
from burstflow.model.parameters import Network


def trials_from_no_edges(calibrator: Calibrator) -> list[Trial]:
    """Start at the given rates. If the course is far off their time scale, try its own too."""
    times, centre = calibrator.training.times, calibrator.centre
    start = without_edges(centre, len(times))
    trials = [Trial(start, penalty) for penalty in calibrator.settings.empty_penalties]
    lifetimes = times[-1] * np.median(centre.mrna_decay)
    if abs(log_speed := np.log(TUNING.typical_lifetimes / lifetimes)) > np.log(TUNING.speed_reach):
        trials[0] = replace(
            trials[0], free=replace(start, log_speed=np.array(log_speed, np.float32))
        )
    return calibrator.run_trials(trials, 0, "Calibrating from no edges")


def trials_from_loop(
    calibrator: Calibrator, first_fit: FreeParameters, network: Network, mixture: Mixture
) -> list[Trial]:
    """Start from the loop's network, with the kinetics and the depth of the first fit."""
    start = with_loop_network(first_fit, calibrator.centre, network, mixture)
    scale = max(calibrator.n_cells / calibrator.n_scored_cells, 1) ** TUNING.cell_penalty_power
    trials = [Trial(start, scale * penalty) for penalty in calibrator.settings.loop_penalties]
    return calibrator.run_trials(trials, first_fit.hidden_spread, "Calibrating from the loop")


def steady_trials(
    calibrator: Calibrator, first_fit: FreeParameters, from_loop: list[Trial]
) -> list[Trial]:
    """Assume a steady start, once from no edges and once from the fit that began at the loop.

    A network that was fitted without the assumption keeps some edges that only mimic a clock. One
    that is fitted under it from the outset finds feedback less well. The two err differently.
    """
    penalty = _steady_penalty(calibrator.n_cells, len(calibrator.training.groups))
    starts = [with_edges_removed(first_fit, calibrator.centre)]
    if from_loop:
        starts.append(best_trial(from_loop).free)
    trials = [Trial(start, penalty, steady=True) for start in starts]
    return calibrator.run_trials(trials, first_fit.hidden_spread, "Calibrating a steady start")


def keeps_steady_start(
    state: StartState, steady: list[Trial], moving: list[Trial], n_genes: int, n_cells: float
) -> bool:
    """Keep a steady start that was tried, unless the held-out cells clearly favour a moving one.

    A steady start is a constraint with a higher L1 weight, so it usually fits a little less closely
    even when it is true. That cost is paid for each cell, so the margin grows with the cells.
    """
    if state != "auto" or not steady:
        return state == "steady"
    excess = best_trial(steady).held_out_loss - best_trial(moving).held_out_loss
    return excess <= TUNING.steady_margin * (2 + n_genes) * max(n_cells / 1000, 1)


def _steady_penalty(n_cells: float, n_groups: int) -> float:
    """Scale the L1 weight with the noise of the loss's gradient, so that noise makes no edges.

    That noise grows with the cells, and also with the groups. Each group misfits in its
    own way, and an untreated gene that varies between groups would take edges to absorb that.
    """
    by_groups = n_groups**TUNING.group_penalty_power
    return float(TUNING.steady_penalty * (n_cells / 1000) ** TUNING.cell_penalty_power * by_groups)
