import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.linalg import expm

import burstflow as bf
from burstflow.model.conditions import unperturbed
from burstflow.model.flow import SHORT_LIFETIMES, integrate_protein, short_flow, transfer
from burstflow.model.regulation import activity
from tests.builders import parameters_of


@given(
    mrna_decay=st.floats(0.001, 10),
    ratio=st.sampled_from([0.01, 0.2, 0.95, 0.9999, 1, 1.00001, 1.2, 5]),
    duration=st.floats(0, 100),
)
def test_the_flow_is_the_matrix_exponential_even_where_the_rates_meet(mrna_decay, ratio, duration):
    protein_decay = mrna_decay * ratio
    generator = np.array([[-mrna_decay, 0], [protein_decay, -protein_decay]])
    expected = expm(generator * duration)[1, 0]
    assert transfer(mrna_decay, protein_decay, duration) == pytest.approx(expected, abs=1e-5)

    short = SHORT_LIFETIMES / max(mrna_decay, protein_decay)
    found = short_flow(mrna_decay, protein_decay)(1.0, 0.5, short)
    np.testing.assert_allclose(found, expm(generator * short) @ [1, 0.5], atol=3e-6)


@pytest.mark.parametrize(("n_steps", "tolerance"), [(12, 0.02), (120, 2e-4)])
def test_the_protein_ode_nears_scipy_at_second_order(truth, n_steps, tolerance):
    parameters, condition = parameters_of(truth), unperturbed([1], 4)
    start = np.random.default_rng(0).random((4, 6)) / 2

    def slope(_, protein):
        return 0.04 * (np.ravel(activity(parameters, protein.reshape(4, 6), condition)) - protein)

    expected = solve_ivp(slope, (0, 36), start.ravel(), rtol=1e-7, atol=1e-8).y[:, -1]
    found = integrate_protein(parameters, start, condition, 36.0, n_steps)
    np.testing.assert_allclose(found.ravel(), expected, atol=tolerance)


@pytest.mark.parametrize("method", ["exact", "stepped"])
def test_the_ode_is_the_stochastic_model_with_fast_mrna(method):
    edges = [("stimulus", "a", 10), ("a", "b", 10), ("b", "a", -6)]
    model = bf.from_weights(edges, mrna_decay=10, protein_decay=0.05, peak_shape=10)
    ode, cells = (
        model.simulate([12, 40], 32, method=name).layers["protein"] for name in ("ode", method)
    )
    np.testing.assert_allclose(ode[[0, 32]], cells.reshape(2, 32, 2).mean(axis=1), atol=0.02)
