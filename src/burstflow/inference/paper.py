"""The paper's stages, from counts to one set of parameters."""

from dataclasses import dataclass

import jax
import numpy as np
from jaxtyping import Float

from burstflow.inference.loop import Convergence, LoopResult, LoopSettings, run_loop
from burstflow.inference.mixture import Mixture, fit_mixture
from burstflow.inference.modes import FIRST_PROTEIN_SHARE
from burstflow.inference.rates import Passages, fit_mrna_decay, fit_protein_decay
from burstflow.inference.regression import Observations, fit_network
from burstflow.inference.snapshots import Panel, Snapshots, sample_panel
from burstflow.inference.start import draw_first_mrna, starting_cells
from burstflow.model.ensemble import Member, no_hidden_depth
from burstflow.model.parameters import Kinetics, Network, Parameters
from burstflow.progress import Progress, silent

# More cells than these barely change a mixture of two modes, or two rates for each gene.
_MOST_CELLS_PER_TIME = 512
_MOST_PASSAGES_PER_GAP = 64
_REFIT_STEPS = 200


@dataclass(frozen=True)
class PaperFit:
    mixture: Mixture
    loop_network: Network
    parameters: Parameters
    convergence: Convergence


def run_paper_stages(
    snapshots: Snapshots,
    mrna_decay: Float[np.ndarray, " genes"],
    protein_decay: Float[np.ndarray, " genes"],
    settings: LoopSettings,
    rng: np.random.Generator,
    progress: Progress = silent,
) -> PaperFit:
    progress("Fitting each gene's modes", 0, 1)
    panel = sample_panel(snapshots, _MOST_CELLS_PER_TIME, rng)
    mixture = jax.device_get(fit_mixture(panel))
    kinetics = Kinetics(
        mrna_decay, protein_decay, mixture.shapes[-1], mixture.burst_size, mixture.levels
    )

    loop = run_loop(panel, mixture, kinetics, settings, int(rng.integers(2**31)), progress)

    progress("Fitting decay rates", 0, 1)
    parameters = _fit_rates(
        Parameters(_refit_with_floor(loop, mixture, kinetics), kinetics), loop, panel
    )
    return PaperFit(mixture, *jax.device_get((loop.network, parameters)), loop.convergence)


def runnable_member(
    parameters: Parameters, snapshots: Snapshots, rng: np.random.Generator
) -> Member:
    """The parameters with starting cells, whose proteins are on the loop's scale."""
    mrna = draw_first_mrna(snapshots, rng) / parameters.kinetics.peak_count[:, None]
    start = starting_cells(mrna, FIRST_PROTEIN_SHARE)
    return Member(parameters, start, no_hidden_depth(len(snapshots.times)))


def _refit_with_floor(loop: LoopResult, mixture: Mixture, kinetics: Kinetics) -> Network:
    """The loop's sigmoid already holds each gene's floor, which a simulation would add again."""
    seen = loop.observations
    level = np.minimum(np.asarray(seen.level) * mixture.level_correction[..., None], 1)
    return jax.jit(fit_network, static_argnames="n_steps")(
        loop.network,
        Observations(seen.protein, level, seen.conditions),
        loop.penalty,
        _REFIT_STEPS,
        levels=kinetics.levels,
        anchor=loop.network,
    )


def _fit_rates(parameters: Parameters, loop: LoopResult, panel: Panel) -> Parameters:
    protein = np.asarray(loop.observations.protein)[..., :_MOST_PASSAGES_PER_GAP]
    passages = Passages(protein[:-1], protein[1:], panel.gaps)
    prior_ratio = parameters.kinetics.protein_decay / parameters.kinetics.mrna_decay
    return fit_mrna_decay(fit_protein_decay(parameters, passages), passages, prior_ratio)
