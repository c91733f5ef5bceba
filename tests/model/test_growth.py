import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import burstflow as bf
from burstflow.model.growth import survivors


@given(st.integers(0, 1000))
def test_cells_leave_copies_in_proportion_to_their_growth(seed):
    rng = np.random.default_rng(seed)
    log_growth = rng.normal(0, 1, 5)
    copies = np.bincount(
        survivors(np.tile(log_growth, 20_000), rng.random((2, 100_000))) % 5, minlength=5
    )
    expected = np.exp(log_growth) / np.exp(log_growth).sum()
    np.testing.assert_allclose(copies / copies.sum(), expected, atol=0.01)


def test_equal_growth_keeps_every_cell_in_its_place():
    assert survivors(np.full(7, 3.0), np.full((2, 7), 0.99)).tolist() == list(range(7))


def test_selection_is_the_reweighting_of_free_lineages():
    def cells(growth, times):
        model = bf.from_weights(
            [("a", "a", 7)], basal=-3, mrna_decay=0.1, growth=growth, burn_in=100
        )
        return model.simulate(times, 6000, hidden=True).layers["mrna"].reshape(len(times), -1) / 100

    free = cells(None, np.arange(49))
    weight = np.exp(np.trapezoid(0.05 * (1 - np.exp(-2.5 * free)), axis=0))
    expected = np.average(free[-1], weights=weight)
    assert expected > 1.5 * free[-1].mean()
    assert cells({"a": 0.05}, [48]).mean() == pytest.approx(expected, rel=0.1)
