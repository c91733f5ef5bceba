"""A model in words: the summary of a fit, and the overview that a terminal or a notebook shows."""

from dataclasses import dataclass
from html import escape

import numpy as np
import pandas as pd

from burstflow.analysis.cells.depth import depth_by_time
from burstflow.analysis.network.regulators import (
    SMALLEST_WEIGHT,
    between_genes,
    describe_regulator_rule,
    describe_small_edges,
    describe_unknown,
    non_regulators,
    notable_edges,
    unknown_sources,
)
from burstflow.analysis.network.rewiring import rewiring_table
from burstflow.analysis.validation.drift import describe_start
from burstflow.analysis.validation.quality import FitQuality
from burstflow.analysis.validation.verdict import COARSE_STEPS
from burstflow.data.course import TimeCourse
from burstflow.inference.record import Fit
from burstflow.model.ensemble import count_members
from burstflow.model.parameters import count_modes
from burstflow.model.system import System
from burstflow.names import counted, listing

_EDGES_SHOWN = 8
_NOTABLE_LIBRARY_SPREAD = 0.2
_NOTABLE_DEPTH_RATIO = 2
_COLUMNS = ["source", "target", "weight", "lower", "upper", "confident"]


def summarise(
    system: System, fit: Fit, edges: pd.DataFrame, quality: FitQuality, drift: str | None
) -> str:
    sections = {
        "Data": [*fit.course.notes, *_depth_lines(fit)],
        "Fit": [*_fit_lines(system, fit), *design_facts(system)],
        "Network": [describe_regulator_rule(fit), *_network_lines(edges)],
        "Distance from simulation to data": _quality_lines(quality),
    }
    if len(system.networks) > 1:
        sections["Differences between conditions"] = _rewiring_lines(rewiring_table(system))
    if drift is not None:
        sections["Control with no stimulus"] = [drift]
    return "\n".join("\n  ".join([title, *lines]) for title, lines in sections.items())


def _depth_lines(fit: Fit) -> list[str]:
    """Warn of a large difference in depth between times, whether it was stated or fitted."""
    depth, clock = depth_by_time(fit), fit.course.clock
    if (ratio := max(depth) / min(depth)) < _NOTABLE_DEPTH_RATIO:
        return []
    deepest, shallowest = clock.times[[np.argmax(depth), np.argmin(depth)]]
    return [
        f"Cells of {deepest:g} {clock.unit} seem to be sequenced {ratio:.1f} times as deeply as "
        f"those of {shallowest:g} {clock.unit}. Figures and scores are thinned to equal depth."
    ]


def _fit_lines(system: System, fit: Fit) -> list[str]:
    loop = fit.convergence
    lines = [f"The loop {'converged' if loop.converged else 'did not converge'}: {loop.reason}."]
    if (calibration := fit.calibration) is None:
        lines.append("Not calibrated: there are no error bars, and no edge is called confident.")
    else:
        members, diverged = calibration.members.sum(), calibration.diverged
        lines.append(
            f"Calibrated {members} models, from the loop or from no edges; {diverged} diverged."
        )
        lines.append(describe_start(fit))
        lines += _technical_lines(system, fit.course, calibration.most_cells)
        if not calibration.steps_suffice:
            lines.append(COARSE_STEPS)
    lines.append(f"Device: {fit.device}.")
    if (outside := fit.outside) is not None:
        lines.append(
            f"Of the genes outside the network, {len(outside.explained):,} have regulators in it, "
            f"and {len(outside.unexplained):,} have none."
        )
    if (unsolved := 1 - fit.hidden.transport_converged) > 0:
        lines.append(f"{unsolved:.1%} of the final transport problems did not converge.")
    return lines


def _technical_lines(system: System, course: TimeCourse, most_cells: float) -> list[str]:
    """Say what the fit put down to the libraries, and whether some cells did not count in full."""
    lines, factors = [], np.stack([one.effects.library_factor for one in system.samples])
    if (spread := np.log(factors).mean(axis=1).std()) > _NOTABLE_LIBRARY_SPREAD:
        lines.append(
            f"Genes rise and fall between times by a typical factor of {np.exp(spread):.1f} that "
            "the network does not explain. This is put down to the sequencing libraries."
        )
    if max(span.stop - span.start for span in course.spans) > most_cells:
        lines.append(f"A snapshot counts as at most {most_cells:,.0f} cells, given the misfit.")
    return lines


def _network_lines(edges: pd.DataFrame) -> list[str]:
    edges = between_genes(edges)
    n_confident, n_notable = edges["confident"].sum(), len(notable_edges(edges))
    best = _best_edges(edges)
    lines = [
        f"{counted(n_confident, 'confident edge')}, among {len(edges):,} pairs without self-edges.",
        f"{counted(n_notable, 'edge')} with a weight of size above {SMALLEST_WEIGHT}"
        + (f"; the best {len(best)}:" if len(best) else "."),
    ]
    if "in_prior" in edges:
        lines.insert(
            1,
            f"The prior lists {edges['in_prior'].mean():.0%} of the pairs, and "
            f"{(edges['in_prior'] & edges['confident']).sum()} of the confident edges.",
        )
    for edge in best.itertuples():
        verb = "activates" if edge.weight > 0 else "represses"
        others = [name for name in edge.alternatives.split("; ") if name not in ("", edge.target)]
        or_others = f" (or {listing(others)})" if others else ""
        interval = f", from {edge.lower:+.1f} to {edge.upper:+.1f}" if "lower" in edges else ""
        doubt = f"; probability {edge.probability:.2f}" if "probability" in edges else ""
        doubt += "" if edge.confident else "; not confident"
        lines.append(
            f"{edge.source}{or_others} {verb} {edge.target}: {edge.weight:+.1f}{interval}{doubt}"
        )
    if (small := describe_small_edges(edges)) is not None:
        lines.append(small)
    return lines + describe_unknown(unknown_sources(edges), non_regulators(edges))


def _rewiring_lines(table: pd.DataFrame) -> list[str]:
    confident = table[table["confident"]]
    return [f"{counted(len(confident), 'confident difference')}."] + [
        f"{row.source} to {row.target}: {row.weight:+.1f} in {row.condition}, and "
        f"{row.reference_weight:+.1f} in {row.reference}; probability {row.probability:.2f}"
        for row in confident.head(_EDGES_SHOWN).itertuples()
    ]


def _best_edges(edges: pd.DataFrame) -> pd.DataFrame:
    notable = between_genes(notable_edges(edges))
    return notable.sort_values(["confident", "score"], ascending=False, kind="stable").head(
        _EDGES_SHOWN
    )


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


@dataclass(frozen=True)
class Overview:
    """A model's size and best edges, as text or as HTML."""

    title: str
    facts: list[str]
    edges: pd.DataFrame

    def __str__(self) -> str:
        table = self.edges.to_string(index=False, float_format="{:+.1f}".format).splitlines()
        return "\n  ".join([self.title, *self.facts, *(table if len(self.edges) else [])])

    def html(self) -> str:
        facts = "".join(f"<li>{escape(fact)}</li>" for fact in self.facts)
        table = self.edges.to_html(index=False, float_format="{:+.1f}".format, border=0)
        # These two classes keep Jupyter from typesetting a name with dollar signs.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><b>{escape(self.title)}</b>'
            f"<ul>{facts}</ul>{table}</div>"
        )


def overview(kind: str, system: System, edges: pd.DataFrame, fit: Fit | None = None) -> Overview:
    first, *_, last = system.clock.times
    title = f"{kind}({len(system.genes)} genes, {first:g} to {last:g} {system.clock.unit})"
    edges = between_genes(edges)
    facts = [f"Stimuli: {listing(system.stimuli)}.", *design_facts(system)]
    if fit is not None:
        loop, members = fit.convergence, count_members(system.ensemble)
        facts = [
            f"Fitted on {len(fit.course.cells):,} cells at {len(system.clock.times)} times.",
            *facts,
            f"The loop {'converged' if loop.converged else 'did not converge'}.",
            f"{edges['confident'].sum()} confident edges, by an ensemble of {members}."
            if fit.calibration
            else "Not calibrated, so there are no error bars.",
            "summary() says how well it reproduces the data.",
        ]
    shown = _COLUMNS if "lower" in edges else _COLUMNS[:3]
    return Overview(title, facts, _best_edges(edges)[shown])


def design_facts(system: System) -> list[str]:
    """Describe the model's samples, extra modes and growth, if it has any."""
    facts, names = [], [sample.name for sample in system.samples]
    if len(names) > 1:
        facts.append(f"Samples: {listing(names)}. Predictions are for the first by default.")
    if system.networks:
        facts.append(f"Each of these conditions has its own network: {listing(system.networks)}.")
    n_modes = count_modes(system.parameters.kinetics.levels[0])
    if graded := [f"{gene} ({n})" for gene, n in zip(system.genes, n_modes, strict=True) if n > 2]:
        facts.append(f"Genes with more than two modes: {listing(graded)}.")
    if system.parameters.growth is not None:
        facts.append("Simulated cells grow and die at rates that follow their genes.")
    return facts
