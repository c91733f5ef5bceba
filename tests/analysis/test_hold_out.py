"""Validation with whole treatments or samples held out. The true model stands in for the refits."""

import pickle
from dataclasses import replace

import anndata as ad
import numpy as np
import pandas as pd
import pytest

import burstflow as bf
from burstflow.analysis.validation import folds, scoring
from burstflow.analysis.validation.distances import ENERGY
from burstflow.analysis.validation.thinning import even_thinning
from burstflow.analysis.validation.treatments import CORRELATION, score_treatment
from burstflow.api import fitting
from burstflow.cli.main import run
from burstflow.io.reading import read_course, read_raw_data
from burstflow.io.results import read_validation
from burstflow.plotting.canvas import detached

TIMES = [0, 24, 48]


@pytest.fixture(autouse=True)
def refits(monkeypatch, truth):
    """The training courses that were handed to a refit."""
    courses, bare = [], bf.from_weights([("stimulus", "g1", 10)], genes=truth.genes)

    def refit(course, settings):
        courses.append(course)
        system = (truth if settings.gene_edges else bare).system
        samples = [replace(system.samples[0], name=name) for name in course.design.samples]
        return replace(system, samples=tuple(samples))

    monkeypatch.setattr(fitting, "fit_system", refit)
    monkeypatch.setattr(fitting, "fitted_thinning", lambda course, _: even_thinning(course))
    monkeypatch.setattr(scoring, "_DRAWS", 3)
    return courses


def joined(parts):
    return ad.concat(parts, index_unique="-", merge="first")


def cells_of(model, times, seed, perturbation=None, **labels):
    cells = model.simulate(times, 130, rng=seed, **perturbation or {})
    cells.obs = cells.obs[["time"]].assign(cell_type="any", **labels)
    return cells


@pytest.fixture(scope="module")
def knock_outs(truth):
    """g2 regulates no other gene, so its knock-out has no effect to predict."""
    parts = [cells_of(truth, TIMES, 0, ko="control")]
    for seed, gene in enumerate(["g1", "g2", "g3"], start=1):
        parts.append(cells_of(truth, TIMES[1:], seed, {"ko": gene}, ko=gene))
    return joined(parts)


def treatment_folds(data, **options):
    raw, genes = read_raw_data(data, options), read_course(data, options).genes
    return [make() for make in folds.plan_folds(raw, genes, "treatments", 0)]


def noise_only(n_genes=300, size=20, **obs):
    """Controls and three knock-outs that change nothing."""
    labels = np.repeat(["control", "control", "n0", "n1", "n2"], size)
    table = pd.DataFrame({"hours": np.repeat([0, 24, 24, 24, 24], size), "ko": labels, **obs})
    counts = np.random.default_rng(0).poisson(5, (len(table), n_genes))
    genes = pd.DataFrame(index=[f"n{index}" for index in range(n_genes)])
    return ad.AnnData(counts, obs=table.rename(index=str), var=genes)


def test_the_true_model_predicts_each_treatment_and_the_file_keeps_the_result(
    knock_outs, tmp_path, capsys
):
    knock_outs.write_h5ad(data := tmp_path / "data.h5ad")
    with pytest.raises(SystemExit, match=r"^0$"):
        run(["validate", str(data), "--out", str(tmp_path), "--hold-out", "treatments"])
    result = read_validation(tmp_path / "validation.csv")
    assert capsys.readouterr().out.endswith(f"{result}\n")
    table = result.treatments
    assert table["clear"].to_dict() == {"ko g1": True, "ko g2": False, "ko g3": True}
    assert table.loc[["ko g1", "ko g3"], "model"].min() > 0.95
    assert table.loc["ko g2", "model"] == 0
    assert result.summary.loc[("treatment", CORRELATION), "model"] > 0.95
    assert result.verdict == "good"
    assert "to count: ko g2" in str(result)
    with detached():
        (ax,) = bf.pl.validation(result).axes
    assert [list(bars.datavalues) for bars in ax.containers] == table.iloc[:, :3].T.values.tolist()


def test_the_measurement_and_the_baselines_are_what_plain_tables_give(knock_outs):
    fold = pickle.loads(pickle.dumps(treatment_folds(knock_outs)[2]))
    logs, obs = np.log1p(knock_outs.to_df()), knock_outs.obs.astype({"ko": str})
    seen = obs.index.isin(fold.training.cells.name)
    assert obs[seen].groupby(["ko", "time"]).size()["control"].tolist() == [130, 65, 65]
    assert set(obs["ko"][seen]) == {"control", "g1", "g2"}

    def effects(cells):
        means = logs[cells & (obs["time"] > 0)].groupby(obs["ko"]).mean()
        return means.drop("control") - means.loc["control"]

    others = effects(seen)
    others.loc["g1", "g1"] = others.loc["g2", "g2"] = np.nan
    found = fold.measured, fold.baselines["other_treatments"], fold.baselines["co_expression"]
    expected = effects(~seen).loc["g3"], others.mean(), -logs[seen].cov(ddof=0)["g3"]
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_noise_in_the_controls_favours_no_baseline():
    """With shared controls, the measurement would correlate with the others' mean at about 0.6."""
    for fold in treatment_folds(data := noise_only(), genes=list(data.var_names)):
        assert abs(np.corrcoef(fold.measured, fold.baselines["other_treatments"])[0, 1]) < 0.2
        assert fold.measured.var() == pytest.approx(fold.noise.mean(), rel=0.25)


def test_a_treated_sample_is_compared_with_controls_under_its_own_stimuli():
    data = noise_only(4, sample=np.repeat(["a", "a", "a", "b", "c"], 20))
    stimulus = pd.DataFrame({"time": 0, "sample": ["a", "b", "c"], "dox": [1, 1, 0]})
    made = treatment_folds(data, stimulus=stimulus, sample_key="sample")
    assert [fold.training.treatment_name(fold.treatment) for fold in made] == ["ko n0", "ko n1"]
    assert made[1].shares.tolist() == [[0, 1], [0, 0], [0, 0]]


def test_of_many_treatments_the_clearest_are_held_out(knock_outs, monkeypatch):
    monkeypatch.setattr(folds, "MOST_FOLDS_OF_A_KIND", 2)
    made = treatment_folds(knock_outs)
    assert [fold.training.treatment_name(fold.treatment) for fold in made] == ["ko g1", "ko g3"]


def test_a_lone_over_expression_that_began_before_the_first_time(truth):
    parts = cells_of(truth, [6], 0, oe="control"), cells_of(truth, [6], 1, {"oe": "g3"}, oe="g3")
    data = joined([*parts, cells_of(truth, [12], 2, oe="control")])
    (fold,) = treatment_folds(data, ko_start=0, time_unit="h")
    assert fold.shares.tolist() == [[1, 0]]
    row = score_treatment(fold, truth.system).iloc[0]
    assert row["model"] > 0.9
    assert fold.baselines["co_expression"][2] > 0
    assert np.isnan(row["other_treatments"])


def test_a_held_out_sample_is_simulated_under_its_own_stimulus(truth, refits, tmp_path):
    levels = {"=on": 1, "NA": 0}
    parts = [
        cells_of(truth, [0, 48], seed, {"stimulus": level}, sample=name)
        for seed, (name, level) in enumerate(levels.items())
    ]
    stimulus = pd.DataFrame({"time": 0, "sample": list(levels), "stimulus": levels.values()})
    result = bf.validate(joined(parts), hold_out="samples", stimulus=stimulus)
    # Without the only stimulated sample, nothing could be learnt about the stimulus.
    assert {course.design.samples for course in refits} == {("=on",)}
    energy = result.summary.loc["sample", ENERGY]
    assert energy["model"] < 0.1 * energy["other_samples"]
    result.table.to_csv(tmp_path / "validation.csv", index=False)
    assert set(read_validation(tmp_path / "validation.csv").table["left_out"]) == {"NA"}
    with detached():
        assert bf.pl.validation(result).axes[0].get_title("left") == "Held-out samples"


@pytest.mark.parametrize(
    ("hold_out", "cause"),
    [
        ("treatments", "No treatment can be held out"),
        ("samples", "No sample can be held out"),
        ("treatment", "Did you mean 'treatments'"),
        (3, "Known: auto, times"),
    ],
)
def test_what_cannot_be_held_out_is_refused_before_any_refit(course, refits, hold_out, cause):
    with pytest.raises(bf.InputError, match=cause):
        bf.validate(course, hold_out=hold_out)
    assert refits == []


GOOD_CELLS = {"held_out": "cells", "measure": ENERGY, "model": 0.1, "floor": 0, "no_edges": 0.6}
GOOD_CELLS |= {"nearest_time": 0.3, "transport": 0.1, "unchanging": 1, "noise": 0.02}
TREATMENT = {"held_out": "treatment", "measure": CORRELATION, "left_out": "ko a", "clear": True}
TREATMENT |= {"model": 0.7, "other_treatments": 0.4, "co_expression": 0.5}
SAMPLE = GOOD_CELLS | {"held_out": "sample", "other_samples": 0.1}


@pytest.mark.parametrize(
    ("rows", "verdict", "ground"),
    [
        ([TREATMENT], "good", "0.70 (the mean of the other treatments, 0.40; co-expression, 0.50)"),
        ([TREATMENT | {"co_expression": 0.8}], "mixed", "less well than co-expression"),
        ([TREATMENT | {"model": 0.48}], "mixed", "reaches a correlation of 0.5"),
        ([GOOD_CELLS, TREATMENT | {"model": -0.1}], "bad", "at -0.10"),
        ([GOOD_CELLS, TREATMENT | {"model": -0.1, "clear": False}], "good", "to count: ko a"),
        ([TREATMENT | {"clear": False}], "untested", "no verdict"),
        ([SAMPLE], "good", "held-out samples, it explains 90%"),
        ([SAMPLE | {"model": 0.8}], "bad", "those explain 90% and the model 20%"),
        ([SAMPLE | {"model": 0.8, "other_samples": 0.8}], "mixed", "those explain 20%"),
        ([SAMPLE | {"model": 0.8, "other_samples": np.nan}], "bad", "explains 20%"),
    ],
)
def test_the_verdict_is_the_worst_of_the_tests(rows, verdict, ground):
    result = bf.Validation(pd.DataFrame(rows))
    assert result.verdict == verdict
    assert ground in " ".join(result.explanation)
