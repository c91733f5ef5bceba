import numpy as np
import pandas as pd
import pytest

import burstflow as bf


def weighted_cosine(first, second):
    """The mean cosine between paired rows, weighted by the product of their norms."""
    return (first * second).sum() / (np.linalg.norm(first, axis=1) @ np.linalg.norm(second, axis=1))


def test_the_same_seed_gives_the_same_model_and_leaves_the_data_alone(paper_fit, course):
    before = course.copy()
    pd.testing.assert_frame_equal(
        bf.fit(course, calibrate=False).edges(), paper_fit.edges(), check_exact=True
    )
    assert not bf.fit(course, calibrate=False, rng=1).edges().equals(paper_fit.edges())
    np.testing.assert_array_equal(course.X, before.X)
    pd.testing.assert_frame_equal(course.obs, before.obs)
    assert (course.layers.keys(), course.uns.keys()) == (before.layers.keys(), before.uns.keys())


def test_the_order_of_cells_and_genes_changes_nothing(paper_fit, course):
    shuffled = course[np.random.default_rng(0).permutation(course.n_obs), [2, 0, 3, 1]]
    model = bf.fit(shuffled, calibrate=False)
    pd.testing.assert_frame_equal(model.edges(), paper_fit.edges(), check_exact=True)
    found, expected = model.to_adata(), paper_fit.to_adata()[shuffled.obs_names, shuffled.var_names]
    np.testing.assert_array_equal(found.X, shuffled.X)
    np.testing.assert_array_equal(found.layers["protein"], expected.layers["protein"])
    np.testing.assert_array_equal(found.varp["weight"], expected.varp["weight"])
    assert (found.obsp["coupling"] != expected.obsp["coupling"]).nnz == 0
    np.testing.assert_array_equal(
        model.simulate(n_cells=30).X, paper_fit.simulate(n_cells=30).X[:, [2, 0, 3, 1]]
    )


def test_the_same_course_in_days_from_another_origin_is_the_same_model(paper_fit, course):
    course.obs["time"] = 8.5 + course.obs["time"] / 24
    model = bf.fit(course, time_unit="d", calibrate=False)
    pd.testing.assert_frame_equal(model.edges(), paper_fit.edges(), check_exact=True)
    in_days = model.simulate([9.5], 30)
    assert set(in_days.obs["time"]) == {9.5}
    np.testing.assert_array_equal(in_days.X, paper_fit.simulate([24], 30).X)
    per_day, per_hour = (fit.to_adata().layers["velocity"] for fit in (model, paper_fit))
    np.testing.assert_allclose(per_day, 24 * per_hour, rtol=1e-5)


def test_the_edge_table_has_every_pair_once_best_first(paper_fit):
    edges, genes = paper_fit.edges(), paper_fit.genes
    assert sorted(zip(edges["source"], edges["target"], strict=True)) == sorted(
        (source, target) for source in ["stimulus", *genes] for target in genes
    )
    assert edges["score"].is_monotonic_decreasing
    assert (edges["score"] >= 0).all()
    assert edges["confident"].dtype == bool
    assert not edges["confident"].any()


def test_velocities_point_the_true_way(paper_fit, course):
    found, true = paper_fit.to_adata().layers, course.layers
    assert weighted_cosine(found["velocity"], 100 * true["activity"] - true["mrna"]) > 0.8
    assert weighted_cosine(found["protein_velocity"], true["activity"] - true["protein"]) > 0.75


def test_two_times_and_constant_genes_give_a_finite_model(course):
    data = course[course.obs["time"].isin([0, 96])].copy()
    data.X[:, 0], data.X[:, 2] = 0, 5
    model = bf.fit(data, calibrate=False)
    assert np.isfinite(model.edges()[["weight", "score"]]).all(axis=None)
    assert all(np.isfinite(layer).all() for layer in model.to_adata().layers.values())
    np.testing.assert_allclose(model.simulate([96]).X.mean(axis=0)[[0, 2]], [0, 5], atol=0.5)


def test_simulated_depths_are_those_of_the_real_cells_at_that_time(course):
    course.obs["depth"] = np.where(course.obs["time"] < 40, 1, 3)
    course.X = np.random.default_rng(0).poisson(
        course.layers["mrna"] * course.obs[["depth"]].values
    )
    depth = bf.fit(course, calibrate=False).simulate([12, 72], 20).obs.groupby("time")["depth"]
    assert depth.min().tolist() == depth.max().tolist() == [0.5, 1.5]


def test_progress_reaches_the_callers_function(course):
    stages = set()
    bf.fit(course, calibrate=False, progress=lambda stage, done, total: stages.add(stage))
    assert {"Inferring trajectories and network", "Tracing every cell"} <= stages


@pytest.mark.parametrize("seed", [-1, 0.5, "a"])
def test_a_bad_seed_is_refused(course, seed):
    with pytest.raises(bf.InputError, match="seed"):
        bf.fit(course, rng=seed)
