"""Regulators and predictions in plain words, each with its doubts."""

from dataclasses import dataclass

import numpy as np

from burstflow.analysis.network.regulators import between_genes, has_confidence
from burstflow.analysis.perturbation.conclusions import LEADING_GENES, conclude
from burstflow.analysis.perturbation.interventions import NO_BACKGROUND
from burstflow.analysis.perturbation.prediction import Perturbation
from burstflow.names import listing
from burstflow.reporting.findings import Findings

_DRIVERS = 5
_VERBS = {
    "ko": "knock out",
    "protein_ko": "knock out the protein of",
    "oe": "over-express",
    "kd": "knock down",
}


@dataclass(frozen=True)
class Claim:
    """One statement of the report, with the caveats that are shown beside it."""

    subject: str
    statement: str
    doubts: list[str]
    is_clear: bool = True


def driver_claims(findings: Findings) -> list[Claim]:
    """Name the top regulators, each with its best targets."""
    edges, claims = between_genes(findings.edges), []
    for gene, row in findings.regulators.head(_DRIVERS).iterrows():
        own = edges[edges["source"] == gene]
        supported = own[own["supported"]]
        best = (own if supported.empty else supported).head(LEADING_GENES)
        verbs = np.where(best["weight"] > 0, "activates", "represses")
        statement = "; ".join(f"{verb} {listing(of)}" for verb, of in best["target"].groupby(verbs))
        if has_confidence(edges) and row["confident"]:
            statement += f" ({row['confident']:.0f} of its {row['targets']:.0f} edges confident)"
        others = {name for names in best["alternatives"] if names for name in names.split("; ")}
        doubts = [f"hard to tell from {listing(sorted(others))}"] if others else []
        claims.append(Claim(gene, statement, doubts + _gene_doubts(findings, [gene])))
    return claims


def prediction_claim(findings: Findings, result: Perturbation) -> Claim:
    """State what a perturbation does at its last time, as far as the intervals support it."""
    found, parts, doubts = conclude(result.genes, result.fates), [], []
    for fate in found.clear_fates(first=findings.given.target).head(1).itertuples():
        part = f"{fate.cell_type} goes from {fate.wild_type:.0%} of cells to {fate.perturbed:.0%}"
        # With no ensemble the interval is only the simulation's noise, and would mislead.
        if result.has_ensemble:
            low, high = np.clip(fate.wild_type + np.array([fate.lower, fate.upper]), 0, 1)
            part += f" (between {low:.0%} and {high:.0%})"
        parts.append(part)
        if fate.as_marker:
            doubts.append("hard to tell from its role as a marker of that type")
    if found.largest_are_uncertain:
        doubts.append("its largest effects are uncertain")
    leading = found.leading_genes
    directions = np.where(leading["change"] > 0, "up", "down")
    parts += [f"{listing(names)} {way}" for way, names in leading["gene"].groupby(directions)]
    statement = "; ".join(parts) or "no clear change"
    if result.unknown:
        statement, parts = "no prediction can be made", []
        doubts = result.why_unknown
    if found.fates["extrapolated"].any():
        doubts.append("extrapolated: many cells are unlike any measured")
    doubts += _gene_doubts(findings, list(found.genes.query("targeted")["gene"]))
    when = f"At {found.time:g} {findings.model.time_unit}"
    if result.background != NO_BACKGROUND:
        when += f", against a background of {result.background}"
    return Claim(spelt_out(result.condition), f"{when}, {statement}.", doubts, bool(parts))


def _gene_doubts(findings: Findings, genes: list[str]) -> list[str]:
    edges, doubts = between_genes(findings.edges), []
    if failed := [gene for gene in genes if gene in findings.quality.failed_genes]:
        doubts.append(f"the model does not reproduce {listing(failed)}")
    known = [gene for gene in genes if gene not in findings.unknown]
    if (
        known
        and has_confidence(edges)
        and not edges["confident"][edges["source"].isin(known)].any()
    ):
        doubts.append("no confident edge")
    return doubts


def spelt_out(condition: str) -> str:
    """Turn `ko Sox2 + oe Klf4` into `Knock out Sox2 and over-express Klf4`."""
    parts = (part.partition(" ") for part in condition.split(" + "))
    text = " and ".join(_VERBS.get(kind, kind) + space + rest for kind, space, rest in parts)
    return text[:1].upper() + text[1:]
