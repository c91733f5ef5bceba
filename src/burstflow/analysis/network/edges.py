"""Tables of edges, with what the ensemble and the data say about each edge."""

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float

from burstflow.analysis.network.probability import CONFIDENT_PROBABILITY, edge_probabilities
from burstflow.analysis.network.regulators import SMALLEST_WEIGHT, is_sizeable, varying_genes
from burstflow.analysis.network.weights import Weights, member_strengths, member_weights
from burstflow.analysis.perturbation.effects import margin_multiple
from burstflow.data.design import Design
from burstflow.inference.hidden import source_levels
from burstflow.inference.priors import prior_favour
from burstflow.inference.record import Fit
from burstflow.model.parameters import self_edges
from burstflow.model.system import System
from burstflow.model.targets import Targets
from burstflow.statistics import correlations

# The ensemble prefers one of two sources when it leads by this many standard deviations.
_SETTLED_DEVIATIONS = 3.0
# Sources whose proteins correlate above the first value are alternatives unless the ensemble
# clearly prefers one. Above the second, they are alternatives whatever it prefers.
_HIGH_CORRELATION = 0.85
_COLLINEAR_CORRELATION = 0.97
# An alternative fit is ruled out if it trails by this log-likelihood plus this share of the best.
_CLEAR_LEAD, _CLEAR_SHARE = 5.0, 0.15
_TARGET_COLUMNS = {
    "source": str,
    "target": str,
    "weight": float,
    "score": float,
    "alternatives": str,
}


def edge_table(system: System, fit: Fit | None = None) -> pd.DataFrame:
    """List every directed pair once, in order of score."""
    weights, strengths = member_weights(system), member_strengths(system)
    sources = system.stimuli + system.genes
    weight, strength = weights.mean(axis=0), strengths.mean(axis=0)
    columns = {"weight": weight, "score": strength, "confident": np.zeros(weight.shape, bool)}
    if len(weights) > 1:
        columns |= uncertainty(weights, strengths)
    # The prior has acted in the fit already, so the probability rests on the score without it.
    evidence, doubted = columns["score"], np.zeros(weight.shape, bool)
    if fit is not None:
        course, hidden = fit.course, fit.hidden
        levels = source_levels(course, hidden)
        stimuli, last_hour = course.design.stimuli, course.clock.measured_hours[-1]
        seen = stimuli.levels[:, : np.searchsorted(stimuli.changes, last_hour) + 1]
        stimulus_varies = np.ptp(seen, axis=(0, 1)) > 0
        varies = np.append(stimulus_varies, varying_genes(system, course, hidden.depth))
        unknown = np.broadcast_to(~varies[:, None], weight.shape)
        alternatives, outweighed = _alternatives(weights, levels, sources)
        columns |= {"unknown": unknown, "alternatives": alternatives}
        if (prior := course.design.prior) is not None:
            columns["in_prior"] = prior.strength > 0
            columns["score"] = evidence * prior_favour(prior.strength, prior.sign, weight)
        if fit.calibration is not None and not course.design.regulators.all():
            sizeable = is_sizeable(weight, columns["score"])
            columns["non_regulator"] = _without_targets(course.design, sizeable)
            columns["unknown"] = unknown | columns["non_regulator"]
        doubted = columns["unknown"] | outweighed
    if "stability" in columns:
        columns["probability"] = edge_probabilities(evidence, columns["stability"], doubted)
        columns["confident"] = columns["probability"] >= CONFIDENT_PROBABILITY
    return pair_table(system, columns)


def pair_table(system: System, columns: dict[str, np.ndarray]) -> pd.DataFrame:
    """Turn matrices of sources by targets into a row for each pair, in order of `score`."""
    ends = [system.stimuli + system.genes, system.genes]
    pairs = pd.MultiIndex.from_product(ends, names=["source", "target"])
    table = pd.DataFrame({name: values.ravel() for name, values in columns.items()}, pairs)
    return table.reset_index().sort_values(
        "score", ascending=False, kind="stable", ignore_index=True
    )


def target_edge_table(fit: Fit) -> pd.DataFrame:
    """List each regulator of each explained gene outside the network, best first."""
    if fit.outside is None or (fits := fit.outside.fits) is None:
        return pd.DataFrame(columns=list(_TARGET_COLUMNS)).astype(_TARGET_COLUMNS)
    sources = np.array(fit.course.design.stimuli.names + fit.course.genes)
    best, second = fits.best.response, fits.alternative.response
    rows, doubted = [], alternative_is_plausible(fits)
    for gene, target in enumerate(fit.outside.explained):
        own, other = (set(one.sources[gene, one.weights[gene] != 0]) for one in (best, second))
        for source, weight in zip(best.sources[gene], best.weights[gene], strict=True):
            if weight:
                alternatives = sorted(other - own) if doubted[gene] and source not in other else []
                score = fits.best.improvement[gene] * abs(weight) / np.abs(best.weights[gene]).sum()
                rows.append(
                    [sources[source], target, weight, score, "; ".join(sources[alternatives])]
                )
    table = pd.DataFrame(rows, columns=list(_TARGET_COLUMNS)).astype(_TARGET_COLUMNS)
    return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)


def alternative_is_plausible(fits: Targets) -> Bool[np.ndarray, " genes"]:
    """Mark the outside genes that are fitted almost as well without their strongest regulator."""
    lead = fits.best.improvement - fits.alternative.improvement
    return np.asarray(lead < _CLEAR_LEAD + _CLEAR_SHARE * fits.best.improvement)


def _without_targets(
    design: Design, sizeable: Bool[np.ndarray, "sources targets"]
) -> Bool[np.ndarray, "sources targets"]:
    """Mark the edges from each gene that could not regulate, or was held back and has no target."""
    to_others = ~self_edges(*sizeable.shape)
    barred = np.append(np.zeros(len(design.stimuli.names), bool), ~design.regulators)
    if design.regulator_rule != "listed":
        barred &= ~(sizeable & to_others).any(axis=1)
    return np.asarray(barred[:, None] & to_others)


def uncertainty(weights: Weights, strengths: Weights) -> dict[str, np.ndarray]:
    """Give the columns that follow from the members' spread."""
    weight, margin = weights.mean(axis=0), margin_multiple(len(weights)) * weights.std(0, ddof=1)
    strength, deviation = strengths.mean(axis=0), strengths.std(axis=0, ddof=1)
    stability = (strengths > SMALLEST_WEIGHT).mean(axis=0)
    return {
        # The edge's strength is discounted as far as the members disagree.
        "score": strength**2 / (strength + deviation + 1e-12),
        "stability": stability,
        "lower": weight - margin,
        "upper": weight + margin,
    }


def _alternatives(
    weights: Weights, levels: Float[np.ndarray, "sources cells"], sources: tuple[str, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """Name, for each edge, the other sources that the data cannot tell from its own.

    Two correlated sources are alternatives where their summed weight is large and the difference
    of their weights is within three standard deviations. The second result marks the smaller edge
    of each such pair: a fit splits one weight among correlated sources, so the smaller part is no
    evidence of a second regulator.
    """
    correlation = correlations(levels.T)
    np.fill_diagonal(correlation, 0)
    mean, centred = weights.mean(axis=0), weights - weights.mean(axis=0)
    squares = (centred**2).mean(axis=0)
    names, outweighed = np.full(mean.shape, "", dtype=object), np.zeros(mean.shape, bool)
    for source, alike in enumerate(correlation):
        correlated = np.flatnonzero(np.abs(alike) > _HIGH_CORRELATION)
        sign, collinear = (
            np.sign(alike[correlated, None]),
            np.abs(alike[correlated, None]) > _COLLINEAR_CORRELATION,
        )
        own, other = mean[source], sign * mean[correlated]
        shared = (
            sign
            * np.einsum("mt,mrt->rt", centred[:, source], centred[:, correlated])
            / len(weights)
        )
        lead_variance = squares[source] + squares[correlated] - 2 * shared
        unsettled = (own - other) ** 2 < _SETTLED_DEVIATIONS**2 * lead_variance
        undecided = (np.abs(own + other) > 2 * SMALLEST_WEIGHT) & (unsettled | collinear)
        outweighed[source] = (undecided & (np.abs(own) < np.abs(other))).any(axis=0)
        for target in np.flatnonzero(undecided.any(axis=0)):
            names[source, target] = "; ".join(
                sources[at] for at in correlated[undecided[:, target]]
            )
    return names, outweighed
