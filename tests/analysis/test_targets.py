from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import burstflow as bf
from burstflow.analysis.perturbation.log_counts import mean_log_count, mean_log_poisson
from burstflow.data.course import OtherGenes
from burstflow.inference.targets.fitting import fit_outside_genes, fit_targets
from burstflow.model.parameters import select
from burstflow.progress import silent

PLANTED = {"down": ("g4", -8.0), "early": ("stimulus", 8.0), "up": ("g4", 8.0)}


def bursts(mean, rng):
    return rng.negative_binomial(3, 3 / (3 + mean))


def planted_mean(adata, source, weight):
    level = adata.obs["time"] > 0 if source == "stimulus" else adata.to_df("protein")[source]
    return 5 * (0.05 + 0.95 / (1 + np.exp(-weight * (level.to_numpy(float) - 0.4))))


def with_others(model, columns):
    others = OtherGenes(tuple(columns), sparse.csr_array(np.column_stack(list(columns.values()))))
    fit = model.fit
    outside = fit_outside_genes(fit.course, others, fit.hidden, 0, silent)
    return bf.FittedModel(model.system, replace(fit, outside=outside))


@pytest.fixture(scope="module")
def extended(fitted, _course, tmp_path_factory):
    """The default fit with targets planted on the true proteins, saved and loaded again."""
    rng, cells = np.random.default_rng(0), _course[fitted.fit.course.cells.name]
    means = {name: planted_mean(cells, *edge) for name, edge in PLANTED.items()}
    means |= {f"steady{n}": np.full(cells.n_obs, rng.lognormal(-1, 2)) for n in range(500)}
    means["never"] = np.zeros(cells.n_obs)
    means["flicker"] = 0.5 + 4 * cells.obs["time"].isin([12, 36, 60, 84]).to_numpy()
    model = with_others(fitted, {name: bursts(means[name], rng) for name in sorted(means)})
    model.save(path := tmp_path_factory.mktemp("targets") / "model.h5ad")
    return bf.load(path)


def test_planted_regulators_are_found_and_other_genes_get_none(extended, fitted):
    edges = extended.target_edges().set_index("target").sort_index()
    assert list(edges.index) == list(PLANTED)
    for target, (source, weight) in PLANTED.items():
        assert edges.loc[target, "source"] == source
        assert edges.loc[target, "weight"] * weight > 0
    pd.testing.assert_frame_equal(extended.edges(), fitted.edges())


def test_a_knock_out_is_read_on_the_targets_with_an_interval_that_holds_the_truth(extended, truth):
    result = extended.perturb(ko="g3", times=[0, 96])
    genes = result.genes.query("not in_network").set_index(["time", "gene"])
    assert (genes.loc[0, ["change", "lower", "upper"]] == 0).all(axis=None)
    runs = [truth.simulate([96], 4000, ko=ko) for ko in ([], ["g3"])]
    rng = np.random.default_rng(0)
    for name, edge in PLANTED.items():
        wild, perturbed = (np.log1p(bursts(planted_mean(run, *edge), rng)).mean() for run in runs)
        row = genes.loc[96, name]
        assert row["wild_type"] == pytest.approx(wild, abs=0.15)
        assert row["change"] == pytest.approx(perturbed - wild, abs=0.25)
        assert row["lower"] - 0.03 < perturbed - wild < row["upper"] + 0.03
    assert "do not explain 502 measured genes" in str(result)


def test_targets_leave_the_network_s_own_predictions_alone(extended, fitted):
    with_targets, without = (m.perturb(ko="g3", times=[96]).genes for m in (extended, fitted))
    pd.testing.assert_frame_equal(with_targets.query("in_network"), without)


@pytest.mark.parametrize("gene", ["up", "steady7"])
def test_perturbing_a_gene_outside_the_network_says_how_to_bring_it_in(extended, gene):
    with pytest.raises(bf.InputError, match=f"{gene}.*--genes"):
        extended.perturb(ko=["g1", gene])


def test_a_model_with_no_explained_gene_is_saved_and_perturbed(fitted, tmp_path):
    with_others(fitted, {"flat": np.ones(1000)}).save(tmp_path / "model.h5ad")
    loaded = bf.load(tmp_path / "model.h5ad")
    assert loaded.target_edges().empty
    assert loaded.perturb(ko="g3", times=[96]).n_unexplained == 1


def test_depth_and_batches_make_no_edges_and_two_regulators_are_both_found():
    rng, time = np.random.default_rng(0), np.repeat(np.arange(5), 1000)
    # The second sample is mostly late, and the first protein follows both sample and depth.
    sample = (rng.random(5000) < (time + 0.5) / 5).astype(int)
    inputs = rng.random((4, 5000))
    inputs[0] = (time + 2 * sample + inputs[0]) / 7
    depth = rng.lognormal(2 * inputs[0] - 1, 0.3)
    both = 0.1 + 0.9 / (1 + np.exp(-(6 * inputs[1] - 5 * inputs[3])))
    gains = rng.lognormal(0, 1, (2, 100))
    means = np.column_stack([np.array([4, 12])[sample] * both, gains[sample]]) * depth[:, None]
    counts = sparse.csr_array(bursts(means, rng))
    columns, fits = fit_targets(counts, inputs, depth, sample, time, 2, rng)
    assert list(columns) == [0]
    best = select(fits.best, 0)
    weights = np.bincount(best.response.sources, best.response.weights)
    np.testing.assert_allclose(weights, [0, 6, 0, -5], atol=0.8)
    np.testing.assert_allclose(best.peak, [4, 12], rtol=0.1)


@pytest.mark.parametrize("dispersion", [0.01, 1.0, 30.0])
def test_the_mean_log_count_is_the_sum_over_the_distribution(dispersion):
    means, counts = np.array([0.01, 0.7, 5, 200]), np.arange(100_000)
    chances = stats.nbinom.pmf(counts, 1 / dispersion, 1 / (1 + dispersion * means[:, None]))
    found = mean_log_count(means, np.full(4, dispersion))
    np.testing.assert_allclose(found, chances @ np.log1p(counts), rtol=0.01)


def test_the_mean_log_of_poisson_counts_is_the_sum_over_their_distribution():
    means, counts = np.array([0, 0.01, 0.7, 5, 200, 20_000]), np.arange(30_000)
    expected = stats.poisson.pmf(counts, means[:, None]) @ np.log1p(counts)
    np.testing.assert_allclose(mean_log_poisson(means), expected, rtol=0.006)
