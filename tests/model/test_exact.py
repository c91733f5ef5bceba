import numpy as np
import pytest
from harissa import NetworkModel
from scipy import stats

import burstflow as bf
from tests.builders import cells_at

N_CELLS = 4000
MRNA_DECAY, PROTEIN_DECAY = np.array([0.5, 0.2, 0.3]), np.array([0.1, 0.2, 0.6])
SHAPE, BURST = np.array([2.0, 0.3, 6.0]), np.array([10.0, 40.0, 0.5])


@pytest.fixture(scope="module")
def at_rest():
    """Three unregulated genes at half activity, long after their start."""
    model = bf.from_weights(
        [], genes=["c", "a", "b"], basal=0, mrna_decay=MRNA_DECAY, protein_decay=PROTEIN_DECAY,
        peak_shape=2 * SHAPE, burst_size=BURST,
    )  # fmt: skip
    return model.simulate([100, 102], N_CELLS, hidden=True)


@pytest.mark.parametrize("gene", range(3))
def test_counts_at_constant_activity_are_negative_binomial(at_rest, gene):
    counts, law = (
        cells_at(at_rest, 100).X[:, gene],
        stats.nbinom(SHAPE[gene], 1 / (1 + BURST[gene])),
    )
    spread_out = law.cdf(counts - 1) + np.random.default_rng(0).random(N_CELLS) * law.pmf(counts)
    assert stats.kstest(spread_out, "uniform").pvalue > 0.005


def test_protein_has_the_stationary_mean_and_variance(at_rest):
    protein = cells_at(at_rest, 100).layers["protein"]
    variance = 0.5 / (2 * SHAPE) * PROTEIN_DECAY / (MRNA_DECAY + PROTEIN_DECAY)
    assert (np.abs(protein.mean(axis=0) - 0.5) < 4 * np.sqrt(variance / N_CELLS)).all()
    np.testing.assert_allclose(protein.var(axis=0), variance, rtol=0.15)


def test_a_lineage_forgets_its_mrna_at_the_decay_rate(at_rest):
    before, after = cells_at(at_rest, 100), cells_at(at_rest, 102)
    assert list(before.obs["lineage"]) == list(after.obs["lineage"])
    correlation = stats.pearsonr(before.layers["mrna"], after.layers["mrna"], axis=0).statistic
    np.testing.assert_allclose(correlation, np.exp(-2 * MRNA_DECAY), atol=0.06)


def test_a_network_with_feedback_agrees_with_harissa(truth):
    oracle = NetworkModel(4)
    oracle.d[0], oracle.d[1], oracle.basal[1:] = 0.2, 0.04, -5
    for source, target, weight in [
        (0, 1, 10),
        (1, 2, 10),
        (1, 3, 10),
        (3, 4, 10),
        (4, 1, -10),
        (2, 2, 10),
        (3, 3, 10),
    ]:
        oracle.inter[source, target] = weight
    times = np.array([12.0, 36.0, 84.0])
    np.random.seed(0)  # noqa: NPY002 (Harissa draws from the global state.)
    runs = [oracle.simulate(times, burnin=5) for _ in range(500)]
    ours = truth.simulate(times, 2000, hidden=True)
    for index, time in enumerate(times):
        for layer, name in [("mrna", "m"), ("protein", "p")]:
            expected = np.array([getattr(run, name)[index] for run in runs])
            found = cells_at(ours, time).layers[layer]
            assert stats.ks_2samp(found, expected).pvalue.min() > 0.001, (time, layer)
