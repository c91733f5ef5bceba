import datetime
import html
import re
import shlex
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import burstflow as bf
from burstflow.analysis.checksums import fit_checksum
from burstflow.analysis.validation.verdict import judge_fit
from burstflow.io.outputs import csv_writer
from burstflow.io.reading import read_course
from burstflow.io.results import read_perturbation, read_screen
from burstflow.progress import silent
from burstflow.reporting.claims import prediction_claim
from burstflow.reporting.commands import commands_for
from burstflow.reporting.findings import gather_findings
from burstflow.reporting.given import check_given
from burstflow.reporting.predictions import survey_data
from tests.awkward import GENES, TYPES, validation_of
from tests.reporting.conftest import command


def words_of(path, part):
    """The text of the section or article with this id."""
    found = re.search(rf'<(\w+) id="{part}".*?</\1>', path.read_text(encoding="utf-8"), re.DOTALL)
    return " ".join(html.unescape(re.sub("<[^>]+>", "", found[0])).split())


def given(model, folder=None, validation=None, perturbations=(), screen=None):
    return check_given(model, folder, validation, perturbations, screen, None, 0)


@pytest.fixture(scope="module")
def findings(fitted):
    return gather_findings(fitted, given(fitted), 0, silent)


def test_the_first_screen_finds_the_true_driver(plain_report):
    assert "untested" in words_of(plain_report, "verdict")
    assert "with no stimulus, they move" in words_of(plain_report, "verdict")
    assert re.search(r"\? g1 activates g[23], g[23]", words_of(plain_report, "drivers"))
    assert "bf.validate(adata)" in words_of(plain_report, "next")
    assert "ranked by their effect on all the other genes" in words_of(plain_report, "next")
    assert re.search("Knock out g[13]", words_of(plain_report, "next"))
    assert "jax==" in words_of(plain_report, "run")


def test_an_uncalibrated_fit_says_so_wherever_it_makes_a_claim(awkward_folder):
    for part in ("verdict", "drivers", "next", "network", "perturbations"):
        assert "calibrat" in words_of(awkward_folder / "report.html", part)
    assert "The verdict is good" in words_of(awkward_folder / "report.html", "validation")


def test_shuffled_times_give_no_drivers_and_no_experiments(bad_report):
    assert "No. Do not rely" in words_of(bad_report, "verdict")
    assert "cannot say" in words_of(bad_report, "drivers")
    assert re.search("unknown, not absent: .*g1", words_of(bad_report, "drivers"))
    assert "No experiment is suggested" in words_of(bad_report, "next")


def test_the_verdict_is_the_worse_of_the_fit_and_the_validation(fitted):
    quality = fitted.quality()
    poor = replace(quality, distances=quality.distances.eval("model = 0.9 * unchanging"))
    patchy = replace(quality, genes=quality.genes.assign(reproduced=[False, True, True, True]))
    good, bad = validation_of(fitted).judgement, validation_of(fitted, 1.0).judgement
    verdicts = [
        [judge_fit(fitted.fit, one, validation).verdict for validation in (None, good, bad)]
        for one in (quality, patchy, poor)
    ]
    assert verdicts == [["untested", "good", "bad"], ["mixed", "mixed", "bad"], ["bad"] * 3]


def test_a_validation_counts_only_if_it_is_of_the_same_data(paper_fit, tmp_path):
    own, beside = validation_of(paper_fit), tmp_path / "validation.csv"
    csv_writer(own.table)(beside)
    assert given(paper_fit, tmp_path).same_data
    csv_writer(own.table.assign(data="other"))(beside)
    assert given(paper_fit, tmp_path).validation is None
    asked = given(paper_fit, validation=beside)
    assert asked.validation is not None
    assert gather_findings(paper_fit, asked, 0, silent).judgement.verdict != "good"
    beside.write_text("of,another\ntool,altogether")
    assert given(paper_fit, tmp_path).passed_over


def test_a_validation_of_another_method_or_design_is_not_adopted(
    paper_fit, fitted, course, tmp_path
):
    csv_writer(validation_of(fitted).table)(tmp_path / "validation.csv")
    assert given(paper_fit, tmp_path).passed_over
    settings, slower = paper_fit.fit.settings, course.copy()
    slower.var[["d0", "d1"]] /= 2
    variants = [(course, {}), (slower, {}), (course, {"start_state": "moving"})]
    variants += [(course, {"prior": course.uns["true_edges"]}), (course, {"regulators": ["g1"]})]
    checksums = [fit_checksum(read_course(*variant), settings) for variant in variants]
    assert checksums[0] == fit_checksum(paper_fit.fit.course, settings)
    assert len(set(checksums)) == len(variants)


def test_predictions_of_another_model_with_the_same_genes_are_refused(paper_fit, fitted):
    with pytest.raises(bf.InputError, match="of another model"):
        given(fitted, screen=paper_fit.screen(n_cells=50))
    with pytest.raises(bf.InputError, match="of another model"):
        given(fitted, perturbations=[paper_fit.perturb(ko="g1", n_cells=50)])


def test_a_claim_carries_its_doubts(fitted, findings):
    result = fitted.perturb(ko="g4", times=[96], n_cells=384)
    assert (
        "hard to tell from its role as a marker of that type"
        in prediction_claim(findings, result).doubts
    )
    far = replace(result, fates=result.fates.assign(extrapolated=True))
    assert any("extrapolated" in doubt for doubt in prediction_claim(findings, far).doubts)
    vague = replace(result, genes=result.genes.assign(targeted=False, change=[4, 3, 2, 1]))
    vague.genes[["lower", "upper"]] = [[-1, 9], [-1, 7], [-1, 5], [0.5, 1.5]]
    assert "its largest effects are uncertain" in prediction_claim(findings, vague).doubts
    unknown = prediction_claim(findings, replace(result, unknown=("g4",)))
    assert not unknown.is_clear
    assert "%" not in unknown.statement


@pytest.mark.parametrize("target", [None, "late"])
def test_the_approximate_predictions_agree_with_the_exact_screen(fitted, findings, target):
    exact = fitted.screen(target).set_index(["gene", "kind"])["peak_effect"]
    feature = [None, *fitted.reference.classifier.types].index(target)
    effects = {
        (fitted.genes[one["node"]], one["kind"]): one["effects"][feature]
        for one in survey_data(findings)
    }
    found = pd.DataFrame(effects).T.astype(float).rename_axis(["gene", "kind"])
    assert len(found) == 2 * len(fitted.genes)
    assert found["mean"].corr(exact) > 0.9
    assert found.eval("lower <= mean <= upper").all()


def test_the_report_shows_the_experiments_that_suggest_chooses(fitted, findings):
    pd.testing.assert_frame_equal(findings.experiments, fitted.suggest(rng=findings.seed))


def test_the_page_names_its_files_and_its_commands_run_as_pasted(course, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    course = course[course.obs["time"].isin([0, 96])].copy()
    course.obs["cell_type"] = np.where(course.obs["time"] > 20, "it's late", "early")
    course.obs["hour sampled"] = course.obs.pop("time")
    course.write_h5ad(data := tmp_path / "my cells.h5ad")
    command("fit", data, "--out", ".", "--no-calibrate", "--time-key", "hour sampled")
    model = bf.load("model.h5ad")
    commands = commands_for(model.fit, "model.h5ad", "it's late", None)
    for line in [commands.screen, *commands.validate]:
        command(*shlex.split(line)[1:])
    page = tmp_path / "validated.html"
    assert "Validation: " in words_of(page, "verdict")
    assert "Data: my cells.h5ad. Model: model.h5ad" in words_of(page, "origin")
    assert str(datetime.date.today().year) in words_of(page, "origin")
    assert commands.screen in words_of(page, "perturbations")
    assert str(tmp_path) not in page.read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "call"),
    [
        ({"time_unit": "h", "n_genes": "4"}, "adata, time_unit='h', n_genes=4, calibrate=False"),
        ({"data": "a.h5ad", "regulators": "[g1]"}, "'a.h5ad', regulators=['g1'], calibrate=False"),
        ({"data": "a.h5ad", "prior": "a table"}, "'a.h5ad', prior=..., calibrate=False"),
    ],
)
def test_a_validation_that_no_flags_can_state_is_shown_in_python(paper_fit, options, call):
    (line,) = commands_for(replace(paper_fit.fit, options=options), "m.h5ad", None, None).validate
    assert f"bf.validate({call})" in line


def test_saved_results_are_read_back_as_they_were(awkward_folder):
    model = bf.load(awkward_folder / "model.h5ad")
    saved, result = (
        read_perturbation(awkward_folder, model.fit, model.edges()),
        model.perturb(ko=GENES[2], n_cells=200),
    )
    pd.testing.assert_frame_equal(saved.genes, result.genes)
    assert str(saved) == str(result)
    screen = model.screen(TYPES["late"], n_cells=200)
    pd.testing.assert_frame_equal(read_screen(awkward_folder), screen)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"perturbations": "."}, "of another model"),
        ({"screen": "screen.csv"}, "of another model"),
        ({"screen": "genes.csv"}, "not what `burstflow screen` writes"),
        ({"screen": pd.DataFrame()}, "model.screen"),
        ({"screen": "screen.csv", "target": "late"}, "not both"),
        ({"validation": "genes.csv"}, "not a validation"),
        ({"validation": "missing.csv"}, "does not exist"),
        ({"target": "lat"}, "Did you mean 'late'"),
        ({"n_suggestions": -1}, "0 or more"),
        ({"path": "report.html"}, "already exists"),
        ({"path": "fates.csv", "perturbations": ".", "overwrite": True}, "is the input"),
        ({"path": "model.h5ad", "model": "model.h5ad", "overwrite": True}, "is the input"),
        ({"path": "validation.csv", "model": "model.h5ad", "overwrite": True}, "is the input"),
        ({"model": bf.from_weights([("a", "b", 1)])}, "built by hand"),
    ],
)
def test_a_refusal_comes_before_any_work(
    paper_fit, awkward_folder, tmp_path, monkeypatch, options, cause
):
    monkeypatch.chdir(folder := shutil.copytree(awkward_folder, tmp_path / "copy"))
    before, stages = {path: path.read_bytes() for path in folder.iterdir()}, []
    usual = {
        "model": paper_fit,
        "path": "new.html",
        "progress": lambda *stage: stages.append(stage),
    }
    with pytest.raises(bf.BurstflowError, match=cause):
        bf.report(**usual | options)
    assert stages == []
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
