from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import burstflow as bf
from burstflow.analysis.perturbation import effects
from burstflow.analysis.perturbation.effects import EffectMeasure, estimate_mean
from burstflow.analysis.perturbation.prediction import chi_squared
from burstflow.analysis.perturbation.sequencing import sequence


def test_recounted_cells_do_not_depend_on_when_their_counts_are_read():
    def both(order):
        rng = np.random.default_rng(0)
        cells = sequence(np.full((50, 2), 6.0), rng)
        runs = [cells.recounted(cells.expected * factor, rng) for factor in (0.5, 2)]
        return {index: runs[index][10:].counts for index in order}

    np.testing.assert_equal(both([0, 1]), both([1, 0]))


def test_recounting_is_poisson_and_changes_nothing_needlessly():
    rng, old = np.random.default_rng(0), np.full((3, 20_000), 6.0)
    cells = sequence(old, rng)
    new = cells.recounted(old * [[0.5], [1], [2]], rng).counts
    np.testing.assert_array_equal(new[1], cells.counts[1])
    np.testing.assert_allclose([new.mean(axis=1), new.var(axis=1)], [[3, 6, 12]] * 2, rtol=0.04)


@pytest.mark.parametrize(("n_members", "member_spread"), [(1, 0), (12, 1)])
def test_unwidened_intervals_cover_nine_times_in_ten(monkeypatch, n_members, member_spread):
    monkeypatch.setattr(effects, "WIDENING", 1)
    rng, member = np.random.default_rng(0), np.arange(240) % n_members
    own_effect, true_effect = np.split(
        member_spread * rng.standard_normal((n_members + 1, 3000)), [n_members]
    )
    estimate = estimate_mean(own_effect[member] + rng.standard_normal((240, 3000)), member)
    assert (
        (estimate.lower < true_effect) & (true_effect < estimate.upper)
    ).mean() == pytest.approx(0.9, abs=0.03)


def test_fewer_cells_do_not_narrow_an_interval():
    rng = np.random.default_rng(0)
    own_effect, widths = 0.1 * rng.standard_normal((12, 2000)), []
    for n_cells in (96, 384, 1536):
        member = np.arange(n_cells) % 12
        estimate = estimate_mean(own_effect[member] + rng.standard_normal((n_cells, 2000)), member)
        widths.append(estimate.upper - estimate.lower)
    assert (widths[0] > widths[2]).mean() > 0.99
    assert (widths[1] > widths[2]).mean() > 0.9


def test_intervals_stay_within_what_is_possible_and_never_close(fitted):
    result = fitted.perturb(ko="g3", times=[96], n_cells=96)
    fates, genes = result.fates, result.genes
    assert (fates["wild_type"] + fates["lower"] >= -1e-6).all()
    assert (fates["wild_type"] + fates["upper"] <= 1 + 1e-6).all()
    assert (fates["upper"] > fates["lower"]).all()
    assert (genes["wild_type"] + genes["lower"] >= -1e-6).all()


def test_a_weak_effect_on_a_faint_gene_is_not_lost_in_counting_noise():
    """The knock-out changes one count in 200, so most runs of 200 cells would see none or one."""
    model = bf.from_weights(
        [("a", "b", 0.1)], basal=0, peak_shape=100, burst_size=0.004, mrna_decay=0.2, burn_in=96
    )
    changes = [
        model.perturb(ko="a", times=[96], n_cells=200, rng=seed).genes.set_index("gene")["change"][
            "b"
        ]
        for seed in range(4)
    ]
    assert max(changes) < 0
    assert np.std(changes) < 0.15 * -np.mean(changes)


def test_cells_get_the_labels_that_scikit_learn_predicts(paper_fit):
    classifier = paper_fit.reference.classifier
    counts = np.random.default_rng(0).poisson(20, (4, 3, 50)).transpose(1, 2, 0) ** 2 // 20
    expected = classifier.forest.predict(np.log1p(counts.reshape(-1, 4), dtype=np.float32))
    assert len(set(expected)) == 2
    np.testing.assert_array_equal(classifier.label(counts), expected.reshape(3, 50))


def test_noise_in_many_genes_does_not_add_up_to_an_effect():
    noise, length = (
        np.random.default_rng(0).normal(0, 0.5, (200, 768, 41)),
        EffectMeasure(None, None).effect,
    )
    assert length(noise).mean() == pytest.approx(0, abs=0.005)
    assert length(noise + 2 / np.sqrt(41)).mean() == pytest.approx(2, abs=0.02)


def test_an_uncalibrated_prediction_says_what_its_intervals_lack(paper_fit):
    assert "simulation noise alone" in str(paper_fit.perturb(ko="g1", n_cells=100))


def test_chi_squared_is_scipys_on_100_cells_for_each_type():
    shares = np.array([[0.5, 0.3, 0.2], [0.2, 0.4, 0.4]])
    assert chi_squared(*shares) == pytest.approx(stats.chi2_contingency(300 * shares).statistic)


def test_a_fitted_knock_out_is_like_the_true_one(fitted, truth, course):
    found, true = (
        model.perturb(ko="g3", times=[96]).genes.set_index("gene") for model in (fitted, truth)
    )
    assert np.corrcoef(found["change"], true["change"])[0, 1] > 0.97
    assert true["change"].between(found["lower"], found["upper"])[["g1", "g4"]].all()
    # The silenced gene loses its whole level, which a fit can know only from the sampled cells.
    level = np.log1p(course[course.obs["time"] == 96, "g3"].X).mean()
    assert found.loc["g3", "lower"] == pytest.approx(-found.loc["g3", "wild_type"])
    assert found.loc["g3", "change"] == pytest.approx(-level, rel=0.02)
    assert found.loc["g4", "upper"] < 0 < found.loc["g1", "lower"]
    assert found["targeted"].tolist() == [False, False, True, False]


def test_the_single_gene_control_tells_a_marker_from_a_regulator(fitted, course):
    """Cells are late when g4 is high, and g3 is what activates it."""
    real = fitted.fit.course
    types = np.where(real.counts[:, 3] > 20, "late", "early")
    relabelled = replace(real, cells=real.cells.assign(cell_type=types))
    model = replace(fitted, fit=replace(fitted.fit, course=relabelled))
    marker, regulator = (model.perturb(ko=gene) for gene in ("g4", "g3"))
    as_marker, as_regulator = (
        result.fates.set_index(["time", "cell_type"]).loc[48, "late"]
        for result in (marker, regulator)
    )
    assert as_marker["data"] == (course[course.obs["time"] == 48, "g4"].X > 20).mean()
    assert as_marker["wild_type"] == pytest.approx(as_marker["data"], abs=0.15)
    assert as_marker["single_gene"] < 0.1
    assert as_regulator["upper"] < 0
    assert as_regulator["chi_squared"] > 5 * as_marker["chi_squared"]
    assert 0.85 < fitted.reference.classifier.accuracy < marker.accuracy
    shares = marker.fates.groupby("time")[["data", "wild_type", "single_gene", "perturbed"]].sum()
    np.testing.assert_allclose(shares, 1)


def test_nothing_changes_before_a_late_start(fitted):
    genes = fitted.perturb(ko="g1", start=30, times=[24, 27, 48], n_cells=200).genes
    assert (genes.query("time < 30")[["change", "lower", "upper"]] == 0).all(axis=None)
    assert genes.query("time == 48 and gene == 'g1'")["upper"].item() < 0


def test_cells_unlike_any_measured_are_marked():
    edges = [("stimulus", "a", 10), ("a", "b", 10), ("silent", "c", 14), ("silent", "d", 14)]
    model = bf.from_weights(edges, basal=-7, mrna_decay=0.25, protein_decay=0.05)
    familiar, strange = model.perturb(ko="a", times=[96]), model.perturb(oe="silent", times=[96])
    assert familiar.from_clusters
    assert not familiar.fates["extrapolated"].any()
    assert strange.fates["extrapolated"].all()
    assert "unlike any that was measured" in str(strange)


def test_a_screen_ranks_every_condition_by_its_effect_on_the_target(fitted):
    screen = fitted.screen("late", time=48).set_index("condition")
    assert len(screen) == 8
    assert screen["effect"].abs().is_monotonic_decreasing
    assert screen.loc["ko g3", "upper"] < 0 < screen.loc["oe g3", "lower"]
    assert screen.loc["ko g1", "through_network"] < -0.2
    assert screen.loc["ko g4", "through_network"] == pytest.approx(0, abs=0.05)


def test_a_screen_for_one_gene_gives_the_change_that_perturb_does(fitted):
    screen = fitted.screen("g4", genes=["g1"], time=48, n_cells=96).set_index("condition")
    genes = fitted.perturb(ko="g1", times=[48], n_cells=96).genes.set_index("gene")
    assert screen.loc["ko g1", "effect"] == pytest.approx(genes.loc["g4", "change"], rel=1e-5)


def test_a_screen_finds_the_pair_that_acts_only_together():
    """Either of a and b is enough to turn on c and its targets. A plain chain runs beside them."""
    pairs = [("stimulus", gene) for gene in "amw"] + [
        "mb",
        "cd",
        "ce",
        "wx",
        "xy",
        "xz",
        "ac",
        "bc",
    ]
    model = bf.from_weights([(*pair, 10) for pair in pairs], mrna_decay=0.25, protein_decay=0.05)
    screen = model.screen(pairs=True, n_cells=256).set_index("condition")
    assert screen.index[0] == "ko a + ko b"
    assert (
        screen.loc["ko a + ko b", "synergy_lower"]
        > 3 * screen.loc[["ko a", "ko b"], "effect"].max()
    )
    assert screen.loc["ko z", "effect"] == 0
    assert (screen["synergy"].iloc[: screen["partner"].isna().argmax()] > 0).all()


@pytest.mark.parametrize(
    "options", [{"genes": ["g9"]}, {"time": 0}, {"n_cells": 3}, {"genes": ["g1"], "pairs": True}]
)
def test_a_faulty_screen_is_refused(fitted, options):
    with pytest.raises(bf.InputError):
        fitted.screen(**options)
