from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import burstflow as bf
from burstflow.inference.calibration.grid import ancestors, make_grid
from burstflow.inference.calibration.likelihood import lagged_misfit
from burstflow.inference.calibration.moments import CountLaw, Moments, choose_features
from burstflow.inference.calibration.relatives import lagged_covariance, observe_clones
from burstflow.inference.transport.blocks import Links, joined_links
from burstflow.inference.transport.clones import keep_to_clones
from burstflow.io.results import read_validation
from tests.builders import alone, group_of, small_fit

FEATURES = choose_features(np.array([20, 20]), np.array([[0, 0], [1, 1]]))


def with_clones(counts_by_time, clone):
    group = group_of(counts_by_time)
    return replace(group, cells=group.cells.assign(clone=np.ravel(clone)))


def redirected(clone, protein=None):
    """Give a coupling in which each cell is linked to the next time's cells of like protein."""
    n_times, n_cells = np.shape(clone)
    protein = np.zeros(n_cells) if protein is None else protein
    chance = 1e-3 + (protein[:, None] == protein)
    source, target = np.indices(chance.shape).reshape(2, -1)
    chance = (chance / chance.sum(axis=1, keepdims=True)).ravel()
    starts = n_cells * np.arange(n_times - 1)
    links = [Links(chance, source + at, target + at + n_cells, True) for at in starts]
    group = with_clones(np.zeros((n_times, 1, n_cells)), clone)
    states = np.tile(protein, n_times)[None] + np.random.default_rng(0).normal(
        0, 0.05, len(group.cells)
    )
    kept = keep_to_clones(group, states, links, np.random.default_rng(0))
    return (joined_links(one, n_times * n_cells).toarray() for one in (links, kept))


def test_barcoded_cells_keep_to_their_clones_and_the_rest_stay_free():
    clone = np.array([[0, 1, 2, -1] + [-1] * 20, [1, 1, 0, 3] + [-1] * 20])
    before, after = redirected(clone)
    assert after[0, 24 + 2] > 0.8
    assert after[1, 24:26].sum() > 0.8
    np.testing.assert_allclose(after[2:], before[2:])


def test_a_barcode_is_doubted_where_the_relative_is_an_unlikely_descendant():
    clone, protein = np.tile(np.arange(40), (2, 1)), np.repeat([0.0, 1.0], 20)
    clone[0, 0] = 39
    _, after = redirected(clone, protein)
    assert after[0, 40 + 39] < 0.01
    assert np.median(after[np.arange(1, 40), 40 + np.arange(1, 40)]) > 0.9


def test_barcodes_are_believed_where_many_clones_change_their_course():
    clone, protein = np.tile(np.arange(60), (2, 1)), np.repeat([0.0, 1.0], 30)
    clone[1, 20:40] = clone[1, 20:40][::-1]
    _, after = redirected(clone, protein)
    assert after[np.arange(60), 60 + clone[1]].min() > 0.8


def test_a_clone_that_skips_a_time_is_carried_by_its_likely_ancestors():
    clone = np.full((3, 40), -1)
    clone[0, 0] = clone[2, 5] = 7
    before, after = redirected(clone, np.repeat([0.0, 0.0, 0.1, 0.1], 10))
    assert np.sort(after[0])[-4:].sum() > 0.7
    assert after[0, 40:60].sum() > 0.95
    np.testing.assert_allclose(after[1:], before[1:])


def test_tens_of_thousands_of_clones_make_few_links():
    n_cells, rng = 40_000, np.random.default_rng(0)
    group = with_clones(np.zeros((2, 1, n_cells)), [np.arange(n_cells), rng.permutation(n_cells)])
    links = [Links(np.ones(n_cells), np.arange(n_cells), n_cells + np.arange(n_cells), True)]
    kept = keep_to_clones(group, rng.random((3, 2 * n_cells)), links, rng)
    coupling, clone = joined_links(kept, 2 * n_cells).tocoo(), group.cells.clone
    assert coupling.nnz <= 2 * n_cells
    assert coupling.data[clone[coupling.row] == clone[coupling.col]].sum() > 0.9 * n_cells


def test_particles_covary_with_their_past_as_their_sequenced_clones_do():
    rng, n_cells = np.random.default_rng(0), 20_000
    means = rng.gamma(2, 5, (3, 2, n_cells))
    means[2, 1] = means[1, 0]
    nothing = np.zeros_like(means[1:])
    law = CountLaw(means[1:], nothing, nothing, nothing[..., :1])
    group = with_clones(rng.poisson(means), np.tile(np.arange(n_cells), 3))
    observed = observe_clones(alone(group), FEATURES, most_clones=400)
    found = lagged_covariance(law, FEATURES, None).mean(axis=0)
    np.testing.assert_allclose(found, observed.covariance[0], atol=2e-3)
    assert found[0, 0, 1] > 0.03 > 10 * abs(found[0, 1, 0])
    assert observed.n_clones.tolist() == [[400]]


def test_the_misfit_is_scipys_matrix_normal():
    rng = np.random.default_rng(0)
    roots, error = rng.normal(size=(2, 3, 3)), rng.normal(size=(3, 3))
    covariance, mean = roots @ roots.swapaxes(1, 2) + np.eye(3), np.zeros((2, 3))
    data, model = (
        Moments(mean, covariance, mean, mean, np.tile(lagged, (2, 1, 1, 1)))
        for lagged in (error, 0 * error)
    )
    law = stats.matrix_normal(0 * error, *covariance)
    expected = law.logpdf(0 * error) - law.logpdf(error)
    assert lagged_misfit(model, data, 0)[0] == pytest.approx(expected, rel=1e-4)


def test_ancestors_compose_the_parents_within_each_gap():
    grid = make_grid(np.array([0, 10, 40.0]), group_of(np.zeros((2, 1, 1))).protocol, 16)
    parent = np.random.default_rng(0).integers(50, size=(16, 50))
    for found, steps in zip(
        ancestors(parent, grid.snapshot_step), np.split(parent, [4]), strict=True
    ):
        expected = np.arange(50)
        for step in steps[::-1]:
            expected = step[expected]
        np.testing.assert_array_equal(found, expected)


@pytest.fixture(scope="module")
def barcoded(truth):
    data = bf.datasets.time_course(truth, lineages=True)
    line = data.obs.pop("lineage")
    data.obs["clone"] = ("barcode " + line.astype(str)).where(line % 2 == 0)
    data.obs["cell_type"] = np.where(data.layers["protein"][:, 3] > 0.7, "late", "early")
    return data


@pytest.mark.parametrize("fit", [small_fit, partial(bf.fit, calibrate=False)])
def test_a_fit_keeps_to_clones_and_saves_them(barcoded, fit, tmp_path):
    fit(barcoded).save(tmp_path / "model.h5ad")
    model = bf.load(tmp_path / "model.h5ad")
    own_line = np.array([coupling.diagonal() for coupling in model.couplings().values()])
    assert own_line[:, ::2].mean() > 0.85
    assert own_line[:, 1::2].mean() < 0.1
    assert (model.fit.course.cells.clone >= 0).mean() == 0.5


def test_validation_scores_the_fates_of_clones_that_it_did_not_see(barcoded, tmp_path):
    result = bf.validate(barcoded, hold_out="clones", calibrate=False)
    assert result.clones.index.tolist() == sorted(set(barcoded.obs["time"]))[:-1]
    # The first cells are all alike, so only a leak of their barcodes could tell their fates.
    assert result.clones.loc[0, "model"] > 0.8 * result.clones.loc[0, "unchanging"]
    assert "plain transport" in str(result)
    result.table.to_csv(tmp_path / "validation.csv", index=False)
    pd.testing.assert_frame_equal(
        read_validation(tmp_path / "validation.csv").clones, result.clones
    )
    with pytest.raises(bf.InputError, match="No clone can be held out"):
        bf.validate(barcoded, hold_out="clones", clone_key="none")
