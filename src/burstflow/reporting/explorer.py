"""The numbers behind the page's interactive parts. Genes are indexed by position, not name."""

from typing import Any

import numpy as np
import pandas as pd

from burstflow.analysis.network.probability import SETTLED_STABILITY
from burstflow.analysis.network.regulators import between_genes, has_confidence, small_edges
from burstflow.arrays import evenly_spread
from burstflow.plotting.comparison import Comparison
from burstflow.plotting.layout import BOX_HEIGHT, arrange, bends_of, usual_edge_count
from burstflow.reporting.findings import Findings
from burstflow.reporting.predictions import survey_data

_MOST_EDGES = 5000
_MOST_LISTED_PAIRS = 100_000
_MOST_HISTOGRAM_TIMES = 12
_LISTED_COLUMNS = ["weight", "lower", "upper", "score", "probability"]
_EDGE_COLUMNS = [
    "weight",
    "probability",
    "confident",
    "supported",
    "lower",
    "upper",
    "stability",
    "alternatives",
    "in_prior",
]


def explorer_data(findings: Findings) -> dict[str, Any]:
    """Gather the scripts' data. The nodes are the genes, in the user's order, then the stimuli."""
    model, edges = findings.model, findings.edges.head(_MOST_EDGES)
    names, usual = [*model.genes, *model.stimuli], usual_edge_count(len(model.genes))
    nodes = arrange(names, between_genes(edges).head(usual)).round(1)
    small = small_edges(model.edges())
    nodes = nodes.assign(
        unknown=nodes.index.isin(findings.unknown),
        nonRegulator=nodes.index.isin(findings.non_regulators),
        smallIn=small["target"].value_counts().reindex(nodes.index, fill_value=0),
        smallOut=small["source"].value_counts().reindex(nodes.index, fill_value=0),
    )
    ends = {end: nodes.index.get_indexer(edges[end]) for end in ("source", "target")}
    links = edges.filter(_EDGE_COLUMNS).assign(**ends, bend=bends_of(nodes, edges))
    pairs = model.edges().head(_MOST_LISTED_PAIRS)
    shown = evenly_spread(findings.comparison.first.times, _MOST_HISTOGRAM_TIMES)
    return {
        "nodes": nodes.to_dict("records"),
        "edges": links.round(3).to_dict("records"),
        "pairs": {end: nodes.index.get_indexer(pairs[end]).tolist() for end in ends}
        | {name: _rounded(values) for name, values in pairs.filter(_LISTED_COLUMNS).items()},
        "settledStability": SETTLED_STABILITY,
        "predictions": survey_data(findings),
        "cellTypes": list(findings.comparison.classifier.types),
        "target": findings.given.target,
        "genes": [
            facts | _gene_fit(findings.comparison, gene, shown)
            for gene, facts in enumerate(gene_facts(findings).round(3).to_dict("records"))
        ],
        "times": findings.comparison.first.times.tolist(),
        "histogramTimes": [f"{time:g} {model.time_unit}" for time in shown],
        "unit": model.time_unit,
        "boxHeight": BOX_HEIGHT,
        "usualEdges": usual,
        "calibrated": has_confidence(edges),
    }


def gene_facts(findings: Findings) -> pd.DataFrame:
    """List each gene's fit, half-lives and reason for inclusion, in the user's order."""
    model, course = findings.model, findings.model.fit.course
    half_lives = np.log(2) / model.kinetics()[["d0", "d1"]].astype(float)
    table = findings.quality.genes.loc[model.genes].assign(
        mrna_half_life=half_lives["d0"],
        protein_half_life=half_lives["d1"],
        reason=np.array(course.reasons)[course.gene_order],
    )
    return table.assign(node=np.arange(len(table)))


def _gene_fit(comparison: Comparison, gene: int, times: np.ndarray) -> dict[str, Any]:
    bins = comparison.bins(gene)
    sources = {
        name: {
            "mean": _rounded(cells.profile[0, :, gene]),
            "spread": _rounded(cells.profile[1, :, gene]),
            "shares": [_rounded(cells.histogram(gene, time, bins)) for time in times],
        }
        for name, cells in comparison.cells.items()
    }
    return {"bins": bins.tolist(), "sources": sources}


def _rounded(values: np.ndarray | pd.Series) -> list[float]:
    return list(values.astype(float).round(3).tolist())
