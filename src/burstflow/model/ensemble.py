"""A model that can be run: parameters, the cells it starts from, and how cells are sequenced."""

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, Float

from burstflow.model.parameters import Cells, Parameters


class HiddenDepth(eqx.Module):
    """The part of sequencing depth that the data do not state: a log-normal factor per cell."""

    log_mean: Float[Array, " times"]
    """Log of the factor's mean at each measured time."""
    spread: Float[Array, ""]
    """Standard deviation of the factor's log."""


class Member(eqx.Module):
    parameters: Parameters
    start: Cells
    """A simulated cell begins as one of these."""
    hidden_depth: HiddenDepth


Ensemble = Member
"""Members stacked along a leading axis."""


def no_hidden_depth(n_times: int) -> HiddenDepth:
    return HiddenDepth(np.zeros(n_times, np.float32), np.zeros((), np.float32))


def count_members(ensemble: Ensemble) -> int:
    return len(ensemble.hidden_depth.spread)


def mean_member(ensemble: Ensemble) -> Member:
    """The one model whose weights are those of the edge table."""
    return jax.tree.map(lambda array: array.mean(axis=0), ensemble)
