"""Every regulator's approximate predictions, as the page's scripts take them."""

from typing import Any

import numpy as np

from burstflow.analysis.perturbation.effects import EffectMeasure, Estimate
from burstflow.reporting.findings import Findings

_GENES_NAMED = 4


def survey_data(findings: Findings) -> list[dict[str, Any]]:
    """Give each perturbation's effect on all genes together, and then on each cell type.

    Each effect is read at the time when it is largest, among those at which it is clear if any.
    """
    if (survey := findings.survey) is None:
        return []
    model, classifier = findings.model, findings.model.reference.classifier
    nodes = {gene: node for node, gene in enumerate(model.genes)}
    shift = survey.effects(EffectMeasure(classifier, None)).estimate.within(0, np.inf)
    shares = survey.shares.estimate.within(-survey.wild_shares, 1 - survey.wild_shares)
    genes = survey.responses.estimate
    rows = []
    for row, one in enumerate(survey.interventions):
        if one.gene in findings.unknown:
            continue
        over_time = [shift[row, :, 0], *(shares[row, :, at] for at in range(len(classifier.types)))]
        peaks = [_best_first(effect)[0] for effect in over_time]
        changes = genes[row, peaks[0]]
        leading = [gene for gene in _best_first(changes)[:_GENES_NAMED] if changes.mean[gene]]
        rows.append(
            {
                "node": nodes[one.gene],
                "kind": one.kind,
                "effects": [
                    _record(effect[peak]) | {"time": float(survey.times[peak])}
                    for effect, peak in zip(over_time, peaks, strict=True)
                ],
                "genes": [
                    _record(changes[gene]) | {"node": nodes[model.system.genes[gene]]}
                    for gene in leading
                ],
            }
        )
    return rows


def _best_first(effects: Estimate) -> np.ndarray:
    return np.lexsort([np.abs(effects.mean), effects.is_clear])[::-1]


def _record(effect: Estimate) -> dict[str, Any]:
    numbers = {name: round(float(value), 3) for name, value in vars(effect).items()}
    return numbers | {"clear": bool(effect.is_clear)}
