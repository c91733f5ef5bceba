"""A GPU computes several tasks as one array. Here a CPU is made to do the same."""

from dataclasses import replace

import numpy as np
import pytest

from burstflow.inference.calibration import ensemble
from burstflow.inference.pipeline import fit_system
from burstflow.inference.settings import WITHOUT_SEARCH, Settings
from burstflow.io.reading import read_course
from burstflow.model import population
from burstflow.model.growth import Growth
from burstflow.parallel import filled_batches


def test_a_short_batch_is_filled_with_its_last_task():
    assert filled_batches("abcde", 3) == [["a", "b", "c"], ["d", "e", "e"]]


def test_members_come_out_the_same_together_as_alone(monkeypatch, course):
    effort = replace(WITHOUT_SEARCH, members=3, trial_steps=10, steady_steps=10, member_steps=10)
    inputs = read_course(course, {}), Settings(0, effort)
    alone = fit_system(*inputs).parameters.network.edges
    # One batch, since a CPU's batched LAPACK calls can deadlock when threads share them.
    monkeypatch.setattr(ensemble, "batch_width", lambda wanted: wanted)
    assert np.ptp(alone, axis=0).max() > 0.02
    np.testing.assert_allclose(fit_system(*inputs).parameters.network.edges, alone, atol=0.002)


@pytest.mark.parametrize("growth", [None, Growth(*np.full((2, 1, 4), 0.2, np.float32))])
def test_cells_come_out_the_same_together_as_alone(monkeypatch, truth, growth):
    system = replace(truth.system, parameters=replace(truth.system.parameters, growth=growth))

    def last_mrna():
        hours, rng = np.array([6.0, 12]), np.random.default_rng(0)
        return population.simulate_population(system, system.protocol, hours, 150, rng).cells.mrna

    alone = last_mrna()
    monkeypatch.setattr(population, "batch_width", lambda _: 2)
    np.testing.assert_allclose(last_mrna(), alone, atol=1e-4)
