"""Perturbations worth trying: the best few of a survey or a screen, predicted in full."""

import numpy as np
import pandas as pd

from burstflow import defaults
from burstflow.analysis.perturbation.effects import SMALLEST_EFFECT, EffectMeasure
from burstflow.analysis.perturbation.interventions import Intervention
from burstflow.analysis.perturbation.prediction import Perturbation
from burstflow.analysis.perturbation.reference import EXTRAPOLATED_SHARE, Reference
from burstflow.analysis.perturbation.survey import Survey
from burstflow.api.fitted import FittedModel
from burstflow.progress import Progress

_MOST_RANKED = 32
# An exact run's cost grows with the square of the genes, so past this many it has half the cells.
_MANY_GENES = 50


def rank_survey(survey: Survey, measure: EffectMeasure, reference: Reference) -> pd.DataFrame:
    """List the perturbations with the largest effects at the last time, as a screen would."""
    effect = survey.effects(measure).estimate
    table = pd.DataFrame(survey.interventions)[["gene", "kind"]].assign(
        time=survey.times[-1],
        effect=effect.mean[:, -1, 0],
        clear=effect.is_clear[:, -1, 0],
    )
    table = table[
        (table["effect"].abs() > SMALLEST_EFFECT) & ~table["gene"].isin(reference.unknown_genes)
    ]
    table = table.sort_values(["clear", "effect"], key=np.abs, ascending=False).head(_MOST_RANKED)
    outside = [
        reference.measured.share_outside(
            survey.last_counts[None, row], survey.last_wild_counts[None], survey.targeted[row]
        )[0]
        for row in table.index
    ]
    return table.assign(extrapolated=np.array(outside) > EXTRAPOLATED_SHARE)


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
