"""A fit in plain words."""

import numpy as np
import pandas as pd

from burstflow.analysis.edges import between_genes
from burstflow.analysis.overview import design_facts
from burstflow.analysis.quality import FitQuality
from burstflow.io.model_file import Fit
from burstflow.io.names import listing
from burstflow.model.system import System

COARSE_STEPS = "The rates are fast for this course, so calibration's steps were coarse."
_EDGES_SHOWN = 5


def summarise(system: System, fit: Fit, edges: pd.DataFrame, quality: FitQuality) -> str:
    sections = {
        "Data": fit.course.notes,
        "Fit": [*_fit_lines(fit), *design_facts(system)],
        "Network": _network_lines(edges),
        "Distance from simulation to data": _quality_lines(quality),
    }
    return "\n".join("\n  ".join([title, *lines]) for title, lines in sections.items())


def _fit_lines(fit: Fit) -> list[str]:
    loop = fit.inference.convergence
    lines = [f"The loop {'converged' if loop.converged else 'did not converge'}: {loop.reason}."]
    if (calibration := fit.inference.calibration) is None:
        lines.append("Not calibrated: there are no error bars, and no edge is called confident.")
    else:
        members, diverged = calibration.members.sum(), calibration.diverged
        lines.append(
            f"Calibrated {members} models, from the loop or from no edges; {diverged} diverged."
        )
        if not calibration.steps_suffice:
            lines.append(COARSE_STEPS)
    lines.append(f"Device: {fit.device}.")
    if (outside := fit.outside) is not None:
        lines.append(
            f"Of the genes outside the network, {len(outside.explained):,} have regulators in it, "
            f"and {len(outside.unexplained):,} have none."
        )
    if (unsolved := 1 - fit.inference.hidden.transport_converged) > 0:
        lines.append(f"{unsolved:.1%} of the final transport problems did not converge.")
    return lines


def _network_lines(edges: pd.DataFrame) -> list[str]:
    edges = between_genes(edges)
    n_confident = edges["confident"].sum()
    lines = [f"{n_confident} confident edges, among {len(edges):,} pairs without self-edges."]
    if "in_prior" in edges:
        lines.append(
            f"The prior lists {edges['in_prior'].mean():.0%} of the pairs, and "
            f"{(edges['in_prior'] & edges['confident']).sum()} of the confident edges."
        )
    for edge in edges[edges["score"] > 0].head(_EDGES_SHOWN).itertuples():
        verb = "activates" if edge.weight > 0 else "represses"
        others = [name for name in edge.alternatives.split("; ") if name not in ("", edge.target)]
        rivals = f" (or {listing(others)})" if others else ""
        interval = f", from {edge.lower:+.1f} to {edge.upper:+.1f}" if "lower" in edges else ""
        doubt = "" if edge.confident else "; not confident"
        lines.append(
            f"{edge.source}{rivals} {verb} {edge.target}: {edge.weight:+.1f}{interval}{doubt}"
        )
    if len(unknown := np.unique(edges.loc[edges["unknown"], "source"])):
        lines.append(f"Never seen to vary, so their targets are unknown: {listing(unknown)}.")
    return lines


def _quality_lines(quality: FitQuality) -> list[str]:
    failed = quality.failed_genes
    return [
        *quality.distances.to_string(float_format="{:.3f}".format).splitlines(),
        "floor: between two halves of the data; unchanging: if cells stayed as they began.",
        "Smaller is better. Sampling noise can take a distance below its floor, or below 0.",
        f"Not reproduced ({len(failed)} of {len(quality.genes)} genes): {listing(failed)}."
        if failed
        else "Every gene is reproduced.",
    ]
