"""The short steps that predictions use, against the exact simulator and the model's laws."""

import numpy as np
import pytest
from scipy import stats

import burstflow as bf

N_CELLS = 8192


def log_counts(model, method, **perturbation):
    cells = model.simulate([20, 60], N_CELLS, method=method, rng=len(method), **perturbation)
    return np.log1p(cells.X).reshape(2, N_CELLS, -1)


@pytest.mark.parametrize("perturbation", [{}, {"oe": "g4", "start": 10, "end": 30}])
def test_a_network_with_feedback_agrees_with_the_exact_simulator(truth, perturbation):
    exact, stepped = (log_counts(truth, method, **perturbation) for method in ("exact", "stepped"))
    assert stats.ks_2samp(exact, stepped, axis=1).pvalue.min() > 1e-3
    for one, other in zip(exact, stepped, strict=True):
        np.testing.assert_allclose(np.corrcoef(one.T), np.corrcoef(other.T), atol=0.05)


def test_an_unregulated_gene_is_negative_binomial_from_rare_bursts_to_nearly_poisson():
    shape, size = np.array([0.2, 2, 20, 100]), np.array([30, 10, 1, 0.3])
    model = bf.from_weights([], genes=list("abcd"), basal=20, peak_shape=shape, burst_size=size)
    counts = model.simulate([100], N_CELLS, method="stepped").X
    values = np.arange(200)[:, None]
    observed = (counts[:, None] <= values).mean(axis=0)
    assert np.abs(observed - stats.nbinom.cdf(values, shape, 1 / (1 + size))).max() < 0.02
