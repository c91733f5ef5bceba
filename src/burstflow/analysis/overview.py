"""A model at a glance, for a terminal or a notebook. Nothing here simulates."""

from dataclasses import dataclass
from html import escape

import pandas as pd

from burstflow.analysis.edges import between_genes
from burstflow.io.model_file import Fit
from burstflow.io.names import listing
from burstflow.model.ensemble import count_members
from burstflow.model.parameters import count_modes
from burstflow.model.system import System

_EDGES_SHOWN = 8
_COLUMNS = ["source", "target", "weight", "lower", "upper", "confident"]


@dataclass(frozen=True)
class Overview:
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
    edges = between_genes(edges).query("score > 0")
    facts = [f"Stimuli: {listing(system.stimuli)}.", *design_facts(system)]
    if fit is not None:
        loop, members = fit.inference.convergence, count_members(system.ensemble)
        facts = [
            f"Fitted on {len(fit.course.depth):,} cells at {len(system.clock.times)} times.",
            *facts,
            f"The loop {'converged' if loop.converged else 'did not converge'}.",
            f"{edges['confident'].sum()} confident edges, by an ensemble of {members}."
            if fit.inference.calibration
            else "Not calibrated, so there are no error bars.",
            "summary() says how well it gives back the data.",
        ]
    shown = _COLUMNS if "lower" in edges else _COLUMNS[:3]
    return Overview(title, facts, edges[shown].head(_EDGES_SHOWN))


def design_facts(system: System) -> list[str]:
    """What this model has that a plain one lacks."""
    facts, names = [], [sample.name for sample in system.samples]
    if len(names) > 1:
        facts.append(f"Samples: {listing(names)}. Predictions are for the first by default.")
    n_modes = count_modes(system.parameters.kinetics.levels[0])
    if graded := [f"{gene} ({n})" for gene, n in zip(system.genes, n_modes, strict=True) if n > 2]:
        facts.append(f"Genes with more than two modes: {listing(graded)}.")
    if system.parameters.growth is not None:
        facts.append("Simulated cells grow and die at rates that follow their genes.")
    return facts
