import jax
import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from burstflow.inference.regression import Observations, fit_network
from burstflow.model.conditions import unperturbed
from burstflow.model.parameters import Network, empty_network

STIMULUS = np.array([[0.0], [1.0], [1.0]])
EDGES = np.array([[3.0, 0, 0], [0, 4, 0], [-3, 0, 2], [0, 0, 0]])
fit = jax.jit(fit_network, static_argnames="n_steps")


def observe(levels_from):
    protein = np.random.default_rng(0).random((3, 3, 200))
    inputs = np.concatenate([np.broadcast_to(STIMULUS[..., None], (3, 1, 200)), protein], axis=1)
    level = levels_from(expit(np.einsum("ji,tjc->tic", EDGES, inputs) - 1))
    return Observations(protein, level, unperturbed(STIMULUS, 3)), np.hstack(inputs).T


@pytest.mark.parametrize("penalty", [0.5, 8.0])
def test_the_regression_is_scikit_learns_lasso(penalty):
    observations, inputs = observe(
        lambda chance: 1.0 * (np.random.default_rng(1).random(chance.shape) < chance)
    )
    found = fit(empty_network(3, 1), observations, penalty, 1000)
    for gene, modes in enumerate(np.hstack(observations.level)):
        oracle = LogisticRegression(
            C=1 / penalty, l1_ratio=1, solver="saga", tol=1e-8, max_iter=10_000
        )
        oracle.fit(inputs, modes)
        np.testing.assert_allclose(found.edges[0, :, gene], oracle.coef_[0], atol=5e-3)
        assert found.basal[0, 0, gene] == pytest.approx(oracle.intercept_[0], abs=5e-3)


def test_given_the_floor_it_is_not_counted_twice():
    observations, _ = observe(lambda share: 0.3 + 0.7 * share)
    found = fit(
        empty_network(3, 1), observations, 0.0, 2000, levels=np.array([[0.3] * 3, [1.0] * 3])
    )
    np.testing.assert_allclose(found.edges[0], EDGES, atol=0.02)
    np.testing.assert_allclose(found.basal, -1, atol=0.02)


def test_a_heavy_penalty_holds_the_weights_at_their_anchor():
    observations, _ = observe(lambda share: share)
    anchor = Network(np.full((1, 3, 3), 0.5), np.full((1, 1, 3), -1.0), np.zeros((1, 1, 3)))
    found = fit(empty_network(3, 1), observations, 1e4, 50, anchor=anchor)
    np.testing.assert_allclose(found.edges, anchor.edges, atol=1e-5)
