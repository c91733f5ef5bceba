"""Perturbations worth trying, for a small part of the cost of a screen.

The top regulators are simulated approximately, and only the best few conditions exactly.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from burstflow import defaults
from burstflow.analysis.perturbation.effects import SMALLEST_EFFECT, EffectMeasure
from burstflow.analysis.perturbation.interventions import Intervention, Plan
from burstflow.analysis.perturbation.prediction import Perturbation
from burstflow.analysis.perturbation.reference import EXTRAPOLATED_SHARE
from burstflow.analysis.perturbation.screen import single_interventions
from burstflow.analysis.perturbation.shortlist import approximate_ends, in_batches
from burstflow.api.fitted import FittedModel
from burstflow.progress import Progress

MOST_CANDIDATES = 16
# An exact run's cost grows with the square of the genes, so past this many it has half the cells.
_MANY_GENES = 50


def approximate_screen(
    model: FittedModel, genes: Sequence[str], target: str | None, seed: int
) -> pd.DataFrame:
    """Rank these genes' perturbations as `model.screen` does, but with no intervals."""
    system, reference = model.system.for_sample(model.default_sample), model.reference
    classifier, time = reference.classifier, model.times[-1]
    measure = EffectMeasure(classifier, None if target is None else classifier.types.index(target))
    wild, counts_under = approximate_ends(system, system.clock.hours([time])[0], seed)
    singles = single_interventions(sorted(genes))
    plans = [Plan((single,)) for single in singles]
    counts = np.concatenate([counts_under(batch) for batch in in_batches(plans)])
    targeted = np.array([plan.targeted(system) for plan in plans])
    changes = measure.without(measure.read(counts) - measure.read(wild), targeted)
    outside = np.concatenate(
        [
            reference.measured.share_outside(cells[None], wild, own)
            for cells, own in zip(counts, targeted, strict=True)
        ]
    )
    table = pd.DataFrame(singles)[["gene", "kind"]].assign(
        time=time,
        effect=measure.effect(changes).mean(axis=-1),
        extrapolated=outside > EXTRAPOLATED_SHARE,
    )
    table = table.sort_values("effect", key=np.abs, ascending=False, kind="stable")
    return table[table["effect"].abs() > SMALLEST_EFFECT]


def predict_best(
    model: FittedModel, ranking: pd.DataFrame, count: int, seed: int, progress: Progress
) -> list[Perturbation]:
    """Predict the top conditions of different genes, preferring those that are not extrapolated.

    They get new random numbers, so that the noise that helped them to the top does not count twice.
    """
    ranking = ranking.sort_values("extrapolated", kind="stable")
    best = ranking.drop_duplicates(list(ranking.filter(["gene", "partner"]))).head(count)
    n_cells = defaults.SCREENED_CELLS
    if len(model.genes) > _MANY_GENES:
        n_cells //= 2
    return [
        model.perturb(
            interventions=_interventions(row),
            times=[row["time"]],
            n_cells=n_cells,
            rng=seed ^ 1,
            progress=progress,
        )
        for _, row in best.iterrows()
    ]


def _interventions(row: pd.Series) -> list[Intervention]:
    parts = (row["gene"], row["kind"]), (row.get("partner"), row.get("partner_kind"))
    return [Intervention(gene, kind) for gene, kind in parts if pd.notna(kind)]
