import jax
import jax.numpy as jnp
import numpy as np
import pytest

from burstflow.inference.calibration.adjoint import Dynamics, Setting, blank_tape, simulate
from burstflow.inference.calibration.grid import make_grid
from burstflow.inference.calibration.problem import course_and_control, join_grids
from burstflow.model.conditions import Protocol, perturbed, unperturbed
from burstflow.model.growth import Growth
from burstflow.model.parameters import Kinetics, Network, Parameters
from burstflow.model.regulation import mean_level
from burstflow.model.stepped import (
    Noise,
    Particles,
    descendants,
    draw_places,
    noise_pool,
    run_steps,
    step_rates,
)

GENES, CELLS, CAPACITY = 3, 16, 20


def random_model(rng, with_growth):
    """Three modes, and loads on both sides of 1."""
    network = Network(*(rng.normal(0, 2, (a, b, GENES)) for a, b in [(2, GENES), (2, 1), (1, 2)]))
    levels = np.sort(rng.random((3, GENES)), axis=0)
    decay, shape = rng.uniform(0.1, 0.5, (2, GENES)), np.array([1.0, 5, 40])
    growth = Growth(rng.normal(0, 0.3, GENES), np.ones(GENES)) if with_growth else None
    parameters = Parameters(network, Kinetics(*decay, shape, np.ones(GENES), levels), growth)
    return jax.device_put((parameters, Particles(*rng.random((3, GENES, CELLS)))))


@pytest.mark.parametrize("with_growth", [False, True])
def test_values_and_gradients_are_those_of_automatic_differentiation(with_growth):
    rng = np.random.default_rng(0)
    knocked_out = perturbed(unperturbed([[0], [1]], GENES), np.array([False, True]), 1, "ko")
    grids = [
        make_grid(np.array(times), Protocol(np.array([change]), knocked_out), n_steps)
        for times, change, n_steps in [([0.0, 5, 20], 9.0, 8), ([0.0, 12], 99.0, 4)]
    ]
    runs, places = join_grids(grids, CAPACITY), jnp.asarray(draw_places(CAPACITY, rng))
    pool = jnp.asarray(noise_pool(GENES, CELLS, rng))
    weights = rng.normal(size=(2, 3, GENES, CELLS))

    def by_hand(model, n_runs):
        parameters, start = model
        dynamics = Dynamics(parameters, step_rates(parameters.kinetics, runs.steps), start)
        # What an earlier call left on the tape must not matter.
        used = jax.tree.map(jnp.ones_like, blank_tape(CAPACITY, 2, (GENES, CELLS), with_growth))
        last, tape = simulate(dynamics, Setting(runs, n_runs, Noise(pool, places)), used)
        level = mean_level(last.shares, parameters.kinetics.levels)
        if with_growth:
            level = jax.vmap(descendants)(level, tape.parent[runs.snapshot_step])
        return level * runs.steps.conditions.bursts.scale[runs.snapshot_step, :, None], last.mrna

    def automatic(model, _):
        parts = []
        for grid, first in zip(grids, runs.borders, strict=False):
            own = Noise(pool, places[first:][: len(grid.steps.durations)])
            path, _ = run_steps(*model, grid.steps, own)
            parts.append([path.activity[grid.snapshot_step], path.mrna[grid.snapshot_step - 1]])
        return [jnp.concatenate(part) for part in zip(*parts, strict=True)]

    def score(method):
        def total(model, n_runs):
            made = (jnp.arange(3) < 1 + n_runs)[:, None, None]
            return (made * weights * jnp.stack(method(model, n_runs))).sum()

        return jax.jit(jax.value_and_grad(total))

    model, ours, theirs = random_model(rng, with_growth), score(by_hand), score(automatic)
    for n_runs in (1, 2):
        found, expected = (jax.tree.leaves(one(model, n_runs)) for one in (ours, theirs))
        assert sum(bool(np.abs(array).max() > 0.01) for array in expected) >= 10
        for one, other in zip(found, expected, strict=True):
            np.testing.assert_allclose(one, other, rtol=2e-3, atol=2e-4)


@pytest.mark.parametrize(("n_times", "n_steps"), [(3, 32), (3, 500), (71, 70), (200, 400)])
def test_the_table_holds_every_step_of_any_course_and_its_control(truth, n_times, n_steps):
    times, protocol = np.linspace(0, 96, n_times), truth.system.protocol
    runs = course_and_control(times, protocol, n_steps, with_control=True)
    ends = np.cumsum(runs.steps.durations)[runs.snapshot_step]
    np.testing.assert_allclose(ends, [*times[1:], 96 + 32, 96 + 96], rtol=1e-4)
    fewest = course_and_control(times, protocol, 32, with_control=True)
    assert runs.steps.durations.shape == fewest.steps.durations.shape
