"""The whole inference, stage by stage."""

from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float

from burstflow.inference.calibration.ensemble import (
    HELD_OUT_SHARE,
    Calibration,
    CalibrationSettings,
    Calibrator,
    best_trial,
)
from burstflow.inference.calibration.lineages import simulate_like
from burstflow.inference.calibration.tracing import trace_cells
from burstflow.inference.calibration.unknowns import make_anchor, with_loop_network, without_edges
from burstflow.inference.depth import with_hidden_depth
from burstflow.inference.hidden import HiddenState
from burstflow.inference.last_pass import run_last_pass
from burstflow.inference.loop import Convergence, LoopSettings, run_loop
from burstflow.inference.mixture import Mixture, fit_mixture
from burstflow.inference.paper import finish_by_rates
from burstflow.inference.snapshots import Panel, Snapshots, hold_out, sample_panel
from burstflow.model.ensemble import Ensemble, mean_member
from burstflow.model.parameters import Kinetics, stack
from burstflow.progress import Progress, silent

# More cells of one time than these barely change the mixture or the loop's network.
_LOOP_CELLS = 512


class DecayRates(NamedTuple):
    """What is believed before the fit, per hour."""

    mrna: Float[np.ndarray, " genes"]
    protein: Float[np.ndarray, " genes"]


@dataclass(frozen=True)
class Settings:
    seed: int
    calibration: CalibrationSettings | None
    """None for the paper's method alone."""
    loop: LoopSettings = field(default_factory=LoopSettings)


@dataclass(frozen=True)
class Inference:
    """What inference learns beside the ensemble itself."""

    mixture: Mixture
    convergence: Convergence
    calibration: Calibration | None
    hidden: HiddenState


def infer(
    snapshots: Snapshots, rates: DecayRates, settings: Settings, progress: Progress = silent
) -> tuple[Ensemble, Inference]:
    rng = np.random.default_rng(settings.seed)
    if settings.calibration is None:
        return _by_the_paper(snapshots, rates, settings.loop, rng, progress)
    return _by_calibration(snapshots, rates, settings.loop, settings.calibration, rng, progress)


def _by_the_paper(
    snapshots: Snapshots,
    rates: DecayRates,
    settings: LoopSettings,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Ensemble, Inference]:
    panel, mixture, kinetics = _fit_modes(snapshots, rates, rng, progress)
    loop = run_loop(panel, mixture, kinetics, settings, rng, progress)
    progress("Fitting decay rates", 0, 1)
    member = finish_by_rates(snapshots, panel, mixture, kinetics, loop, rng)
    hidden = run_last_pass(snapshots, mixture, member.parameters, rng, progress)
    return stack([member]), Inference(mixture, loop.convergence, None, hidden)


def _by_calibration(
    snapshots: Snapshots,
    rates: DecayRates,
    loop_settings: LoopSettings,
    settings: CalibrationSettings,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Ensemble, Inference]:
    training, held_out = hold_out(snapshots, HELD_OUT_SHARE, rng)
    panel, mixture, kinetics = _fit_modes(training, rates, rng, progress)
    anchor = make_anchor(mixture, kinetics, panel.conditions.stimulus)
    calibrator = Calibrator(anchor, settings, rng, progress)
    try_start = partial(calibrator.try_start, training, held_out)
    start = without_edges(anchor, len(snapshots.times))
    trials = try_start(start, settings.empty_penalties, 0, "Calibrating from no edges")

    # The loop comes second, so that it does not take hidden depth for regulation, nor rely on the
    # overall speed of the given rates.
    scout = best_trial(trials)
    learnt, depth = scout.descent.unknowns, scout.member.hidden_depth
    sped = DecayRates(*(rate * np.exp(learnt.log_speed) for rate in rates))
    evened = with_hidden_depth(training, depth.log_mean, float(depth.spread))
    panel, mixture, kinetics = _fit_modes(evened, sped, rng, progress)
    loop = run_loop(panel, mixture, kinetics, loop_settings, rng, progress)
    start = with_loop_network(learnt, anchor, loop.network, mixture)
    trials += try_start(
        start, settings.loop_penalties, float(depth.spread), "Calibrating from the loop"
    )

    ensemble, calibration = calibrator.grow_ensemble(snapshots, trials)
    lineages = simulate_like(snapshots, ensemble, calibration.n_steps, rng)
    hidden = trace_cells(snapshots, lineages, mean_member(ensemble), rng, progress)
    return ensemble, Inference(mixture, loop.convergence, calibration, hidden)


def _fit_modes(
    snapshots: Snapshots, rates: DecayRates, rng: np.random.Generator, progress: Progress
) -> tuple[Panel, Mixture, Kinetics]:
    progress("Fitting each gene's modes", 0, 1)
    panel = sample_panel(snapshots, _LOOP_CELLS, rng)
    mixture = jax.device_get(fit_mixture(panel))
    return panel, mixture, Kinetics(*rates, mixture.shapes[-1], mixture.burst_size, mixture.levels)
