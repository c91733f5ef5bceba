"""What is said of genes that could not regulate, and of networks with many small weights."""

import numpy as np
import pandas as pd
import pytest

import burstflow as bf
from burstflow.analysis.network.regulators import (
    describe_regulator_rule,
    describe_small_edges,
    non_regulators,
)
from burstflow.cli.main import run
from burstflow.io.results import read_perturbation
from burstflow.plotting.canvas import detached
from burstflow.progress import silent
from burstflow.reporting.claims import prediction_claim
from burstflow.reporting.findings import gather_findings
from burstflow.reporting.given import check_given
from tests.builders import rewired

REMEDY = "name it in --regulators"


def without_targets_of_g2(weights):
    weights[:, 1, [0, 2, 3]] = 0


@pytest.fixture(scope="module")
def restricted(fitted):
    """Neither g2 nor g3 is a regulator, but g3 has kept its target."""
    return rewired(fitted, without_targets_of_g2, ["g1", "g4"], "families")


def test_the_rule_decides_which_genes_are_marked(restricted, fitted, paper_fit):
    listed, uncalibrated = (
        rewired(model, without_targets_of_g2, ["g1", "g4"], "listed")
        for model in (fitted, paper_fit)
    )
    for model, marked, words in [
        (fitted, [], "Every gene could"),
        (restricted, ["g2"], "2 of 4 genes: transcription factors"),
        (listed, ["g2", "g3"], "Only the listed"),
        (uncalibrated, [], "paper's method ignores"),
    ]:
        assert non_regulators(model.edges()) == marked
        assert words in describe_regulator_rule(model.fit)
    assert sorted(restricted.edges().query("unknown")["target"]) == ["g1", "g3", "g4"]
    summary = restricted.summary()
    assert describe_regulator_rule(restricted.fit) in summary
    assert REMEDY in summary
    assert "vary too little" not in summary


def test_a_non_regulator_s_perturbation_is_no_sure_zero(restricted):
    result = restricted.perturb(ko="g2", start=12, times=[6, 48], n_cells=384)
    assert (result.unknown, result.non_regulators) == (("g2",), ("g2",))
    for table in result.genes.query("not targeted"), result.fates:
        assert table[["unknown", "non_regulator"]].all(axis=None)
        assert (table.query("time == 48").eval("upper - lower") >= 0.999).all()
        assert (table.query("time == 6")[["lower", "upper"]] == 0).all(axis=None)
    assert result.genes.query("targeted and time == 48")["upper"].item() < 0
    assert REMEDY in str(result)
    assert REMEDY in restricted.simulate([6], 384, ko="g2").uns["caution"]
    with detached():
        assert REMEDY in bf.pl.perturbation(result).get_title("left")
        assert REMEDY in bf.pl.gene_changes(result).texts[0].get_text()
        assert "not a regulator" in bf.pl.neighbourhood(restricted, "g2").get_title("left")
    kept = restricted.perturb(ko="g3", times=[48], n_cells=384)
    assert (kept.unknown, kept.genes["non_regulator"].any()) == ((), False)


def test_the_commands_and_the_report_give_the_remedy(restricted, tmp_path, capsys):
    restricted.save(file := tmp_path / "model.h5ad")
    for words in ["perturb", "--ko", "g2", "--times", "24"], ["screen", "--time", "24"]:
        with pytest.raises(SystemExit, match=r"^0$"):
            run([words[0], str(file), "--out", str(tmp_path), "--cells", "384", *words[1:]])
        assert REMEDY in capsys.readouterr().out
    screen = pd.read_csv(tmp_path / "screen.csv")
    marked = screen[screen["non_regulator"]]
    assert list(marked["gene"]) == ["g2", "g2"]
    assert marked["unknown"].all()
    assert marked["upper"].min() > screen["effect"].max()
    with detached():
        ax = bf.pl.screen(screen)
    assert any(REMEDY in text.get_text() for text in ax.get_legend().get_texts())
    assert ax.get_xlim()[1] < marked["upper"].min()

    result = read_perturbation(tmp_path, restricted.fit, restricted.edges())
    given = check_given(restricted, None, None, [], None, None, 0)
    findings = gather_findings(restricted, given, 0, silent)
    claim = prediction_claim(findings, result)
    assert "no prediction can be made" in claim.statement
    assert REMEDY in " ".join(claim.doubts)
    assert "g2" not in {one.gene for one in findings.survey.interventions}


def test_small_weights_are_counted_but_not_listed_as_edges(fitted):
    def make_dense(weights):
        weights[:] = np.random.default_rng(0).normal(0.35, 0.01, weights.shape)
        weights[:, 0, 2] = 6

    dense = rewired(fitted, make_dense)
    edges = dense.edges()
    assert edges.query("confident and source != 'stimulus'")["target"].tolist() == ["g3"]
    n_small = edges.query("source != target and 0.05 < abs(weight) < 0.5").shape[0]
    assert n_small >= 11
    summary = dense.summary()
    assert f"Not listed: {n_small} small weights" in summary
    assert "g1 activates g3: +6.0" in summary
    assert "g2 activates" not in summary
    assert "+0.3" not in repr(dense)
    with detached():
        assert "edges above 0.5" in bf.pl.network(dense).get_title("left")
        assert "weights under 0.5" in bf.pl.neighbourhood(dense, "g2").get_title("left")
        assert [text.get_text() for text in bf.pl.regulators(dense).texts] == ["1 target"]


def test_the_share_of_the_small_weights():
    edges = pd.DataFrame({"source": "a", "target": list("abcde"), "weight": [9, -3, 0.5, -0.5, 0]})
    edges = edges.assign(score=edges["weight"].abs(), confident=False, unknown=False)
    assert "2 small weights, from 0.05 to 0.5 in size, with 25%" in describe_small_edges(edges)
    assert describe_small_edges(edges.head(2)) is None
