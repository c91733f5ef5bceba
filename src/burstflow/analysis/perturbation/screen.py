"""The knock-out and the over-expression of every gene, ranked."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from burstflow.analysis.cells.depth import scale_to_last_depth
from burstflow.analysis.checksums import model_checksum
from burstflow.analysis.perturbation.effects import (
    Changes,
    EffectMeasure,
    estimate_mean,
    measure_of,
    synergy,
)
from burstflow.analysis.perturbation.interventions import (
    Intervention,
    Plan,
    describe_background,
    make_protocols,
    with_background,
)
from burstflow.analysis.perturbation.paired import ControlRun, run_controls
from burstflow.analysis.perturbation.reference import EXTRAPOLATED_SHARE, Reference
from burstflow.analysis.perturbation.sequencing import SequencedCells, with_counts
from burstflow.analysis.perturbation.shortlist import shortlist_pairs
from burstflow.model.conditions import Kind
from burstflow.model.system import System
from burstflow.parallel import UnitMap
from burstflow.progress import Progress

_KINDS: tuple[Kind, ...] = ("ko", "oe")
_STAGE = "Simulating each condition"

Row = dict[str, object]


@dataclass(frozen=True)
class ScreenRequest:
    """All that a screen's result depends on, beside the model."""

    genes: tuple[str, ...]
    target: str | tuple[str, ...] | None
    pairs: bool
    time: float
    n_cells: int
    seed: int
    background: Plan
    earlier_times: tuple[float, ...] = ()
    """The other times among which the largest effect is sought."""


def single_interventions(genes: Iterable[str]) -> list[Intervention]:
    return [Intervention(gene, kind) for gene in genes for kind in _KINDS]


def run_screen(
    system: System, reference: Reference, request: ScreenRequest, progress: Progress, units: UnitMap
) -> pd.DataFrame:
    target, seed = request.target, request.seed
    measure = measure_of(target, reference.classifier, system.genes)
    times = np.array([*request.earlier_times, request.time])
    hours = system.clock.hours(times)
    singles = single_interventions(request.genes)
    background = request.background
    shortlist = (
        shortlist_pairs(
            with_background(system, background), singles, measure, hours[-1], seed, progress
        )
        if request.pairs
        else []
    )
    plans = [Plan((single,)) for single in singles] + [Plan(pair) for pair in shortlist]

    control, wild = run_controls(system, Plan(), background, hours, request.n_cells, seed)
    depth_scale = scale_to_last_depth(system, hours)
    baseline = measure.read(control.sequenced, depth_scale)
    paired = {single for pair in shortlist for single in pair}
    alone: dict[Intervention, Changes] = {}
    rows: list[Row] = []
    progress(_STAGE, 0, len(plans))
    for plan, arrays in zip(plans, units(partial(_simulate, control), plans), strict=True):
        treated = with_counts(*arrays)
        by_time = measure.read(treated, depth_scale) - baseline
        row = _effect_columns(plan, treated, control, baseline, by_time, measure, times)
        clamped = plan.targeted(system) | background.targeted(system)
        outside = reference.measured.share_outside(treated.counts[-1:], wild[-1:], clamped)[0]
        row |= {
            "extrapolated": outside > EXTRAPOLATED_SHARE,
            "unknown": bool(plan.genes & reference.unknown_genes),
            "non_regulator": bool(plan.genes & reference.non_regulators),
        }
        first, *others = plan.interventions
        if others:
            row |= _pair_columns(
                plan, (by_time[-1], alone[first], alone[others[0]]), control, measure
            )
        elif first in paired:
            alone[first] = by_time[-1]
        if row["non_regulator"]:
            row |= _widest_bounds(row, *measure.possible(baseline[-1], reference.highest_log_count))
        rows.append(row)
        progress(_STAGE, len(rows), len(plans))
    table = pd.DataFrame(rows).assign(
        time=request.time, background=describe_background(background), model=model_checksum(system)
    )
    if len(reference.course.design.samples) > 1:
        table["sample"] = system.samples[0].name
    if target is not None:
        table["target"] = target if isinstance(target, str) else ", ".join(target)
    return _ranked(table)


def _simulate(control: ControlRun, plan: Plan) -> list[np.ndarray]:
    _, treated = control.run_under(make_protocols(control.system, plan)[1])
    return [treated.expected, treated.counts]


def _effect_columns(
    plan: Plan,
    treated: SequencedCells,
    control: ControlRun,
    baseline: Changes,
    by_time: Changes,
    measure: EffectMeasure,
    times: np.ndarray,
) -> Row:
    targeted = plan.targeted(control.system)
    effects = measure.effect(measure.without(by_time, targeted))
    # Noise can take an estimate outside the range of a length, or of a change in share.
    effect = estimate_mean(effects[-1], control.population.member)
    effect = effect.within(*measure.possible(baseline[-1], np.inf))
    row: Row = {
        "condition": str(plan),
        "gene": plan.interventions[0].gene,
        "kind": plan.interventions[0].kind,
        "effect": effect.mean,
        "lower": effect.lower,
        "upper": effect.upper,
    }
    if len(times) > 1:
        peak = np.abs(means := effects.mean(axis=1)).argmax()
        row |= {"peak_time": times[peak], "peak_effect": means[peak]}
    if measure.is_single:
        alone = control.sequenced[-1].with_genes_of(treated[-1], targeted)
        row["through_network"] = (by_time[-1] + baseline[-1] - measure.read(alone)).mean()
    if measure.target is not None:
        row["label_accuracy"] = measure.classifier.accuracy
    return row


def _pair_columns(
    plan: Plan, together_and_alone: tuple[Changes, ...], control: ControlRun, measure: EffectMeasure
) -> Row:
    parts = (measure.without(part, plan.targeted(control.system)) for part in together_and_alone)
    excess = estimate_mean(synergy(*parts), control.population.member)
    return {
        "partner": plan.interventions[1].gene,
        "partner_kind": plan.interventions[1].kind,
        "synergy": excess.mean,
        "synergy_lower": excess.lower,
        "synergy_upper": excess.upper,
    }


def _widest_bounds(row: Row, lowest: float, highest: float) -> Row:
    """Let the intervals of a gene that could not regulate span every effect that is possible."""
    bounds: Row = {"lower": lowest, "upper": highest}
    if "synergy" in row:
        bounds |= {"synergy_lower": lowest - highest, "synergy_upper": highest - lowest}
    return bounds


def _ranked(table: pd.DataFrame) -> pd.DataFrame:
    """Put pairs with positive synergy first, then single genes by effect, then the other pairs."""
    table = table.sort_values("effect", key=np.abs, ascending=False, kind="stable")
    if "synergy" in table:
        table = table.sort_values(
            "synergy", key=lambda excess: excess.fillna(1e-12), ascending=False, kind="stable"
        )
    return table.reset_index(drop=True)
