import numpy as np
import pytest
from scipy.spatial.distance import cdist

import burstflow as bf
from tests.builders import small_fit


def test_fates_are_the_types_of_the_descendants(fitted, course):
    fates, last = fitted.fates(), course.obs["time"] == 96
    assert list(fates.index) == list(course.obs_names)
    np.testing.assert_allclose(fates.sum(axis=1), 1)
    np.testing.assert_array_equal(fitted.to_adata().obsm["fates"], fates)
    for cell in course.obs_names[[3, 650]]:
        by_type = fitted.descendants([cell])[last].groupby(course.obs["cell_type"]).sum()
        np.testing.assert_allclose(fates.loc[cell], by_type)


def test_ancestors_follow_from_the_coupling_by_bayes_rule(fitted, course):
    time = course.obs["time"].to_numpy()
    ancestors = fitted.ancestors([np.flatnonzero(time == 48)[7]])
    column = fitted.couplings()[36, 48].toarray()[:, 7]
    np.testing.assert_allclose(ancestors[time == 36], column / column.sum())
    np.testing.assert_allclose(ancestors.groupby(time).sum(), [1] * 5 + [0] * 5)


@pytest.mark.parametrize("cells", [["nobody"], [5000], [], [True, False], [999]])
def test_cells_that_cannot_be_traced_are_refused(fitted, cells):
    with pytest.raises(bf.InputError):
        fitted.descendants(cells)


def test_a_mask_in_another_order_goes_by_its_names(fitted, course):
    early = course.obs["time"] == 6
    assert fitted.descendants(early[::-1]).equals(fitted.descendants(early))


def test_without_cell_types_the_fates_are_clusters_that_the_cells_carry(course):
    del course.obs["cell_type"]
    adata = bf.fit(course, calibrate=False).to_adata()
    assert list(adata.obs["cluster"].cat.categories) == adata.uns["fate_names"]
    assert adata.obs.groupby("cluster", observed=True)["time"].mean().is_monotonic_increasing


def test_predicted_descendants_are_nearer_the_true_ones_than_chance(truth):
    data = bf.datasets.time_course(truth, lineages=True)
    ratios = []
    for (_, later), coupling in small_fit(data).couplings().items():
        protein = data[data.obs["time"] == later].layers["protein"]
        distance = cdist(protein, protein)
        ratios.append(coupling.multiply(distance).sum(axis=1).mean() / distance.mean())
    assert np.mean(ratios) < 0.88


def test_cellrank_takes_the_couplings(fitted, course):
    kernel = fitted.to_cellrank().compute_transition_matrix(
        self_transitions="diagonal", threshold=None
    )
    earlier = (course.obs["time"] < 96).to_numpy()
    expected = fitted.to_adata().obsp["coupling"].toarray()
    np.testing.assert_allclose(
        kernel.transition_matrix.toarray()[earlier], expected[earlier], atol=1e-6
    )


def test_scvelo_reads_the_velocities_as_pointing_forwards(fitted):
    import scanpy
    import scvelo

    adata = fitted.to_adata()
    # scVelo cannot take cells that coincide, as some do on a panel of four genes.
    adata = adata[~adata.to_df().duplicated()].copy()
    adata.obsm["X_pca"] = np.log1p(adata.X)
    scanpy.pp.neighbors(adata, use_rep="X_pca", method="gauss", transformer="sklearn")
    scvelo.tl.velocity_graph(adata, n_jobs=1, show_progress_bar=False)
    forwards, backwards = adata.uns["velocity_graph"], -adata.uns["velocity_graph_neg"]
    early, time = (adata.obs["time"] <= 24).to_numpy(), adata.obs["time"].to_numpy()
    ahead, behind = (
        (graph[early] @ time).sum() / graph[early].sum() for graph in (forwards, backwards)
    )
    assert ahead > behind
