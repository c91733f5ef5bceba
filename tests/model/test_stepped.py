import jax
import numpy as np
import pytest

import burstflow as bf
from burstflow.inference.calibration.grid import make_grid
from burstflow.model.stepped import Noise, Particles, draw_places, noise_pool, run_steps
from tests.builders import parameters_of

N_CELLS = 20_000
NOISE = noise_pool(4, N_CELLS, np.random.default_rng(0))


def last_cells(parameters, hours, n_steps):
    n_genes = len(parameters.kinetics.peak_shape)
    empty = np.zeros((n_genes, N_CELLS), np.float32)
    protocol = bf.datasets.random_tree(n_genes).system.protocol
    steps = make_grid(np.array([0.0, hours]), protocol, n_steps).steps
    noise = Noise(NOISE, draw_places(len(steps.durations), np.random.default_rng(0)))
    path, _ = jax.jit(run_steps)(parameters, Particles(empty, empty, empty), steps, noise)
    return path.mrna[-1], path.protein[-1]


@pytest.mark.parametrize("lifetimes_per_step", [0.4, 1, 6])
def test_at_constant_activity_the_moments_are_exact_for_any_step(lifetimes_per_step):
    shape, rate = np.array([0.5, 2, 10, 60]), np.array([0.8, 0.2, 0.5, 0.9])
    model = bf.from_weights(
        [], genes=list("abcd"), basal=np.log(rate / (1 - rate)), peak_shape=shape,
        mrna_decay=lifetimes_per_step, protein_decay=0.2,
    )  # fmt: skip
    mrna, protein = last_cells(parameters_of(model), 48, 48)
    np.testing.assert_allclose(mrna.mean(axis=1), rate, rtol=0.04)
    np.testing.assert_allclose(protein.mean(axis=1), rate, rtol=0.03)
    np.testing.assert_allclose(mrna.var(axis=1), rate / shape, rtol=0.1)
    np.testing.assert_allclose(
        protein.var(axis=1), rate / shape * 0.2 / (0.2 + lifetimes_per_step), rtol=0.15
    )


def test_the_gradient_is_that_of_finite_differences(truth):
    parameters = parameters_of(truth)

    def mean_square(log_factor):
        changed = jax.tree.map(
            lambda weights: weights * jax.numpy.exp(log_factor), parameters.network
        )
        return (
            last_cells(type(parameters)(changed, parameters.kinetics), 24, 16)[0][1] ** 2
        ).mean()

    expected = float(mean_square(-0.498) - mean_square(-0.502)) / 0.004
    assert float(jax.grad(mean_square)(-0.5)) == pytest.approx(expected, rel=0.03)
