"""The probability that an edge is there, with its fitted sign.

The members of an ensemble share their starts and their priors, so the share of them that have an
edge is no probability. A logistic regression turns the ensemble's evidence into one:

    logit p = -2.35 + 1.34 log(score + 0.1) + 3.43 score / (best + 0.5) - 0.55 log(genes / 16)

Here `best` is the highest score of another gene's or a stimulus's edge to the same target. The
coefficients were fitted on about 50 simulated networks of 4 to 50 genes: signed networks, modules,
and replicates 2 and 3 of the paper's networks.
"""

import numpy as np
from jaxtyping import Bool, Float
from scipy.special import expit

from burstflow.model.parameters import self_edges

CONFIDENT_PROBABILITY = 0.8
# An edge is settled when it is in this share of the members.
_SETTLED_STABILITY = 0.9


def edge_probabilities(
    score: Float[np.ndarray, "sources targets"],
    stability: Float[np.ndarray, "sources targets"],
    doubted: Bool[np.ndarray, "sources targets"] | bool = False,
) -> Float[np.ndarray, "sources targets"]:
    """Give each edge's probability. One that is `doubted`, or unstable, has at most 0.5."""
    unsettled = doubted | (stability < _SETTLED_STABILITY)
    best = np.where(self_edges(*score.shape), 0, score).max(axis=0)
    lead = score / (np.maximum(best, score) + 0.5)
    logit = -2.35 + 1.34 * np.log(score + 0.1) + 3.43 * lead - 0.55 * np.log(score.shape[1] / 16)
    return np.asarray(np.minimum(expit(logit), np.where(unsettled, 0.5, 1)))
