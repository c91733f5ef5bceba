import hashlib
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
import pytest

import burstflow as bf
from burstflow.io.records import to_tree


def assert_same(first, second):
    if isinstance(first, dict):
        assert first.keys() == second.keys()
        for key in first:
            assert_same(first[key], second[key])
    elif hasattr(first, "toarray"):
        np.testing.assert_array_equal(first.toarray(), second.toarray())
    else:
        np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("fixture", ["truth", "paper_fit", "fitted"])
def test_a_saved_model_comes_back_whole(request, fixture, tmp_path):
    model = request.getfixturevalue(fixture)
    model.save(tmp_path / "model.h5ad")
    loaded = bf.load(tmp_path / "model.h5ad")
    assert type(loaded) is type(model)
    assert_same(to_tree(loaded), to_tree(model))
    pd.testing.assert_frame_equal(loaded.edges(), model.edges())
    np.testing.assert_array_equal(loaded.simulate(n_cells=30).X, model.simulate(n_cells=30).X)


def test_plain_anndata_reads_the_cells_the_settings_and_the_axes(paper_fit, course, tmp_path):
    paper_fit.save(tmp_path / "model.h5ad")
    saved = ad.read_h5ad(tmp_path / "model.h5ad")
    np.testing.assert_array_equal(saved.X, course.X)
    contents = saved.uns["burstflow"]
    assert contents["format_version"] == 1
    assert contents["fit"]["settings"]["seed"] == 0
    assert contents["fit"]["inference"]["convergence"]["converged"]
    assert contents["system"]["parameters"]["network"]["basal"].shape == (1, 1, 1, 4)


@pytest.mark.filterwarnings("ignore:Observation names are not unique")
def test_awkward_names_survive(course, tmp_path):
    course.var_names = names = ["nan", "a/b", "=x", "<b>é"]
    course.obs_names = ["AAAC"] * course.n_obs
    course.obs["cell_type"] = ["NA", "T/NK"] * 500
    bf.fit(course, calibrate=False).save(tmp_path / "model.h5ad")
    loaded = bf.load(tmp_path / "model.h5ad")
    assert list(loaded.simulate(n_cells=5).var_names) == names
    assert list(loaded.to_adata().obs["cell_type"]) == list(course.obs["cell_type"])


def test_a_truncated_file_is_refused(paper_fit, tmp_path):
    paper_fit.save(path := tmp_path / "model.h5ad")
    path.write_bytes(path.read_bytes()[:20_000])
    with pytest.raises(bf.InputError, match="cut short"):
        bf.load(path)


def logged(saved):
    saved.X = np.log1p(saved.X)
    return saved


def from_the_future(saved):
    saved.uns["burstflow"]["format_version"] += 1
    return saved


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (from_the_future, "Upgrade"),
        (lambda saved: ad.AnnData(saved.X), "not a burstflow model"),
        (lambda saved: saved[:500].copy(), "changed after"),
        (logged, "changed after"),
        (lambda saved: saved[[1, 0, *range(2, 1000)]].copy(), "changed after"),
        (lambda saved: saved[::-1].copy(), "changed after"),
        (lambda saved: saved[:, ::-1].copy(), "changed after"),
    ],
)
def test_other_files_are_refused(paper_fit, tmp_path, change, cause):
    change(paper_fit.to_saved()).write_h5ad(tmp_path / "model.h5ad")
    with pytest.raises(bf.InputError, match=cause):
        bf.load(tmp_path / "model.h5ad")


def test_a_stored_model_of_format_1_opens_whole_and_simulates():
    """It has every design, a prior, and a gene outside the network."""
    folder = Path(__file__).parent / "stored"
    # Users have files like this one. If it fails to open, migrate it; never write it again.
    digest = hashlib.sha256((folder / "format_1.h5ad").read_bytes()).hexdigest()
    assert digest == "97c27d8535f1223ef6dff9cee2beb7e16582a9b5bbf5852fdca9ba94e26cfcc1"
    model = bf.load(folder / "format_1.h5ad")
    assert_same(
        model.to_saved().uns["burstflow"], ad.read_h5ad(folder / "format_1.h5ad").uns["burstflow"]
    )
    pd.testing.assert_frame_equal(
        model.edges()[["source", "target", "weight"]], pd.read_csv(folder / "format_1_edges.csv")
    )
    before, after = model.simulate([0, 24], 100)[:, "a"].X.reshape(2, 100).mean(axis=1)
    assert before < 10 < 30 < after
