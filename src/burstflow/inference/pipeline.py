"""The whole inference, stage by stage."""

from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float

from burstflow.inference.last_pass import HiddenState, run_last_pass
from burstflow.inference.loop import Convergence, LoopSettings
from burstflow.inference.mixture import Mixture
from burstflow.inference.paper import run_paper_stages, runnable_member
from burstflow.inference.snapshots import Snapshots
from burstflow.model.ensemble import Ensemble
from burstflow.model.parameters import stack
from burstflow.progress import Progress, silent


@dataclass(frozen=True)
class Settings:
    seed: int
    calibrate: bool
    loop: LoopSettings = field(default_factory=LoopSettings)


@dataclass(frozen=True)
class Inference:
    """What inference learns beside the ensemble itself."""

    mixture: Mixture
    convergence: Convergence
    hidden: HiddenState


def infer(
    snapshots: Snapshots,
    mrna_decay: Float[np.ndarray, " genes"],
    protein_decay: Float[np.ndarray, " genes"],
    settings: Settings,
    progress: Progress = silent,
) -> tuple[Ensemble, Inference]:
    rng = np.random.default_rng(settings.seed)
    paper = run_paper_stages(snapshots, mrna_decay, protein_decay, settings.loop, rng, progress)
    ensemble = stack([runnable_member(paper.parameters, snapshots, rng)])
    hidden = run_last_pass(snapshots, paper.mixture, paper.parameters, rng, progress)
    return ensemble, Inference(paper.mixture, paper.convergence, hidden)
