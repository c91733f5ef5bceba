from dataclasses import replace

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from matplotlib.quiver import Quiver

import burstflow as bf
from burstflow.analysis.perturbation import experiments
from burstflow.plotting import canvas
from tests.builders import rewired


def in_doubt(fitted, *questions):
    """Make the members alike, and then split them over which of two genes activates each target."""

    def change(weights):
        weights[:] = weights[0]
        for period, (target, one, other) in enumerate(questions, start=1):
            has_first = np.arange(len(weights)) // period % 2 == 0
            weights[:, :, target] = 0
            weights[:, one, target], weights[:, other, target] = 10 * has_first, 10 * ~has_first

    return rewired(fitted, change)


def test_the_first_suggestion_separates_the_rivals(fitted):
    table = in_doubt(fitted, (3, 1, 2)).suggest(2, genes=["g2", "g3", "g4"])
    first = table.iloc[0]
    assert first["gene"] in ("g2", "g3")
    assert "g2 activates g4" in first["separates"]
    assert "g3 activates g4" in first["separates"]
    assert "g4" in first["watch"]
    assert table["gain"].sum() <= 1
    assert table["gene"].is_unique
    assert set(table["time"]) <= set(fitted.times[1:])


def test_a_disagreement_that_is_settled_is_not_asked_about_again(fitted, monkeypatch):
    monkeypatch.setattr(experiments, "_MEMBERS_SHARE", 1)
    first, second = in_doubt(fitted, (3, 1, 2)).suggest(2, genes=["g2", "g3", "g4"])["gain"]
    assert second < 0.3 * first


def test_a_shared_error_is_sought_with_the_gene_that_moves_most(fitted, monkeypatch):
    monkeypatch.setattr(experiments, "_MEMBERS_SHARE", 0)

    def without_targets_of_g2(weights):
        weights[:] = weights[0]
        weights[:, 1] = 0

    table = rewired(fitted, without_targets_of_g2).suggest(2, genes=["g1", "g2"])
    assert table["gene"].tolist() == ["g1", "g2"]
    first, second = table["gain"]
    assert 0 < second < first <= 1 - second


def test_suggestions_take_a_target_and_need_an_ensemble(fitted, paper_fit):
    assert len(fitted.suggest(10, "late")) == len(fitted.suggest(10, ["g2", "g4"])) == 4
    with pytest.raises(bf.InputError, match="need an ensemble"):
        paper_fit.suggest()
    with pytest.raises(bf.InputError, match="1 or more"):
        fitted.suggest(0)


@pytest.fixture(scope="module")
def pulse():
    """The stimulus turns on a and c, and c later shuts off b, so a matters to b only early."""
    edges = [("stimulus", "a", 10), ("a", "b", 10), ("stimulus", "c", 10), ("c", "b", -14)]
    rates = {"mrna_decay": 0.5, "protein_decay": {"a": 0.3, "b": 0.1, "c": 0.015}}
    return bf.from_weights(edges, times=[0, 12, 48, 120, 240], **rates)


def test_an_early_effect_is_found_though_it_is_gone_at_the_last_time(pulse):
    result = pulse.perturb(ko="a", n_cells=200)
    assert result.peak_time == 12
    assert "largest earlier, at time 12" in str(result)
    row = pulse.screen("b", genes=["a"], n_cells=4000).set_index("condition").loc["ko a"]
    assert (row["time"], row["peak_time"], row["target"]) == (240, 12, "b")
    assert row["peak_effect"] < -2 < -0.5 < row["effect"]


def test_a_signatures_effect_is_the_mean_of_its_genes(pulse):
    both, *each = (
        pulse.screen(target, time=12, n_cells=100).set_index("condition")["effect"]
        for target in (["b", "c"], "b", "c")
    )
    pd.testing.assert_series_equal(both, (each[0] + each[1])[both.index] / 2, atol=1e-5)
    with pytest.raises(bf.InputError, match="no cell type or gene of the network named 'd'"):
        pulse.screen("d")


def test_only_cells_that_have_the_regulator_are_shifted_by_its_loss(fitted, course):
    shifts = fitted.shifts(ko="g3", after=6)
    assert shifts.index.tolist() == course.obs_names.tolist()
    assert shifts.columns.tolist() == fitted.genes
    protein = course.to_df("protein")["g3"]
    assert shifts["g4"][protein > 0.8].mean() < -2
    assert abs(shifts["g4"][course.obs["time"] == 0].mean()) < 0.3
    for options in ({}, {"ko": "g3", "after": -1}, {"ko": "g3", "start": 12}):
        with pytest.raises(bf.InputError):
            fitted.shifts(**options)


@pytest.fixture
def own(course):
    """The user's object: shuffled, without some fitted cells, with another cell and gene."""
    rng = np.random.default_rng(0)
    extra = ad.AnnData(np.ones((1, 1)), pd.DataFrame(index=["new"]), pd.DataFrame(index=["Actb"]))
    own = ad.concat([course[rng.permutation(course.n_obs)[:800]], extra], join="outer")
    own.obsm["X_umap"] = np.log1p(np.nan_to_num(own.to_df()[["g4", "g2"]].to_numpy(float)))
    return own


def test_results_are_written_by_name_and_replace_nothing_unasked(fitted, own, tmp_path):
    fitted.annotate(own)
    cells, expected = own.obs_names[:-1], fitted.to_adata()
    protein = own.obsm["burstflow_protein"]
    np.testing.assert_allclose(protein.loc[cells], expected.to_df("protein").loc[cells])
    np.testing.assert_allclose(
        own.obs["burstflow_fate_late"][:-1], fitted.fates().loc[cells, "late"]
    )
    assert protein.loc["new"].isna().all()
    assert own.var.query("not burstflow_in_network").index.tolist() == ["Actb"]
    difference = own.obsp["burstflow_coupling"][:-1, :-1] - expected[cells].obsp["coupling"]
    assert abs(difference).max() < 1e-6
    own.write_h5ad(tmp_path / "own.h5ad")

    del own.obs["burstflow_fate_late"]
    with pytest.raises(bf.InputError, match="already has"):
        fitted.annotate(own)
    assert "burstflow_fate_late" not in own.obs
    fitted.annotate(own, overwrite=True)
    assert "burstflow_fate_late" in own.obs
    with pytest.raises(bf.InputError, match="no cells in common"):
        fitted.annotate(own[-1:].copy(), prefix="other_")


def test_figures_of_cells_are_drawn_on_the_users_embedding(fitted, own, tmp_path):
    with canvas.detached():
        ax = bf.pl.shifts(fitted, "X_umap", adata=own, ko="g3", after=6)
        others = [bf.pl.velocity(fitted, "umap", adata=own)]
        others += bf.pl.embedding(fitted, "X_umap", adata=own, color="time").axes
    places = set(map(tuple, own.obsm["X_umap"].round(6)))
    for panel in [ax, *others]:
        points = np.ma.compress_rows(np.ma.masked_invalid(panel.collections[0].get_offsets()))
        assert len(points) > 100
        assert set(map(tuple, points.round(6))) <= places
    (arrows,) = (one for one in ax.collections if isinstance(one, Quiver))
    across, up = (part[~arrows.Umask] for part in (arrows.U, arrows.V))
    assert across.mean() < -2 * abs(up.mean())
    ax.figure.savefig(tmp_path / "shifts.pdf")
    assert b"/Type3" not in (tmp_path / "shifts.pdf").read_bytes()
    with pytest.raises(bf.InputError, match="adata="):
        bf.pl.velocity(fitted, "X_umap")


def test_the_methods_state_what_this_fit_did(fitted, paper_fit):
    text = replace(fitted, fit=replace(fitted.fit, options={"time_key": "day"})).methods()
    for words in (
        "1,000 cells",
        f"burstflow {bf.__version__}",
        "ensemble of 12",
        "time_key: day",
        "doi:",
    ):
        assert words in text
    assert "ensemble" not in paper_fit.methods()


def test_the_summary_reports_a_large_difference_in_depth(paper_fit):
    fit = paper_fit.fit
    depth = np.where(fit.course.time_index == 0, 3, 1) * fit.hidden.depth
    deeper = replace(paper_fit, fit=replace(fit, hidden=replace(fit.hidden, depth=depth)))
    assert "Cells of 0 h seem to be sequenced 3.0 times as deeply" in deeper.summary()
    assert "as deeply" not in paper_fit.summary()


def test_a_deeper_time_does_not_look_like_a_change(course):
    """Every time holds the same cells, and only the first is sequenced three times as deeply."""
    rng, is_first = np.random.default_rng(0), course.obs["time"] == course.obs["time"].min()
    course.obs["depth"] = np.where(is_first, 3.0, 1.0)
    course.X = rng.poisson(rng.gamma(2, 5, course.shape) * course.obs[["depth"]].to_numpy())
    model = bf.fit(course, calibrate=False)
    quality = model.quality()
    assert quality.genes["unchanging"].mean() < 1.5 * quality.genes["floor"].mean()
    for equal_depth, lead in [(True, 0), (False, 1)]:
        means = bf.pl.compare(model, quality.simulation, equal_depth=equal_depth).first.profile[0]
        assert means[0].mean() - means[1:].mean() == pytest.approx(lead, abs=0.15)


def test_a_shallow_last_time_does_not_move_the_peak():
    model = bf.from_weights([("stimulus", "a", 10), ("a", "b", 10)], basal=-5)
    (sample,) = model.system.samples
    depths = sample.depths * np.where(model.system.clock.times < model.times[-1], 1, 0.05)[:, None]
    shallow = bf.Model(replace(model.system, samples=(replace(sample, depths=depths),)))
    times = [model.times[-1] / 2, model.times[-1]]
    result = shallow.perturb(ko="a", times=times, n_cells=300)
    early, late = result.genes.query("gene == 'b'")["change"].abs()
    assert early > late
    assert result.peak_time == times[-1]


def test_annotate_matches_genes_by_symbol_as_the_fit_does(paper_fit, course):
    course.var["gene_symbols"] = course.var_names
    course.var_names = [f"ENSMUSG0000000000{at}" for at in range(course.n_vars)]
    paper_fit.annotate(course)
    assert course.var["burstflow_in_network"].all()
