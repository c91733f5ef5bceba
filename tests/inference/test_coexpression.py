import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from burstflow.analysis.network.regulators import SMALLEST_WEIGHT
from burstflow.data.groups import GroupedCells
from burstflow.inference.calibration.coexpression import (
    _regressions,
    coexpression_patterns,
    dense_weights,
    sign_costs,
)
from burstflow.inference.tuning import TUNING
from tests.builders import alone, group_of, knocked_out, small_fit

EVERY_GENE = np.ones(4, bool)
OFF_DIAGONAL = ~np.eye(4, dtype=bool)


def counts(means_by_time, seed=0):
    """The last two of four genes share a factor in each cell."""
    rng, means = np.random.default_rng(seed), np.array(means_by_time)[..., None]
    shared = rng.lognormal(0, 0.5, (len(means), 1, 300)) ** np.array([[0], [0], [1], [1]])
    return rng.poisson(means * shared)


COURSE = counts([[40, 5, 20, 20], [15, 15, 20, 20], [5, 40, 20, 20]])


def patterns_of(grouped, regulators, activity=(0.5,) * 4):
    return coexpression_patterns(grouped, regulators, np.array(activity))


def test_change_over_time_and_covariance_between_cells_are_kept_apart():
    over_time, between_groups, between_cells = patterns_of(alone(group_of(COURSE)), EVERY_GENE)
    assert over_time[0, 1] < -10 * abs(over_time[2, 3])
    assert between_cells[2, 3] > 10 * abs(between_cells[0, 1])
    np.testing.assert_allclose(between_groups, 0, atol=1e-6)


def test_the_pattern_between_cells_is_a_ridge_regression_of_standardised_roots():
    roots = pd.DataFrame(np.sqrt(np.hstack(COURSE)).T)
    centred = roots - roots.groupby(np.repeat([0, 1, 2], 300)).transform("mean")
    scaled, oracle = centred / roots.std(ddof=0), Ridge(900 * TUNING.coexpression_ridge)
    slopes = np.array([oracle.fit(scaled.drop(columns=g), scaled[g]).coef_ for g in range(4)])
    activity = np.array([0.2, 0.4, 0.6, 0.8])
    to_logit = roots.std(ddof=0) / np.sqrt((roots**2).mean()) / (1 - activity)
    expected = np.ravel(slopes * to_logit.to_numpy()[:, None])
    found = patterns_of(alone(group_of(COURSE)), EVERY_GENE, activity)[2].T[OFF_DIAGONAL]
    np.testing.assert_allclose(found / found.max(), expected / expected.max(), atol=1e-5)


def test_stated_depth_is_not_taken_for_co_expression():
    depth = np.random.default_rng(0).integers(1, 6, (3, 1, 300))
    np.testing.assert_allclose(
        patterns_of(alone(group_of(COURSE * depth, depth.ravel())), EVERY_GENE),
        patterns_of(alone(group_of(COURSE)), EVERY_GENE),
        atol=1e-4,
    )


def test_a_knocked_out_gene_is_a_cause_of_the_changes_and_not_their_effect():
    control = group_of(counts([[20, 20, 20, 20]] * 2))
    mutant = knocked_out(group_of(counts([[0, 5, 20, 20]] * 2, seed=1)), 0)
    pattern = patterns_of(GroupedCells(control.times, (control, mutant)), EVERY_GENE)[1]
    assert pattern[0, 1] > 0
    assert abs(pattern[1, 0]) < 0.1 * pattern[0, 1]


@given(st.lists(st.floats(0, 100), min_size=3, max_size=3), st.integers(0, 15))
def test_dense_weights_are_weak_and_come_only_from_regulators(factors, choice):
    regulators = (choice >> np.arange(4)) % 2 == 1
    patterns = patterns_of(alone(group_of(COURSE)), regulators)
    weights = np.asarray(dense_weights(np.array(factors), patterns))
    assert np.abs(weights).max() < SMALLEST_WEIGHT
    assert not weights[~regulators].any()
    assert not weights.diagonal().any()


def test_only_listed_regulators_get_targets(course):
    weights = small_fit(course, regulators=["g1", "g2"]).edges().groupby("source")["weight"]
    largest = weights.agg(lambda weight: weight.abs().max())
    assert (largest[["g3", "g4"]] == 0).all()
    assert (largest[["stimulus", "g1"]] > 2).all()


def test_each_pattern_is_scikit_learns_ridge_regression_on_the_other_regulators():
    rng, regulators = np.random.default_rng(0), np.array([True, True, False, True, False])
    values = rng.normal(size=(300, 5)) @ rng.normal(size=(5, 5))
    gram = values.T @ values / 300
    found = _regressions(gram, gram, regulators)
    for target in range(5):
        sources = regulators & (np.arange(5) != target)
        oracle = Ridge(300 * TUNING.coexpression_ridge, fit_intercept=False)
        oracle.fit(values[:, sources], values[:, target])
        np.testing.assert_allclose(found[sources, target], oracle.coef_, atol=1e-8)
        np.testing.assert_allclose(found[~sources, target], 0, atol=1e-12)


def test_an_edge_against_co_expression_costs_more_and_one_with_it_less():
    dense = np.array([[0, 0.2], [-0.2, 0]])
    activating, repressing = (
        np.asarray(sign_costs(np.full((1, 3, 2), s), dense))[0] for s in (1, -1)
    )
    assert activating[1, 1] == repressing[2, 0] < 1
    assert activating[2, 0] == repressing[1, 1] > 3
    assert (activating[[0, 0, 1, 2], [0, 1, 0, 1]] == 1).all()
    assert (sign_costs(np.ones((1, 3, 2)), 0 * dense) == 1).all()
