from dataclasses import replace

import numpy as np

import burstflow as bf
from burstflow.analysis.network.probability import edge_probabilities
from burstflow.analysis.network.regulators import varying_genes
from tests.builders import small_fit


def test_the_confident_edges_of_a_clear_network_are_its_true_ones(fitted, course):
    edges = fitted.edges().query("source != target").set_index(["source", "target"])
    true = course.uns["true_edges"].set_index(["source", "target"])
    assert edges.index[edges["confident"]].isin(true.index).all()
    assert edges["confident"].sum() >= 4
    assert not edges["unknown"].any()


def test_intervals_hold_the_weight_and_exclude_zero_when_confident(fitted):
    edges = fitted.edges()
    assert edges["weight"].between(edges["lower"], edges["upper"]).all()
    assert edges["stability"].between(0, 1).all()
    confident = edges[edges["confident"]]
    assert (confident["lower"] * confident["upper"] > 0).all()


def test_confidence_follows_from_the_probability(fitted, paper_fit, course):
    edges = fitted.edges().query("source != target").set_index(["source", "target"])
    is_true = edges.index.isin(course.uns["true_edges"].set_index(["source", "target"]).index)
    assert edges["confident"].equals(edges["probability"] >= 0.8)
    assert edges["probability"].between(0, 1).all()
    assert edges["probability"][is_true].mean() > 0.8
    assert edges["probability"][~is_true].mean() < 0.2
    assert "probability" not in paper_fit.edges()


def test_probability_rises_with_the_score_and_falls_with_rivals_and_doubt():
    def of_first_edge(score, rival=0.0, self_edge=0.0, unsettled=False):
        scores = np.array([[score, 0], [self_edge, 0], [rival, 0]])
        return edge_probabilities(scores, np.ones(scores.shape), unsettled)[0, 0]

    assert of_first_edge(0) < 0.02 < of_first_edge(0.5) < of_first_edge(2) < of_first_edge(8) < 1
    assert of_first_edge(2, rival=8) < of_first_edge(2) == of_first_edge(2, self_edge=8)
    assert of_first_edge(8, unsettled=True) == 0.5


def test_one_huge_count_does_not_hide_that_a_regulator_varies(fitted):
    course, counts = fitted.fit.course, fitted.fit.course.counts.copy()
    counts[500] = 2000
    assert varying_genes(
        fitted.system, replace(course, counts=counts), fitted.fit.hidden.depth
    ).all()


def test_a_regulator_that_never_varies_is_unknown(course):
    course.X[:, 1], course.X[:, 3] = 0, np.random.default_rng(0).poisson(8, course.n_obs)
    model = small_fit(course)
    edges = model.edges()
    assert set(edges.loc[edges["unknown"], "source"]) == {"g2", "g4"}
    assert not edges.loc[edges["unknown"], "confident"].any()
    assert "unknown, not absent: g2" in str(model.perturb(oe="g2", n_cells=100))


def test_regulators_that_cannot_be_told_apart_name_each_other(course):
    course.X[:, 1] = np.random.default_rng(0).poisson(course.layers["mrna"][:, 2])
    edges = bf.fit(course).edges().set_index(["source", "target"])
    assert (edges.loc[("g2", "g4"), "alternatives"], edges.loc[("g3", "g4"), "alternatives"]) == (
        "g3",
        "g2",
    )
    assert edges.loc[("stimulus", "g1"), "alternatives"] == ""


def test_unstated_depth_does_not_make_a_constant_gene_vary(course):
    rng = np.random.default_rng(0)
    means = course.layers["mrna"].copy()
    means[:, 1] = 20
    course.X = rng.poisson(means * rng.lognormal(0, 0.4, (course.n_obs, 1)))
    del course.obs["depth"]
    assert set(small_fit(course).edges().query("unknown")["source"]) == {"g2"}
