"""The paper's last stages: turn the loop's network into one model that can be run."""

import jax
import numpy as np

from burstflow.inference.growth import fit_growth
from burstflow.inference.loop import LoopResult
from burstflow.inference.mixture import Mixture
from burstflow.inference.modes import FIRST_PROTEIN_SHARE
from burstflow.inference.panel import Panel
from burstflow.inference.rates import Passages, fit_mrna_decay, fit_protein_decay
from burstflow.inference.regression import Observations, fit_network
from burstflow.inference.snapshots import Snapshots
from burstflow.inference.start import draw_first_mrna, starting_cells
from burstflow.model.ensemble import Batch, plain_batch
from burstflow.model.parameters import Kinetics, Network, Parameters, select

# More trajectories than these barely change two rates for each gene.
_MOST_PASSAGES_PER_GAP = 64
_REFIT_STEPS = 200


def finish_by_rates(
    panel: Panel, mixture: Mixture, kinetics: Kinetics, loop: LoopResult
) -> Parameters:
    network = _refit_with_floor(loop, mixture, kinetics)
    parameters = Parameters(network, kinetics, fit_growth(panel, kinetics.peak_count))
    protein = loop.observations.protein[..., :_MOST_PASSAGES_PER_GAP]
    passages = select(Passages(protein[:-1], protein[1:], panel.gaps), ~panel.is_first[1:])
    parameters = fit_protein_decay(parameters, passages)
    parameters = fit_mrna_decay(parameters, passages, kinetics.protein_decay / kinetics.mrna_decay)
    return jax.device_get(parameters)


def first_batch(
    snapshots: Snapshots, kinetics: Kinetics, n_times: int, rng: np.random.Generator
) -> Batch:
    mrna = draw_first_mrna(snapshots, rng) / kinetics.peak_count[:, None]
    return plain_batch(starting_cells(mrna, FIRST_PROTEIN_SHARE), n_times)


def _refit_with_floor(loop: LoopResult, mixture: Mixture, kinetics: Kinetics) -> Network:
    """The loop's sigmoid already holds each gene's floor, which a simulation would add again."""
    seen = loop.observations
    level = np.minimum(seen.level * mixture.level_correction[..., None], 1)
    return jax.jit(fit_network, static_argnames="n_steps")(
        loop.network,
        Observations(seen.protein, level, seen.conditions, seen.counted),
        kinetics.levels,
        loop.penalty,
        _REFIT_STEPS,
        anchor=loop.network,
    )
