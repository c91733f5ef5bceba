from dataclasses import asdict, fields, replace

import anndata as ad
import jax
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import burstflow as bf
from burstflow.arrays import random_key
from burstflow.data.groups import hold_out
from burstflow.inference.calibration import ensemble
from burstflow.inference.calibration.effective_cells import most_effective_cells
from burstflow.inference.calibration.free_parameters import declared
from burstflow.inference.calibration.grid import is_fine_enough, make_grid
from burstflow.inference.calibration.likelihood import gaussian_misfit
from burstflow.inference.calibration.moments import (
    CountLaw,
    PooledCovariance,
    cell_moments,
    choose_features,
    count_particles,
    particle_moments,
)
from burstflow.inference.calibration.observed import resample_cells
from burstflow.inference.hidden import with_hidden_depth
from burstflow.inference.tuning import TUNING
from burstflow.model import exact
from burstflow.model.parameters import select
from burstflow.model.regulation import activity
from burstflow.model.stepped import Noise, Particles, draw_places, noise_pool, run_steps
from tests.builders import alone, group_of, padded_cells, small_fit

ENDS = ["source", "target"]
# Three genes, and a second feature of the first.
FEATURES = choose_features(np.array([50, 8, 2]), np.array([[0, 0, 0], [0.25, 1, 1], [1, 1, 1]]))


def correlated_means(rng, n_cells):
    return rng.gamma(2, 1, (1, 1, n_cells)) * rng.gamma(3, [[4], [1], [0.2]], (1, 3, n_cells))


def poisson_moments(means, features=FEATURES):
    """The moments of particles whose mRNA is known, so that only Poisson noise is left."""
    nothing = np.zeros_like(means)
    return particle_moments(CountLaw(means, nothing, nothing, nothing[..., :1]), features)


def moments_of(counts):
    return cell_moments(counts, np.full((1, counts.shape[2]), 1 / counts.shape[2]), FEATURES)


def test_particles_have_the_moments_of_their_sampled_counts():
    rng = np.random.default_rng(0)
    means = correlated_means(rng, 400)
    found, expected = (
        poisson_moments(means),
        moments_of(rng.poisson(np.tile(means, 500))),
    )
    np.testing.assert_allclose(found.mean, expected.mean, atol=2e-3)
    np.testing.assert_allclose(found.broad_mean, expected.broad_mean, atol=2e-3)
    np.testing.assert_allclose(found.covariance, expected.covariance, atol=1e-3)


def test_the_last_steps_bursts_are_integrated_as_a_simulation_would_draw_them():
    rng, n_cells = np.random.default_rng(0), 200_000
    inherited, shape, size, lifetimes = 3.0, 1.5, 8.0, 0.7
    cell = np.repeat(np.arange(n_cells), rng.poisson(shape * lifetimes, n_cells))
    left = rng.exponential(size, len(cell)) * np.exp(-rng.uniform(0, lifetimes, len(cell)))
    counts = rng.poisson(inherited + np.bincount(cell, left, n_cells))
    values = inherited, shape, size, np.exp(-lifetimes)
    law = CountLaw(*(np.full((1, 1, 1), value) for value in values))
    assert law.transform(np.array([0.1])).item() == pytest.approx((0.9**counts).mean(), abs=2e-3)


def test_the_misfit_is_scipys_likelihood_and_has_its_gradient():
    rng = np.random.default_rng(0)
    counts, model = (
        rng.poisson(correlated_means(rng, 50)),
        poisson_moments(correlated_means(rng, 80)),
    )
    features = ((1 - FEATURES.scale[:, None]) ** counts[0, [0, 1, 2, 0]]).T

    def expected(stretch):
        law = stats.multivariate_normal(
            model.mean[0], stretch * np.asarray(model.covariance[0], float)
        )
        return -law.logpdf(features).mean() - 2 * np.log(2 * np.pi)

    def found(stretch):
        return gaussian_misfit(
            replace(model, covariance=stretch * model.covariance), moments_of(counts), 0
        )[0]

    value, slope = jax.value_and_grad(found)(1.5)
    assert value == pytest.approx(expected(1.5), rel=1e-4)
    assert slope == pytest.approx((expected(1.501) - expected(1.499)) / 0.002, rel=1e-3)


@pytest.mark.parametrize(("n_cells", "counted_as"), [(100, 100), (1600, 400)])
def test_resampling_is_balanced_and_as_noisy_as_the_effective_sample(n_cells, counted_as):
    rng = np.random.default_rng(0)
    padded = padded_cells(np.zeros((2, 1, n_cells)))
    weights = np.array(resample_cells(padded, 400, 10, rng))[:, 0]
    np.testing.assert_allclose(weights.sum(axis=1), counted_as)
    assert (weights[:, n_cells:] == 0).all()
    means = weights[:, :n_cells] @ (values := rng.standard_normal((n_cells, 2000))) / counted_as
    assert means.var(axis=0).mean() == pytest.approx(1 / counted_as, rel=0.15)
    assert (means.mean(axis=0) - values.mean(axis=0)).var() < 0.01 / counted_as


def test_a_lone_member_gets_every_cell():
    padded = padded_cells(np.zeros((2, 1, 100)))
    (weights,) = resample_cells(padded, 400, 1, np.random.default_rng(0))
    np.testing.assert_array_equal(weights, padded.present)


def test_pooling_averages_covariances_and_leaves_the_gradient_to_the_newest():
    fresh = poisson_moments(correlated_means(np.random.default_rng(0), 80))
    pools = PooledCovariance(np.ones((2, 1, 4, 4), np.float32), np.zeros(2, np.float32))

    def joined(stretch, group):
        stretched = replace(fresh, covariance=stretch * fresh.covariance)
        return select(pools, group).join(stretched)

    pools = pools.after(0, joined(1.0, 0)).after(1, joined(1.0, 1))
    for group, weight in enumerate([0.8**2, 0.8]):
        value, slope = jax.jvp(lambda stretch, at=group: joined(stretch, at), (2.0,), (1.0,))
        np.testing.assert_allclose(value.covariance, (2 - weight) * fresh.covariance, rtol=1e-5)
        np.testing.assert_allclose(slope.covariance, fresh.covariance, rtol=1e-5)


def test_many_groups_cannot_pool_and_so_have_particles_well_above_their_genes():
    assert count_particles(500, n_groups=1, with_growth=False, cells_per_time=100) == 128
    assert count_particles(100, n_groups=30, with_growth=False, cells_per_time=100) == 192


def test_particles_keep_up_with_the_cells():
    assert count_particles(20, n_groups=1, with_growth=False, cells_per_time=2000) == 512


def test_one_long_step_makes_a_grid_coarse(truth):
    kinetics, protocol = select(truth.system.parameters.kinetics, 0), truth.system.protocol
    even, lopsided = np.linspace(0, 96, 33), np.append(np.arange(32.0), 96)
    assert is_fine_enough(make_grid(even, protocol, 32), kinetics)
    assert not is_fine_enough(make_grid(lopsided, protocol, 32), kinetics)


def test_held_out_cells_are_a_share_of_each_time_and_none_is_trained_on():
    cells = group_of([np.arange(10)[None], np.arange(10, 110)[None]])
    parts = hold_out(alone(cells), 0.2, np.random.default_rng(0))
    training, held_out = (part.groups[0] for part in parts)
    assert (training.sizes.tolist(), held_out.sizes.tolist()) == ([8, 80], [2, 20])
    assert sorted([*training.counts[0], *held_out.counts[0]]) == list(range(110))


def test_hidden_depth_is_read_from_the_counts_only_as_far_as_it_spreads():
    rng = np.random.default_rng(0)
    depth = rng.lognormal(-0.125, 0.5, (2, 1, 300))
    snapshots = group_of(rng.poisson(rng.gamma(2, 5, (2, 40, 300)) * depth))
    assert (
        np.corrcoef(with_hidden_depth(snapshots, np.zeros(2), 0.5).cells.depth, depth.ravel())[0, 1]
        > 0.95
    )
    np.testing.assert_allclose(
        with_hidden_depth(snapshots, np.zeros(2), 0).cells.depth, 1, atol=1e-4
    )


def test_the_stepped_simulator_agrees_with_the_exact_one_at_the_fitted_parameters(fitted):
    system, n_cells = fitted.system, 4096
    member, rng = select(system.ensemble, 0), np.random.default_rng(0)
    parameters, hours = member.parameters, system.clock.measured_hours
    start = select(member.start, (slice(None), rng.integers(512, size=n_cells)))
    cells, key, exact_mrna = start, random_key([0, 0]), []
    for end, duration in zip(hours[1:], np.diff(hours), strict=True):
        cells, key = exact.advance(parameters, cells, system.protocol.until(end), duration, key)
        exact_mrna.append(cells.mrna)
    grid = make_grid(hours, system.protocol, fitted.fit.calibration.n_steps)
    first = activity(parameters, start.protein, system.protocol.until(0))
    noise = Noise(noise_pool(4, n_cells, rng), draw_places(len(grid.steps.durations), rng))
    particles = Particles(start.mrna, start.protein, first)
    path, _ = jax.jit(run_steps)(parameters, particles, grid.steps, noise)

    unit = parameters.kinetics.peak_count
    found, expected = (
        poisson_moments(mrna * unit[:, None], choose_features(unit, parameters.kinetics.levels))
        for mrna in (path.mrna[grid.snapshot_step], np.stack(exact_mrna))
    )
    np.testing.assert_allclose(found.mean, expected.mean, atol=0.05, rtol=0)
    np.testing.assert_allclose(found.covariance, expected.covariance, atol=0.015, rtol=0)


def test_every_tuned_constant_says_what_it_was_set_on_and_is_saved(fitted):
    assert all(field.metadata["set_on"].endswith(".") for field in fields(TUNING))
    saved = fitted.to_saved().uns["burstflow"]["tuning"]
    assert saved.items() >= asdict(TUNING).items()
    assert saved["step_size.edges"] == declared("step_size")["edges"]


def test_calibration_brings_the_simulation_to_the_floor(fitted, paper_fit):
    quality = fitted.quality()
    distance = quality.distances.loc["Wasserstein distance"]
    assert distance["model"] < 1.1 * distance["floor"]
    assert distance["model"] < paper_fit.quality().distances.loc["Wasserstein distance", "model"]
    assert quality.failed_genes == []


def test_the_same_seed_gives_the_same_ensemble_in_any_order(fitted, course):
    pd.testing.assert_frame_equal(
        bf.fit(course[::-1, ::-1]).edges(), fitted.edges(), check_exact=True
    )


def test_rates_that_are_all_too_slow_are_put_right(course):
    course.var[["d0", "d1"]] /= 4
    np.testing.assert_allclose(small_fit(course).kinetics()["d1"], 0.04, rtol=0.5)


def test_right_rates_are_kept(fitted):
    assert fitted.kinetics()["d0"].mean() == pytest.approx(0.2, rel=0.25)


def test_a_fast_course_with_no_rates_takes_its_time_scale_from_the_data(course):
    obs = (course.obs[["time"]] / 24).rename(columns={"time": "hours"})
    model = bf.fit(ad.AnnData(course.X, obs=obs, var=course.var[[]]))
    edges = model.edges().query("source != target")
    confident = edges[edges["confident"]].merge(course.uns["true_edges"], "left", on=ENDS)
    assert len(confident) >= 3
    assert (confident["weight_x"] * confident["weight_y"] > 0).all()
    assert edges["weight"].abs().max() < 20
    assert 1 / 3 < model.kinetics()["d1"].median() / (24 * 0.04) < 3


def test_a_factor_for_each_gene_and_library_is_found_and_makes_no_edges(course):
    rng = np.random.default_rng(0)
    log_factor = rng.normal(0, 0.4, (10, 4))
    means = rng.gamma([2, 3, 4, 8], 5, course.shape) * np.repeat(np.exp(log_factor), 100, axis=0)
    model = bf.fit(ad.AnnData(rng.poisson(means), obs=course.obs[["time"]], var=course.var))
    assert not model.edges().query("source != target")["confident"].any()
    found = np.log(model.system.ensemble.library_factor).mean(axis=0)
    assert np.corrcoef(found.ravel(), (log_factor - log_factor.mean(axis=0)).ravel())[0, 1] > 0.8
    assert "put down to the sequencing libraries" in model.summary()


def test_data_with_no_library_effects_are_given_almost_none(fitted):
    assert np.log(fitted.system.ensemble.library_factor).mean(axis=0).std() < 0.15
    assert "libraries" not in fitted.summary()


def test_two_fixed_cell_types_make_no_edges_and_are_simulated(course):
    rng = np.random.default_rng(0)
    of_type = 4.0 ** ((rng.random((course.n_obs, 1)) < 0.5) * np.array([1, -1, 1, 0]))
    counts = rng.poisson(rng.gamma([2, 3, 4, 8], 5, course.shape) * of_type)
    model = bf.fit(ad.AnnData(counts, obs=course.obs[["time"]], var=course.var))
    assert not model.edges().query("source != target")["confident"].any()
    real, simulated = (
        np.corrcoef(np.log1p(one.T)) for one in (counts, model.simulate([96], 2000).X)
    )
    np.testing.assert_allclose(simulated, real, atol=0.15)


def test_cells_count_further_as_the_misfit_falls():
    cells = alone(group_of(np.zeros((3, 1, 2000))))
    caps = [most_effective_cells(cells, misfit) for misfit in (100, 1, 0.5, -0.1)]
    assert caps == pytest.approx([400, 800, 1600, 4096])


def test_unstated_depth_is_found_and_makes_no_edges(course):
    rng = np.random.default_rng(0)
    depth = rng.lognormal(0, 0.6, (course.n_obs, 1))
    counts = rng.poisson(rng.gamma([1, 2, 4, 8], 5, course.shape) * depth)
    model = bf.fit(ad.AnnData(counts, obs=course.obs[["time"]], var=course.var))
    assert not model.edges()["confident"].any()
    assert model.system.ensemble.hidden_depth.spread.mean() == pytest.approx(0.6, abs=0.12)


def test_a_gene_that_the_model_cannot_follow_is_named(course):
    course.X[:, 1] = np.random.default_rng(0).poisson(np.repeat(np.tile([2, 60], 5), 100))
    model = small_fit(course)
    assert model.quality().failed_genes[0] == "g2"
    assert "genes): g2" in model.summary()


def poison_runs(monkeypatch, is_poisoned):
    optimise = ensemble.optimise

    def poisoned(run, *rest):
        edges = run.start.edges * (np.nan if is_poisoned(run.penalty) else 1)
        return optimise(replace(run, start=replace(run.start, edges=edges)), *rest)

    monkeypatch.setattr(ensemble, "optimise", poisoned)


def test_a_diverged_start_is_dropped_and_counted(monkeypatch, course):
    poison_runs(monkeypatch, lambda penalty: (penalty == 0.5).all())
    model = bf.fit(course)
    calibration = model.fit.calibration
    assert (calibration.diverged, calibration.members[0], calibration.members.sum()) == (1, 0, 12)
    assert np.isfinite(model.edges()["weight"]).all()
    assert "1 diverged" in model.summary()


def test_if_all_diverge_there_is_no_network(monkeypatch, course):
    poison_runs(monkeypatch, lambda penalty: True)
    with pytest.raises(bf.FitError, match="diverged"):
        small_fit(course)
