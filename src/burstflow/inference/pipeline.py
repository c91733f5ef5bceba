"""The whole inference, stage by stage."""

from dataclasses import dataclass, field

import jax
import numpy as np
from jaxtyping import Float

from burstflow.inference.calibration.ensemble import Calibration, CalibrationSettings, calibrate
from burstflow.inference.depth import with_hidden_depth
from burstflow.inference.last_pass import HiddenState, run_last_pass
from burstflow.inference.loop import Convergence, LoopSettings, run_loop
from burstflow.inference.mixture import Mixture, fit_mixture, mixture_of
from burstflow.inference.paper import finish_by_rates
from burstflow.inference.snapshots import Snapshots, sample_panel
from burstflow.model.ensemble import Ensemble, mean_member
from burstflow.model.parameters import Kinetics, stack
from burstflow.progress import Progress, silent

# More cells than these barely change a mixture of two modes, or the loop's network.
_MOST_CELLS_PER_TIME = 512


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
    snapshots: Snapshots,
    mrna_decay: Float[np.ndarray, " genes"],
    protein_decay: Float[np.ndarray, " genes"],
    settings: Settings,
    progress: Progress = silent,
) -> tuple[Ensemble, Inference]:
    rng = np.random.default_rng(settings.seed)

    progress("Fitting each gene's modes", 0, 1)
    panel = sample_panel(snapshots, _MOST_CELLS_PER_TIME, rng)
    mixture = jax.device_get(fit_mixture(panel))
    kinetics = Kinetics(
        mrna_decay, protein_decay, mixture.shapes[-1], mixture.burst_size, mixture.levels
    )
    loop = run_loop(panel, mixture, kinetics, settings.loop, int(rng.integers(2**31)), progress)

    if settings.calibration is None:
        progress("Fitting decay rates", 0, 1)
        ensemble, calibration = (
            stack([finish_by_rates(snapshots, panel, mixture, kinetics, loop, rng)]),
            None,
        )
        final = mean_member(ensemble)
    else:
        ensemble, calibration = calibrate(
            snapshots, mixture, kinetics, loop.network, settings.calibration, rng, progress
        )
        # The cells are read again with the calibrated depths and kinetics, so that their proteins
        # are on the scale of the final network.
        final = mean_member(ensemble)
        snapshots = with_hidden_depth(
            snapshots, final.hidden_depth.log_mean, float(final.hidden_depth.spread)
        )
        panel = sample_panel(snapshots, _MOST_CELLS_PER_TIME, rng)
        mixture = jax.device_get(mixture_of(final.parameters.kinetics, panel))

    hidden = run_last_pass(snapshots, mixture, final.parameters, rng, progress)
    return ensemble, Inference(mixture, loop.convergence, calibration, hidden)
