import pickle
from dataclasses import asdict, replace

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import burstflow as bf
from burstflow.analysis.checksums import fit_checksum
from burstflow.analysis.validation import scoring
from burstflow.analysis.validation.baselines import Baselines
from burstflow.analysis.validation.distances import ENERGY, energy_distance
from burstflow.analysis.validation.folds import held_out_times, in_pairs, make_fold, plan_folds
from burstflow.analysis.validation.scoring import MEASURES, score_fold
from burstflow.analysis.validation.thinning import even_thinning, fitted_thinning
from burstflow.api import fitting
from burstflow.cli.main import run
from burstflow.inference.settings import Settings
from burstflow.io.reading import read_course, read_raw_data
from burstflow.io.results import read_validation
from burstflow.preprocessing.course import make_course
from tests.io.test_model_file import assert_same


def experiment(means, **obs):
    """Poisson counts around cells-by-genes means, at four times of equal size."""
    time = np.repeat([0, 10, 40, 50], len(means) // 4)
    counts = sparse.csr_array(np.random.default_rng(0).poisson(means))
    return ad.AnnData(counts, obs=pd.DataFrame({"hours": time, **obs}).rename(index=str))


@pytest.fixture
def known_models(monkeypatch, truth):
    """In place of refits: the truth, and the truth less its gene-to-gene edges."""
    bare = bf.from_weights([("stimulus", "g1", 10)], genes=truth.genes, mrna_decay=0.2)
    monkeypatch.setattr(
        fitting,
        "fit_system",
        lambda course, settings: (truth if settings.gene_edges else bare).system,
    )
    monkeypatch.setattr(fitting, "fitted_thinning", lambda course, _: even_thinning(course))
    monkeypatch.setattr(scoring, "_DRAWS", 4)


def test_the_true_model_is_at_the_floor_and_the_file_keeps_the_verdict(
    known_models, course, tmp_path, capsys
):
    data = course[course.obs["time"].isin([0, 12, 36, 96])].copy()
    data.write_h5ad(tmp_path / "data.h5ad")
    with pytest.raises(SystemExit, match=r"^0$"):
        run(["validate", str(tmp_path / "data.h5ad"), "--out", str(tmp_path)])
    result = read_validation(tmp_path / "validation.csv")
    assert result.verdict == "good"
    assert set(result.table["verdict"]) == {"good"}
    assert capsys.readouterr().out.endswith(f"{result}\n")
    assert set(result.table["data"]) == {fit_checksum(read_course(data, {}), Settings())}
    judged = result.table.groupby("held_out")["time"].agg(set).to_dict()
    assert judged == {"cells": {12, 36, 96}, "time": {12, 36}}
    marginals = result.summary.loc["time", "marginals"]
    assert marginals["model"] == pytest.approx(marginals["floor"], rel=0.3)
    assert marginals["floor"] < marginals["nearest_time"] / 2


def test_shuffled_times_are_bad_whatever_the_model_and_the_exit_code_is_still_0(
    known_models, course, tmp_path, capsys
):
    course.obs["time"] = np.random.default_rng(0).choice([0, 24, 96], course.n_obs)
    course.write_h5ad(tmp_path / "data.h5ad")
    with pytest.raises(SystemExit, match=r"^0$"):
        run(["validate", str(tmp_path / "data.h5ad"), "--out", str(tmp_path)])
    assert "no course to learn from" in capsys.readouterr().out
    assert read_validation(tmp_path / "validation.csv").verdict == "bad"


def test_treatments_are_replayed_and_a_sample_may_be_held_out_whole(known_models, truth):
    def part(times, sample, ko, seed):
        cells = truth.simulate(times, 600, ko=ko, rng=seed)
        cells.obs = cells.obs[["time"]].assign(sample=sample, ko="".join(ko) or "control")
        return cells

    parts = part([0, 48, 96], "b", [], 0), part([48, 96], "b", ["g3"], 1), part([48], "a", [], 2)
    summary = bf.validate(ad.concat(parts, index_unique="-", merge="first")).summary
    assert list(summary.index.unique("held_out")) == ["cells", "time", "treatment"]
    marginals = summary.xs("marginals", level="measure")
    np.testing.assert_allclose(marginals["model"], marginals["floor"], rtol=0.4)


def test_two_times_are_refitted_and_judged_on_cells_alone(course):
    result = bf.validate(course[course.obs["time"].isin([0, 24])], calibrate=False)
    assert list(result.table["measure"]) == list(MEASURES)
    assert result.table[["model", "no_edges", "floor"]].notna().all(axis=None)
    assert result.table["transport"].isna().all()


@pytest.mark.parametrize("kind", ["cells", "time"])
def test_nothing_held_out_reaches_gene_choice_the_refits_or_the_forest(kind, monkeypatch):
    means = np.ones((240, 1000))
    means[:, :6] = np.repeat([1, 3, 6, 9], 60)[:, None]
    names = np.arange(240).astype(str)
    held = np.arange(240) % 4 == 0 if kind == "cells" else np.arange(240) // 60 == 2
    clean, spoilt = (experiment(means, cell_type=["a", "b"] * 120) for _ in range(2))
    spoilt.X = spoilt.X + sparse.csr_array(np.outer(held, 50 * (np.arange(1000) % 50 == 10)))
    spoilt.obs["cell_type"] = np.where(held, "c", spoilt.obs["cell_type"])
    assert read_course(clean, {}).genes != read_course(spoilt, {}).genes

    class ForestReachedError(Exception):
        pass

    def refit(course, *_):
        learnt_from.append(course)

    def train_forest(course, _):
        learnt_from.append(course)
        raise ForestReachedError

    learnt_from = []
    monkeypatch.setattr(fitting, "fit_system", refit)
    monkeypatch.setattr(scoring, "train_classifier", train_forest)
    for data in clean, spoilt:
        raw = read_raw_data(data, {})
        fold = make_fold(raw, kind, np.isin(raw.cells.name, names[held]), seed=0)
        assert set(fold.held_out.cells.name) == set(names[held])
        with pytest.raises(ForestReachedError):
            fitting.run_fold(fold, fitting.Settings(0, None), even_thinning(fold.seen))
    assert len(learnt_from) == 6
    for course in learnt_from:
        assert_same(*(asdict(replace(one, notes=())) for one in (course, learnt_from[0])))


def test_a_fold_can_be_sent_away_and_ignores_the_order_of_the_file(course, truth):
    def score(data):
        raw = read_raw_data(data[data.obs["time"].isin([0, 36])], {})
        task = plan_folds(raw, (), "times", 0)[0](), even_thinning(make_course(raw)[0])
        fold, thinning = pickle.loads(pickle.dumps(task))
        return score_fold(fold, {"model": truth.system}, thinning)

    pd.testing.assert_frame_equal(score(course), score(course[::-1, ::-1]))


def test_a_deeper_library_is_not_taken_for_a_change(truth):
    depth = np.repeat([1.0, 4, 2, 8], 200)
    course = read_course(experiment(np.outer(depth, [3, 9]), depth=depth), {})
    thinning = even_thinning(course)
    thinned = thinning.thin(course, np.random.default_rng(0))
    for span in course.spans:
        np.testing.assert_allclose(thinned.counts[span].mean(axis=0), [3, 9], rtol=0.12)
    np.testing.assert_allclose(thinning.thin_system(truth.system, course).depths, 1 / 3.75, 1e-5)


def test_a_depth_that_was_not_stated_is_evened_out_too():
    rng, depth = np.random.default_rng(0), np.array([4.0, 1, 1, 2])
    means = np.repeat(depth, 100)[:, None] * rng.gamma(3, 2, (400, 16))
    course = read_course(experiment(means), {})
    assert (even_thinning(course).kept == 1).all()
    np.testing.assert_allclose(fitted_thinning(course, Settings()).kept[0], 1 / depth, rtol=0.15)


def test_a_model_is_thinned_to_one_depth_whatever_depths_it_fitted(truth, course):
    course, sample = read_course(course, {}), truth.system.samples[0]
    log_mean = np.linspace(-1, 1, 10, dtype=np.float32)[None]
    effects = replace(
        sample.effects, hidden_depth=replace(sample.effects.hidden_depth, log_mean=log_mean)
    )
    system = replace(truth.system, samples=(replace(sample, effects=effects),))
    thinned = even_thinning(course, system).thin_system(system, course)
    depth = thinned.depths * np.exp(thinned.ensemble.hidden_depth.log_mean.T)
    np.testing.assert_allclose(depth, np.exp(-1), rtol=1e-5)


def test_transport_finds_a_steady_drift_and_baselines_keep_to_the_wanted_groups():
    time, branch = np.repeat([0, 10, 40, 50], 400), np.arange(1600) % 2
    course = read_course(experiment(np.column_stack([5 + time, 1 + 30 * branch])), {})
    real, rng = np.log1p(course.counts[course.spans[1]]), np.random.default_rng(0)
    baselines = Baselines(course, 10, np.zeros(300, int), rng)
    assert energy_distance(real, np.log1p(baselines.transport())) < 0.02
    assert baselines.nearest_time()[:, 0].mean() == pytest.approx(5, rel=0.1)

    sample = (course.counts[:, 1] > 10).astype(int)
    course = replace(course, cells=course.cells.assign(sample=sample))
    matched = Baselines(course, 10, np.repeat(np.unique(course.cells.group), [20, 80]), rng)
    assert (matched.unchanging()[:, 1] > 10).sum() == 80


def test_a_long_course_holds_out_a_few_times_from_end_to_end():
    assert list(held_out_times(2)) == []
    assert list(held_out_times(10)) == list(range(1, 9))
    assert list(held_out_times(39)) == [1, 6, 11, 16, 22, 27, 32, 37]


def test_only_distant_times_share_a_refit():
    assert in_pairs([1, 2, 3, 4, 5]) == [[1], [2], [3], [4], [5]]
    assert in_pairs([1, 2, 3, 4, 5, 6]) == [[1, 4], [2, 5], [3, 6]]
    assert in_pairs([1, 2, 3, 4, 5, 6, 7]) == [[1, 4], [2, 5], [3, 6], [4, 7]]


def test_paired_times_are_each_scored_once_and_in_order(known_models, course):
    data = course[course.obs["time"] != 84].copy()
    times = sorted(set(data.obs["time"]))
    assert len(times) == 9
    rows = bf.validate(data).table.query("measure == 'marginals'")
    assert rows["held_out"].tolist() == ["cells"] * 8 + ["time"] * 7
    assert rows["time"].tolist() == times[1:] + times[1:-1]


@pytest.mark.parametrize(
    ("change", "verdict", "ground"),
    [
        ({}, "good", "explains 90%"),
        ({"model": 0.4, "nearest_time": 0.5}, "mixed", "at least 70%"),
        ({"no_edges": 0.1}, "mixed", "without gene-to-gene edges, so"),
        ({"nearest_time": 0.05}, "mixed", "less well than the nearest"),
        ({"model": 0.8}, "bad", "explains 20%"),
        ({"noise": 0.5}, "bad", "no course"),
        ({"model": 0, "unchanging": 0, "noise": 0}, "bad", "no course"),
    ],
)
def test_the_verdict_follows_from_the_distances(change, verdict, ground):
    row = {"model": 0.1, "floor": 0, "no_edges": 0.6, "nearest_time": 0.3, "transport": 0.1}
    row |= {"unchanging": 1, "noise": 0.02, "measure": ENERGY, "time": 6} | change
    result = bf.Validation(pd.DataFrame([row | {"held_out": kind} for kind in ("cells", "time")]))
    assert result.verdict == verdict
    assert ground in " ".join(result.explanation)


@pytest.mark.parametrize("text", ["", "source,target\na,b\n", "time\nsoon\n"])
def test_another_file_is_not_read_as_a_validation(text, tmp_path):
    (path := tmp_path / "validation.csv").write_text(text)
    with pytest.raises(bf.InputError, match="not a validation"):
        read_validation(path)


def test_the_only_time_with_untreated_cells_is_not_held_out(course):
    course = course[course.obs["time"].isin([6, 12, 24, 36])].copy()
    course.obs["ko"] = np.where((course.obs["time"] == 12) & (np.arange(400) % 2 == 0), "", "g1")
    raw = read_raw_data(course, {"ko_start": 0})
    folds = [make() for make in plan_folds(raw, (), "times", seed=0)]
    assert [fold.held_out.clock.times.tolist() for fold in folds[1:]] == [[24]]


def test_no_pair_of_times_takes_all_the_untreated_cells(course):
    course = course[course.obs["time"].between(6, 84)].copy()
    times = np.unique(course.obs["time"])
    is_control = course.obs["time"].isin(times[[1, 4]]) & (np.arange(course.n_obs) % 2 == 0)
    course.obs["ko"] = np.where(is_control, "", "g1")
    makers = plan_folds(read_raw_data(course, {"ko_start": 0}), (), "times", seed=0)
    assert [make().held_out.clock.times.item() for make in makers[1:]] == times[1:-1].tolist()
