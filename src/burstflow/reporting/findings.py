"""The results that a report shows, computed once."""

from dataclasses import dataclass

import pandas as pd

from burstflow import defaults
from burstflow.analysis.network.regulators import (
    non_regulators,
    notable_edges,
    rank_regulators,
    unknown_sources,
)
from burstflow.analysis.perturbation.effects import clear_effects, measure_of
from burstflow.analysis.perturbation.experiments import FEWEST_MEMBERS, suggest_experiments
from burstflow.analysis.perturbation.prediction import Perturbation
from burstflow.analysis.perturbation.survey import Survey
from burstflow.analysis.validation.drift import describe_drift, describe_start
from burstflow.analysis.validation.quality import FitQuality
from burstflow.analysis.validation.verdict import Judgement, judge_fit
from burstflow.api.fitted import FittedModel, survey_of
from burstflow.plotting.comparison import Comparison, compare
from burstflow.progress import Progress
from burstflow.reporting.given import Given
from burstflow.reporting.suggestions import predict_best, rank_survey


@dataclass(frozen=True)
class Findings:
    model: FittedModel
    given: Given
    seed: int
    edges: pd.DataFrame
    """The notable edges."""
    unknown: list[str]
    """The sources whose targets could not be estimated."""
    non_regulators: list[str]
    """Those of them that the choice of regulators left without targets."""
    regulators: pd.DataFrame
    quality: FitQuality
    judgement: Judgement
    start: str
    """A sentence on what the fit assumed of the first cells."""
    drift: str | None
    """A sentence on the control with no stimulus, if the model has one."""
    comparison: Comparison
    survey: Survey | None
    """Approximate predictions for every gene that can regulate, unless the fit is bad."""
    suggested: list[Perturbation]
    """The perturbations with the largest effects, predicted in full."""
    experiments: pd.DataFrame | None
    """The experiments that would teach the most, if the survey is of an ensemble."""


def gather_findings(model: FittedModel, given: Given, seed: int, progress: Progress) -> Findings:
    edges = notable_edges(model.edges())
    regulators = rank_regulators(edges, model.genes)
    quality = model.quality(rng=seed, progress=progress)
    validation = given.validation.judgement if given.validation and given.same_data else None
    judgement = judge_fit(model.fit, quality, validation)
    system = model.system.for_sample(model.default_sample)
    survey, suggested, experiments = None, [], None
    if judgement.verdict != "bad":
        measure = measure_of(given.target, model.reference.classifier, system.genes)
        survey = survey_of(model, system, None, seed, progress)
        if given.screen is not None and given.suggests_from_screen:
            ranking = clear_effects(given.screen.query("not unknown"), "effect")
        else:
            ranking = rank_survey(survey, measure, model.reference)
        suggested = predict_best(model, ranking, given.n_suggestions, seed, progress)
        if len(survey.genes.means) >= FEWEST_MEMBERS:
            experiments = suggest_experiments(system, survey, measure, defaults.EXPERIMENTS)
    return Findings(
        model=model,
        given=given,
        seed=seed,
        edges=edges,
        unknown=unknown_sources(model.edges()),
        non_regulators=non_regulators(model.edges()),
        regulators=regulators,
        quality=quality,
        judgement=judgement,
        start=describe_start(model.fit),
        drift=describe_drift(system, model.fit.course.design.start_state, seed, progress),
        comparison=compare(model, quality.simulation, rng=seed),
        survey=survey,
        suggested=suggested,
        experiments=experiments,
    )
