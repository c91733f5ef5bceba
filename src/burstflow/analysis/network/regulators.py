"""Which edges are notable, which genes are the main regulators, and whose targets are unknown."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float

from burstflow.data.course import TimeCourse
from burstflow.inference.record import Fit
from burstflow.model.system import System
from burstflow.names import counted, listing
from burstflow.statistics import excess_variance

# A fit leaves small weights on most pairs. This one multiplies the odds of bursting by 1.65.
SMALLEST_WEIGHT = 0.5
_SMALLEST_VARIATION = 0.15
_OUTLYING_QUANTILE = 0.99
# Weights below this are not even counted among the small ones.
_NEGLIGIBLE_WEIGHT = 0.05


def between_genes(edges: pd.DataFrame) -> pd.DataFrame:
    """Drop the self-edges, which often stand for any slow memory of a gene's state."""
    return edges[edges["source"] != edges["target"]]


def has_confidence(edges: pd.DataFrame) -> bool:
    """Whether these edges come from an ensemble, and so were assessed for confidence."""
    return "stability" in edges


def is_sizeable(weight: np.ndarray, score: np.ndarray) -> np.ndarray:
    """Mark the edges that are large enough to list.

    With several modes, an edge can have a score and yet leave the mean rate unchanged.
    """
    return np.asarray(np.maximum(np.abs(weight), score) > SMALLEST_WEIGHT)


def notable_edges(edges: pd.DataFrame) -> pd.DataFrame:
    """Keep the confident edges, followed by a fit's others that are neither small nor unknown.

    The column `supported` marks the confident edges or, where confidence was not assessed, all.
    """
    if "unknown" in edges:
        edges = edges[is_sizeable(edges["weight"], edges["score"]) & ~edges["unknown"]]
    edges = edges[edges["weight"] != 0]
    edges = edges.assign(supported=edges["confident"] if has_confidence(edges) else True)
    return edges.sort_values("confident", ascending=False, kind="stable", ignore_index=True)


def small_edges(edges: pd.DataFrame) -> pd.DataFrame:
    """Keep the weights between genes that are too small to list, but act in every simulation."""
    if "unknown" not in edges:
        return edges.head(0)
    edges = between_genes(edges)
    small = ~is_sizeable(edges["weight"], edges["score"]) & ~edges["unknown"]
    return edges[small & (edges["weight"].abs() > _NEGLIGIBLE_WEIGHT)]


def describe_small_edges(edges: pd.DataFrame) -> str | None:
    """Say how much of the network is in weights that no listing or graph shows."""
    if (small := small_edges(edges)).empty:
        return None
    size = small["weight"].abs().sum()
    share = size / (size + between_genes(notable_edges(edges))["weight"].abs().sum())
    return (
        f"Not listed: {counted(len(small), 'small weight')}, from {_NEGLIGIBLE_WEIGHT} to "
        f"{SMALLEST_WEIGHT} in size, with {share:.0%} of the summed weight. Small weights are no "
        "evidence of regulation, but they act in every prediction."
    )


def rank_regulators(notable: pd.DataFrame, genes: Sequence[str]) -> pd.DataFrame:
    """Rank genes by the summed score of their supported edges, and then of all their edges.

    Supported edges decide, since many doubtful ones could outweigh them and change between fits.
    The table also counts each gene's `targets`, and its `confident` ones.
    """
    edges = between_genes(notable[notable["source"].isin(genes)])
    table = (
        edges.assign(supported_score=edges["score"].where(edges["supported"], 0), targets=1)
        .groupby("source")[["score", "supported_score", "targets", "confident"]]
        .sum()
    )
    return table.sort_values(["supported_score", "score"], ascending=False)


def unknown_sources(edges: pd.DataFrame) -> list[str]:
    """List the sources whose targets could not be estimated."""
    return sorted(set(edges["source"][edges["unknown"]])) if "unknown" in edges else []


def non_regulators(edges: pd.DataFrame) -> list[str]:
    """List the unknown sources that the choice of regulators left without targets."""
    return sorted(set(edges["source"][edges["non_regulator"]])) if "non_regulator" in edges else []


def describe_unknown(unknown: Iterable[str], not_regulators: Sequence[str]) -> list[str]:
    """Say why these sources' targets are unknown, and what would help."""
    sentences = []
    if constant := [source for source in unknown if source not in not_regulators]:
        sentences.append(
            "These vary too little to estimate their targets, which are unknown, not absent: "
            f"{listing(constant)}."
        )
    if not_regulators:
        sentences.append(
            "These are not regulators in this fit, so their targets are unknown, not absent: "
            f"{listing(not_regulators)}. To estimate a gene's targets, fit again and name it in "
            "--regulators (regulators=)."
        )
    return sentences


def describe_regulator_rule(fit: Fit) -> str:
    """Say which genes the fit allowed to regulate others."""
    design = fit.course.design
    share = f"{design.regulators.sum()} of {counted(len(design.regulators), 'gene')}"
    if design.regulators.all():
        return "Every gene could regulate others."
    if fit.calibration is None:
        return "Every gene could regulate others: the paper's method ignores --regulators."
    if design.regulator_rule == "listed":
        return f"Only the listed or treated regulators, {share}, could regulate others."
    return (
        f"The regulators are {share}: transcription factors, chromatin regulators, and any that "
        "were named or treated. Another gene needed much stronger evidence to regulate."
    )


def varying_genes(
    system: System, course: TimeCourse, depth: Float[np.ndarray, " cells"]
) -> Bool[np.ndarray, " genes"]:
    """Mark the genes that vary enough for their targets to be estimated.

    Either the variance of a gene's mRNA beyond Poisson noise exceeds `(0.15 * active level)^2`, or
    its mean doubles between two times. Each must hold by two standard errors. Give the depth with
    its hidden part, which would otherwise make every gene seem to vary.
    """
    depth = depth[:, None]
    # A few huge counts would swell the standard errors, and so hide all the other cells.
    highest = np.quantile(course.counts / depth, _OUTLYING_QUANTILE, axis=0)
    counts = np.minimum(course.counts, np.ceil(2 * highest * depth), dtype=np.float32)
    mean = counts.sum(axis=0, dtype=float) / depth.sum(dtype=float)
    excess = excess_variance(counts, mean.astype(np.float32) * depth) / (depth**2).mean()
    active = system.ensemble.parameters.kinetics.peak_count.mean(axis=0)
    is_spread = _mean_bounds(excess)[0] > (_SMALLEST_VARIATION * active) ** 2

    # One count more keeps a time without any from passing for an exact zero.
    one_count = np.array([[1 / depth[span].sum()] for span in course.spans])
    by_time = [_mean_bounds(counts[span]) / depth[span].mean() for span in course.spans]
    lower, upper = np.stack(by_time, axis=1)
    doubles = lower.max(axis=0) > 2 * (upper + one_count).min(axis=0)
    # A treatment changes a protein even where the counts stay as they were.
    return np.asarray(is_spread | doubles | course.design.treatments.any(axis=0))


def _mean_bounds(values: Float[np.ndarray, "cells genes"]) -> Float[np.ndarray, "2 genes"]:
    margin = 2 * values.std(axis=0) / np.sqrt(len(values))
    return values.mean(axis=0, dtype=float) + np.stack([-margin, margin])
