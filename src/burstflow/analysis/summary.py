"""A fit in plain words."""

import pandas as pd

from burstflow.analysis.quality import FitQuality
from burstflow.io.model_file import Fit
from burstflow.io.names import listing

_EDGES_SHOWN = 5


def summarise(fit: Fit, edges: pd.DataFrame, quality: FitQuality) -> str:
    sections = {
        "Data": fit.course.notes,
        "Fit": _fit_lines(fit),
        "Network": _network_lines(edges),
        "Distance from simulation to data": _quality_lines(quality),
    }
    return "\n".join("\n  ".join([title, *lines]) for title, lines in sections.items())


def _fit_lines(fit: Fit) -> list[str]:
    loop = fit.inference.convergence
    lines = [f"The loop {'converged' if loop.converged else 'did not converge'}: {loop.reason}."]
    if (unsolved := 1 - fit.inference.hidden.transport_converged) > 0:
        lines.append(f"{unsolved:.0%} of the final transport problems did not converge.")
    return lines


def _network_lines(edges: pd.DataFrame) -> list[str]:
    best = edges[(edges["source"] != edges["target"]) & (edges["score"] > 0)].head(_EDGES_SHOWN)
    return [
        f"{source} {'activates' if weight > 0 else 'represses'} {target} ({weight:+.1f})"
        for source, target, weight in zip(
            best["source"], best["target"], best["weight"], strict=True
        )
    ] or ["No edges were found."]


def _quality_lines(quality: FitQuality) -> list[str]:
    failed = quality.failed_genes
    return [
        *quality.distances.to_string(float_format="{:.3f}".format).splitlines(),
        "floor: between two halves of the data; unchanging: if cells stayed as they began.",
        f"Not reproduced ({len(failed)} of {len(quality.genes)} genes): {listing(failed)}."
        if failed
        else "Every gene is reproduced.",
    ]
