"""The probability that an edge is there, with its fitted sign.

The members of an ensemble share their starts and their priors, so the share of them that have an
edge is no probability. A logistic regression turns the ensemble's evidence into one:

    logit q = -1.89 + 2.08 log(score + 0.1) + 0.84 score / (best + 0.5)
    p = q + (1 - q) 0.25 / max(genes, 16)

Here `best` is the highest score of another gene's or a stimulus's edge to the same target. The last
term stands for the edges that leave no trace in the data, which would otherwise flatten the curve.
The coefficients maximise the likelihood on 33 simulated courses of 8 to 30 genes. Two are of the
paper's networks. The rest are of signed networks, half with low counts, uneven depth or Hill
functions.
"""

import numpy as np
from jaxtyping import Bool, Float
from scipy.special import expit

from burstflow.model.parameters import self_edges

CONFIDENT_PROBABILITY = 0.8
# An edge is settled when it is in this share of the members.
SETTLED_STABILITY = 0.9


def edge_probabilities(
    score: Float[np.ndarray, "sources targets"],
    stability: Float[np.ndarray, "sources targets"],
    doubted: Bool[np.ndarray, "sources targets"] | bool = False,
) -> Float[np.ndarray, "sources targets"]:
    """Give each edge's probability. One that is `doubted`, or unstable, has at most 0.5."""
    unsettled = doubted | (stability < SETTLED_STABILITY)
    best = np.where(self_edges(*score.shape), 0, score).max(axis=0)
    lead = score / (np.maximum(best, score) + 0.5)
    seen = expit(-1.89 + 2.08 * np.log(score + 0.1) + 0.84 * lead)
    probability = seen + (1 - seen) * 0.25 / max(score.shape[1], 16)
    return np.asarray(np.minimum(probability, np.where(unsettled, 0.5, 1)))
