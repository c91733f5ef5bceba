"""Choosing the experiments that would most reduce the error of the predictions of interest.

That error has two parts, and each gets a linear Gaussian update. The first is what the members
disagree on. With `Y` their deviations in what an experiment would measure, in units of its noise,
the precision over the members grows by `Y Y' / (members - 1)`. The second is an error in the
weights that all members share. It shows as far as the regulators move, so an experiment that moves
them by `v` adds `v v'` to the precision over the regulators. An experiment's gain is the variance
that it removes. Each choice keeps the updates before it, so a settled question gains nothing more.
"""

import numpy as np
import pandas as pd
from jaxtyping import Float

from burstflow.analysis.network.regulators import SMALLEST_WEIGHT
from burstflow.analysis.network.weights import member_weights
from burstflow.analysis.perturbation.effects import WIDENING, EffectMeasure
from burstflow.analysis.perturbation.survey import Survey
from burstflow.model.parameters import self_edges
from burstflow.model.system import System
from burstflow.names import listing

# The error of a gene's measured change in mean log1p count. It is far above that of sampling, since
# no member is exactly right, and a dozen members would otherwise make any experiment look decisive.
_NOISE = 0.5
# Intervals need this widening, so the members account for only this share of the squared error.
_MEMBERS_SHARE = 1 / WIDENING**2
_GENES_NAMED = 3
FEWEST_MEMBERS = 3


def suggest_experiments(
    system: System, survey: Survey, measure: EffectMeasure, count: int
) -> pd.DataFrame:
    """Choose experiments one by one, each on another gene.

    What is of interest is each one's effect on the target at the last time or, with no target,
    what every knock-out does.
    """
    candidates, measured = survey.interventions, survey.responses.means
    if measure.is_single:
        of_interest = survey.effects(measure).means[:, :, -1]
        relevance = np.abs(of_interest.mean(axis=0))
    else:
        relevance = np.array([[one.kind == "ko"] for one in candidates])
        of_interest = measured[:, relevance[:, 0], -1]
    n_members = len(measured)
    deviations = (measured - measured.mean(axis=0)) / _NOISE
    information = np.einsum("mctg,nctg->ctmn", deviations, deviations) / (n_members - 1)
    disagreement = _shares((of_interest - of_interest.mean(axis=0)).reshape(n_members, -1))
    moves = survey.genes.means.mean(axis=0, dtype=float) / _NOISE
    exposure = _shares((relevance * moves[:, -1]).T)

    genes, weights = np.array([one.gene for one in candidates]), member_weights(system)
    precision, shared_variance = np.eye(n_members), np.eye(len(system.genes))
    is_open = np.ones(len(genes), bool)
    rows: list[dict[str, object]] = []
    while len(rows) < count and is_open.any():
        settled = np.linalg.inv(precision) - np.linalg.inv(precision + information)
        # By the Sherman-Morrison formula, the shared variance would lose this vector's square.
        learnt = moves @ shared_variance
        learnt /= np.sqrt(1 + (learnt * moves).sum(axis=-1, keepdims=True))
        gain = _MEMBERS_SHARE * (settled * disagreement).sum(axis=(2, 3))
        gain += (1 - _MEMBERS_SHARE) * (learnt @ exposure * learnt).sum(axis=-1)
        best = np.unravel_index(np.where(is_open[:, None], gain, -1).argmax(), gain.shape)
        sides = np.linalg.eigh(settled[best] @ disagreement @ settled[best])[1][:, -1]
        telling = np.argsort(-np.abs(sides @ deviations[:, *best]))[:_GENES_NAMED]
        experiment = candidates[int(best[0])]
        rows.append(
            {
                "condition": str(experiment),
                "gene": experiment.gene,
                "kind": experiment.kind,
                "time": survey.times[best[1]],
                "gain": gain[best],
                "watch": listing(system.genes[gene] for gene in telling),
                "separates": _rivals(system, weights, sides),
            }
        )
        precision = precision + information[best]
        shared_variance = shared_variance - np.outer(learnt[best], learnt[best])
        is_open = is_open & (genes != experiment.gene)
    return pd.DataFrame(rows)


def _shares(vectors: Float[np.ndarray, "rows columns"]) -> Float[np.ndarray, "rows rows"]:
    """Sum the columns' outer products, and scale the result to a trace of 1."""
    return np.asarray(vectors @ vectors.T / ((vectors**2).sum() + 1e-12))


def _rivals(system: System, weights: np.ndarray, sides: Float[np.ndarray, " members"]) -> str:
    """Name the regulators of one gene on which the two sides of the ensemble differ most."""
    sources = system.stimuli + system.genes
    weights = np.where(self_edges(*weights.shape[1:]), 0, weights)
    shares = np.maximum([sides, -sides], 0)
    means = np.tensordot(shares / (shares.sum(axis=1, keepdims=True) + 1e-12), weights, 1)
    lead = np.abs(means[0]) - np.abs(means[1])
    target = int(np.ptp(lead, axis=0).argmax())
    claims = []
    for mean, own_lead in zip(means[..., target], (lead[:, target], -lead[:, target]), strict=True):
        if own_lead[source := int(own_lead.argmax())] > SMALLEST_WEIGHT:
            verb = "activates" if mean[source] > 0 else "represses"
            claims.append((own_lead[source], f"{sources[source]} {verb} {system.genes[target]}"))
    texts = [text for _, text in sorted(claims, reverse=True)]
    if not texts:
        return "the sizes of many small weights"
    return f"whether {texts[0]}" + "".join(f", or {text}" for text in texts[1:])
