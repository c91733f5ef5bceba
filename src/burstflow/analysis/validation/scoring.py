"""The distances from the held-out cells of one fold to each prediction, at equal depth."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from burstflow.analysis.cells.cell_types import CellTypeClassifier, train_classifier
from burstflow.analysis.cells.simulation import replay_experiment
from burstflow.analysis.validation.baselines import Baselines, CellCounts
from burstflow.analysis.validation.distances import (
    ENERGY,
    correlation_error,
    energy_distance,
    wasserstein_distances,
)
from burstflow.analysis.validation.folds import Fold, FoldKind
from burstflow.analysis.validation.thinning import Thinning
from burstflow.data.course import TimeCourse
from burstflow.model.system import System

MEASURES = (ENERGY, "marginals", "correlations", "cell-type shares")
PREDICTORS = ("model", "floor", "no_edges", "nearest_time", "transport", "unchanging")
OTHER_SAMPLES = "other_samples"
"""One more predictor, which only a held-out sample has."""
NUMERIC_COLUMNS = ("time", *PREDICTORS, "noise")

_SIMULATED_CELLS = 1024
# Distances are means over several draws of at most this many cells a side.
_DRAWS, _MOST_CELLS = 12, 256


def score_fold(fold: Fold, systems: Mapping[str, System], thinning: Thinning) -> pd.DataFrame:
    """Make a row for each measure, at each held-out time after the first."""
    rng = np.random.default_rng(fold.seed)
    classifier = train_classifier(fold.training, fold.seed)
    seen, held = (thinning.thin(course, rng) for course in (fold.seen, fold.held_out))
    simulated = {}
    for name, system in systems.items():
        thinned = thinning.thin_system(_with_unseen_samples(system, fold), fold.training)
        cells = replay_experiment(thinned, held, _SIMULATED_CELLS, rng)[:, list(held.genes)]
        simulated[name] = np.split(np.asarray(cells.X), len(held.clock.times))
    if fold.kind == "sample":
        # No training cell is of this sample, so the baselines match its treatments alone.
        seen, held = map(_as_one_sample, (seen, held))
    tables = {}
    for index, time in enumerate(held.clock.times):
        if time > fold.training.clock.times[0]:
            now = {name: run[index] for name, run in simulated.items()}
            tables[fold.kind, time] = _score_time(fold.kind, seen, held, time, now, classifier, rng)
    table = pd.concat(tables, names=["held_out", "time", "measure"]).reset_index()
    if fold.kind == "sample":
        table["left_out"] = held.design.samples[fold.held_out.cells.sample[0]]
    return table


def _with_unseen_samples(system: System, fold: Fold) -> System:
    """Let a sample stand in for each that the refit lacks, but under that one's stimuli.

    It is the first sample of the same network, or else the first of all.
    """
    design, unseen = fold.held_out.design, []
    network_of = dict(zip(design.samples, design.networks, strict=False))
    for name, protocol in fold.unseen_samples.items():
        alike = system.samples[system.networks.get(network_of.get(name, ""), 0)]
        unseen.append(replace(alike, name=name, protocol=protocol))
    return replace(system, samples=(*system.samples, *unseen))


def _as_one_sample(course: TimeCourse) -> TimeCourse:
    return replace(course, cells=course.cells.assign(sample=np.zeros_like(course.cells.sample)))


def _score_time(
    kind: FoldKind,
    seen: TimeCourse,
    held: TimeCourse,
    time: float,
    simulated: Mapping[str, CellCounts],
    classifier: CellTypeClassifier,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Give each prediction as many cells as the floor has, since distances depend on the count."""
    seen_now, held_now = (course.cells.time == time for course in (seen, held))
    held_counts, groups = held.counts[held_now], held.cells.group[held_now]
    real = np.concatenate([held_counts, seen.counts[seen_now]])
    n_observed = min(len(held_counts), len(real) // 2, _MOST_CELLS)
    n_predicted = min(len(real) - n_observed, _MOST_CELLS)

    pairs = {}
    for draw in range(_DRAWS):
        baselines = Baselines(seen, time, np.resize(rng.permutation(groups), n_predicted), rng)
        predictions = {
            **{
                name: rng.choice(run, n_predicted, replace=False) for name, run in simulated.items()
            },
            "nearest_time": baselines.nearest_time(),
            "transport": baselines.transport(),
            "unchanging": baselines.unchanging(),
        }
        if kind == "sample":
            predictions[OTHER_SAMPLES] = baselines.same_time()
        observed = rng.choice(held_counts, n_observed, replace=False)
        for name, cells in predictions.items():
            if cells is not None:
                pairs[name, draw] = observed, cells
        both = rng.choice(real, n_observed + n_predicted, replace=False)
        pairs["floor", draw] = both[:n_observed], both[n_observed:]

    distances = pd.DataFrame(_distances(list(pairs.values()), classifier), columns=MEASURES)
    by_predictor = distances.groupby(np.array([name for name, _ in pairs]))
    predictors = [*PREDICTORS, OTHER_SAMPLES] if kind == "sample" else PREDICTORS
    return by_predictor.mean().reindex(predictors).T.assign(noise=by_predictor.std().loc["floor"])


def _distances(
    pairs: list[tuple[CellCounts, CellCounts]], classifier: CellTypeClassifier
) -> list[list[float]]:
    sets = [cells for pair in pairs for cells in pair]
    # Each call of the classifier is slow, so it labels all the sets of cells at once.
    labels = classifier.label(np.concatenate(sets))
    shares = list(map(classifier.shares, np.split(labels, np.cumsum(list(map(len, sets)))[:-1])))
    logs = list(map(np.log1p, sets))
    return [
        [
            energy_distance(first, second),
            wasserstein_distances(first, second).mean(),
            correlation_error(first, second),
            np.abs(first_shares - second_shares).sum() / 2,
        ]
        for first, second, first_shares, second_shares in zip(
            logs[::2], logs[1::2], shares[::2], shares[1::2], strict=True
        )
    ]
