"""The knock-out and the over-expression of every gene, ranked."""

from collections.abc import Set

import numpy as np
import pandas as pd

from burstflow.analysis.effects import Gauge, synergy
from burstflow.analysis.interventions import Intervention, Kind, Plan, make_protocols
from burstflow.analysis.novelty import EXTRAPOLATED_SHARE
from burstflow.analysis.pair_search import shortlist_pairs
from burstflow.analysis.paired import estimate_mean, run_control, single_gene_control
from burstflow.analysis.reference import Reference
from burstflow.io.names import locate
from burstflow.model.system import System
from burstflow.progress import Progress, silent

_KINDS: tuple[Kind, ...] = ("ko", "oe")


def run_screen(
    system: System,
    reference: Reference,
    genes: Set[str],
    target: str | None,
    pairs: bool,
    time: float,
    n_cells: int,
    seed: int,
    progress: Progress = silent,
) -> pd.DataFrame:
    """Pairs come first, by their synergy; then single genes, by the size of their effect."""
    labeller, hours = reference.labeller, system.clock.hours([time])
    gauge = Gauge(labeller, None if target is None else locate(target, labeller.types, "cell type"))
    singles = [Intervention(gene, kind) for gene in sorted(genes) for kind in _KINDS]
    shortlist = shortlist_pairs(system, singles, gauge, hours[0], seed, progress) if pairs else []
    plans = [Plan((single,)) for single in singles] + [Plan(pair) for pair in shortlist]

    control = run_control(system, make_protocols(system, Plan())[0], hours, n_cells, seed)
    wild, member = control.counts[0], control.population.member
    baseline, paired = gauge.read(wild), {single for pair in shortlist for single in pair}
    alone: dict[Intervention, np.ndarray] = {}
    rows: list[dict[str, object]] = []
    for plan in plans:
        progress("Simulating each condition", len(rows), len(plans))
        counts = control.counts_under(make_protocols(system, plan)[1])
        targeted, changes = (
            np.isin(system.genes, list(plan.genes)),
            gauge.read(counts[0]) - baseline,
        )
        effect = estimate_mean(gauge.effect(gauge.without(changes, targeted)), member)
        first, *others = plan.interventions
        row: dict[str, object] = {
            "condition": str(plan),
            "gene": first.gene,
            "kind": first.kind,
            "effect": effect.mean,
            "lower": effect.lower if target is not None else max(effect.lower, 0),
            "upper": effect.upper,
        }
        if target is not None:
            as_marker = gauge.read(single_gene_control(wild, counts[0], targeted)) - baseline
            row["through_network"] = (changes - as_marker).mean()
        outside = reference.measured.share_outside(counts, targeted)[0]
        row |= {
            "extrapolated": outside > EXTRAPOLATED_SHARE,
            "unknown": bool(plan.genes & reference.unseen_genes),
        }
        if others:
            parts = changes, alone[first], alone[others[0]]
            excess = estimate_mean(
                synergy(*(gauge.without(part, targeted) for part in parts)), member
            )
            row |= {"partner": others[0].gene, "partner_kind": others[0].kind}
            row |= {
                "synergy": excess.mean,
                "synergy_lower": excess.lower,
                "synergy_upper": excess.upper,
            }
        elif first in paired:
            alone[first] = changes
        rows.append(row)

    table = pd.DataFrame(rows).sort_values("effect", key=np.abs, ascending=False, kind="stable")
    if shortlist:
        table = table.sort_values("synergy", ascending=False, kind="stable")
    return table.reset_index(drop=True)
