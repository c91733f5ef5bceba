import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import burstflow as bf
from burstflow.plotting.projection import project_velocities, smooth_field


def test_a_profile_is_the_mean_log_count_of_the_named_gene(course):
    # Reversed, so that the user's order of genes is not the model's.
    comparison = bf.pl.compare(bf.fit(course[::-1, ::-1], calibrate=False))
    expected = np.log1p(course.to_df()["g2"]).groupby(course.obs["time"]).mean()
    data, mixture, simulation = bf.pl.profiles(comparison, "g2").axes[0].lines
    np.testing.assert_allclose(data.get_xydata(), expected.reset_index(), atol=1e-4)
    for line in (mixture, simulation):
        assert np.corrcoef(line.get_ydata(), expected)[0, 1] > 0.8
    late = comparison.types_of("simulation") == comparison.classifier.types.index("late")
    marker = comparison.cells["simulation"].logs[:, comparison.model.genes.index("g4")]
    assert marker[late].mean() > marker[~late].mean() + 1


def test_a_marginal_holds_all_the_cells_of_its_time(comparison, course):
    data, *others = bf.pl.marginals(comparison, "g3", [24]).axes[0].patches
    counts = course[course.obs["time"] == 24, "g3"].X
    assert data.get_data().values[0] == pytest.approx((counts == 0).mean())
    assert [step.get_data().values.sum() for step in (data, *others)] == pytest.approx([1] * 3)


def test_correlations_are_those_of_the_log_counts(fitted, course):
    comparison = bf.pl.compare(fitted, equal_depth=False)
    expected = np.corrcoef(np.log1p(course.X).T)[np.triu_indices(4, 1)]
    _, simulation = bf.pl.correlations(comparison).collections
    np.testing.assert_allclose(simulation.get_offsets()[:, 0], expected, atol=1e-4)
    np.testing.assert_allclose(simulation.get_offsets()[:, 1], expected, atol=0.15)


def test_pooled_figures_weigh_the_times_alike_in_every_source(comparison):
    sizes = {
        tuple(np.unique_counts(one.time).counts) for one in comparison.matched(10**6).cells.values()
    }
    assert sizes == {(100,) * 10}


def test_shares_are_those_of_the_users_own_labels(comparison, course):
    expected = pd.crosstab(course.obs["cell_type"], course.obs["time"], normalize="columns")
    bars = bf.pl.shares(comparison).axes[0].containers
    np.testing.assert_allclose([one.datavalues for one in bars], expected)


def test_fates_are_the_means_of_the_models_own(fitted, course):
    at = course.obs["time"] == 48
    expected = fitted.fates()[at].groupby(course.obs["cell_type"][at], observed=True).mean()
    bars = bf.pl.fates(fitted, 48).containers
    np.testing.assert_allclose([one.datavalues for one in bars], expected.T, atol=1e-6)


def test_proteins_are_the_means_of_the_models_own(fitted):
    cells = fitted.to_adata()
    expected = cells.to_df("protein").groupby(cells.obs["time"]).mean()
    lines = bf.pl.proteins(fitted, ["g4", "g1"]).lines
    np.testing.assert_allclose([line.get_ydata() for line in lines], expected[["g4", "g1"]].T, 1e-4)


def test_a_linear_embedding_moves_velocities_as_it_moves_cells():
    rng = np.random.default_rng(0)
    cells, velocities, matrix = (
        rng.normal(size=(300, 5)),
        rng.normal(size=(300, 5)),
        rng.random((5, 2)),
    )
    projected = project_velocities(cells, velocities, cells @ matrix)
    np.testing.assert_allclose(projected, velocities @ matrix, atol=0.05)


def test_streams_follow_a_rotation_and_stop_where_there_are_no_cells():
    angle = np.linspace(0, 2 * np.pi, 1000)
    ring = np.column_stack([2 * np.cos(angle), np.sin(angle)])
    x, y, field = smooth_field(ring, ring @ [[0, 1], [-1, 0]])
    assert np.isnan(field[:, 20, 20]).all()
    np.testing.assert_allclose(field[:, 20, -1], [-y[20], x[-1]], atol=0.05)


def test_every_embedding_keeps_distant_groups_apart():
    """In a process of its own, where UMAP runs as plain Python: its compilation takes a minute."""
    script = """
import numpy as np
from burstflow.plotting.projection import embed
group = np.arange(24) % 2
cells = np.random.default_rng(0).normal(size=(24, 6)) + 3 * group[:, None]
for method in ("pca", "phate", "umap"):
    plane = embed(cells, method, 0)
    centres = np.array([plane[group == one].mean(axis=0) for one in (0, 1)])
    nearest = np.linalg.norm(plane[:, None] - centres, axis=-1).argmin(axis=1)
    assert (nearest == group).all(), method
"""
    plain = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    assert subprocess.run([sys.executable, "-c", script], env=plain).returncode == 0


def test_the_sources_of_an_embedding_share_their_axes(comparison):
    axes = Figure().subplots(1, 3)
    bf.pl.embedding(comparison, "pca", color="time", ax=axes)
    assert len({(ax.get_xlim(), ax.get_ylim()) for ax in axes}) == 1
