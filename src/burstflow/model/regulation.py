"""The burst rate, which the simulators, transport, regression and calibration all share."""

from collections.abc import Callable

import jax.numpy as jnp
from jaxtyping import Float, Int

from burstflow.arrays import Array, in_every_cell
from burstflow.model.conditions import Condition
from burstflow.model.parameters import Network, Parameters

# Beyond this a mode's share is 0 or 1 in single precision, and squared odds would overflow.
_LARGEST_LOGIT = 30.0


def logits(
    network: Network, protein: Float[Array, "regulators cells"], condition: Condition
) -> Float[Array, "layers targets cells"]:
    """Return the logits `z = basal + stimulus_weights' u + weights' P`, for stimuli `u`."""
    layers, regulators, targets = network.weights.shape
    by_target = network.weights.transpose(0, 2, 1).reshape(layers * targets, regulators)
    regulation = (by_target @ protein).reshape(layers, targets, -1)
    stimulation = (network.stimulus_weights * condition.stimulus[:, None]).sum(axis=1)
    constant = (network.basal[condition.sample] + stimulation)[..., None]
    return regulation + in_every_cell(constant, regulation)


def mode_odds(drive: Float[Array, "layers genes cells"]) -> Float[Array, "layers genes cells"]:
    """Return the odds `exp(z)` of each higher mode against the lowest."""
    return jnp.exp(jnp.clip(drive, -_LARGEST_LOGIT, _LARGEST_LOGIT))


def response(
    drive: Float[Array, "layers genes cells"], levels: Float[Array, "modes genes"]
) -> Float[Array, "genes cells"]:
    """Average the modes' levels by a softmax of the logits, in which the lowest mode has logit 0.

    With two modes this is `floor + (1 - floor) sigmoid(z)`.
    """
    odds = mode_odds(drive)
    weighted = levels[0, :, None] + (levels[1:, :, None] * odds).sum(axis=0)
    return weighted / (1 + odds.sum(axis=0))


def mode_shares(drive: Float[Array, "layers genes cells"]) -> Float[Array, "layers genes cells"]:
    """Return that softmax, for the modes above the lowest."""
    odds = mode_odds(drive)
    return odds / (1 + odds.sum(axis=0))


def mean_level(
    shares: Float[Array, "*times layers genes cells"], levels: Float[Array, "modes genes"]
) -> Float[Array, "*times genes cells"]:
    """Return the `response`, where the modes' shares are at hand."""
    above = (in_every_cell((levels[1:] - levels[0])[..., None], shares) * shares).sum(axis=-3)
    return in_every_cell(levels[0, :, None], above) + above


def activity(
    parameters: Parameters, protein: Float[Array, "regulators cells"], condition: Condition
) -> Float[Array, "targets cells"]:
    """Return each gene's burst rate as a share of its peak rate: the paper's `k(P) / k1`."""
    drive = logits(parameters.network, protein, condition)
    return condition.bursts(response(drive, parameters.kinetics.levels))


def chosen_activity(
    parameters: Parameters, condition: Condition, width: int
) -> Callable[[Float[Array, "cells width"], Int[Array, " cells"]], Float[Array, " cells"]]:
    """Return a function that computes the activity of just one chosen gene in each cell.

    It takes proteins that are padded to this width.
    """
    network, levels = parameters.network, parameters.kinetics.levels
    n_genes = levels.shape[1]
    by_target = jnp.pad(network.weights.swapaxes(1, 2), [(0, 0), (0, 0), (0, width - n_genes)])
    without_proteins = logits(network, jnp.zeros((n_genes, 1)), condition)[..., 0]
    clamped_levels = condition.bursts(levels.T).T

    def chosen(protein: Array, gene: Array) -> Array:
        # A product with ones sums faster than a reduction does.
        drive = without_proteins[:, gene] + (by_target[:, gene] * protein) @ jnp.ones(width)
        return response(drive[..., None], clamped_levels[:, gene])[:, 0]

    return chosen
