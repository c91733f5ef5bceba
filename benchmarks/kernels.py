"""How near the two hottest kernels come to what this machine can do, on all its cores."""

from collections.abc import Callable
from functools import partial

import jax
import numpy as np
import pandas as pd

import burstflow as bf
from benchmarks.scoring import show, verdict
from benchmarks.yardstick import seconds
from burstflow.arrays import random_key
from burstflow.inference.calibration.grid import FEWEST_STEPS
from burstflow.inference.calibration.moments import count_particles
from burstflow.inference.pipeline import fit_course
from burstflow.inference.settings import CalibrationSettings, Settings
from burstflow.io.reading import read_course
from burstflow.model import exact
from burstflow.model.parameters import CellState, select
from burstflow.parallel import allowed_cores, thread_map

_GENES, _CELLS, _HOURS, _STEPS = 100, 128, 96.0, 50
_FLOAT_BYTES = 4


def _per_second(work: Callable[[], object]) -> float:
    """Calls, with every core making them. The best of five, after one that compiles."""
    cores = allowed_cores()
    tries = [seconds(lambda: list(thread_map(lambda _: work(), range(cores)))) for _ in range(6)]
    return cores / min(tries[1:])


def _limits() -> tuple[float, float]:
    """Operations in a large matrix product; and bytes in sums of arrays of the kernels' size."""
    square, block = np.ones((1500, 1500), np.float32), np.ones((_GENES, _CELLS), np.float32)
    passes = 20_000

    @jax.jit
    def add_often(block: jax.Array) -> jax.Array:
        return jax.lax.fori_loop(0, passes, lambda _, total: total + block, block)

    return (
        2 * len(square) ** 3 * _per_second(lambda: square @ square),
        3 * passes * block.nbytes * _per_second(lambda: add_often(block).block_until_ready()),
    )


def _calibration_step(truth: bf.Model) -> tuple[float, float, float]:
    """Steps a second, and the operations and the bytes that one cannot do without."""
    speeds = []

    def units(work: Callable, tasks: object) -> object:
        tasks = list(tasks)
        speeds.append(speeds[0] if speeds else _STEPS * _per_second(partial(work, tasks[0])))
        return thread_map(work, tasks)

    effort = CalibrationSettings(members=1, trial_steps=_STEPS, steady_steps=0, member_steps=0)
    fit_course(read_course(bf.datasets.time_course(truth), {}), Settings(0, effort), units=units)
    gaps, values = len(truth.times) - 1, _GENES * count_particles(_GENES, 1, False, 100)
    # Each logit and each covariance is one product forwards and two backwards. A covariance's
    # inverse and gradient take 7 G^3 more, and a gene's step about 150 operations.
    operations = 6 * _GENES * values * (FEWEST_STEPS + gaps) + 7 * gaps * _GENES**3
    operations += 150 * FEWEST_STEPS * values
    # Each way, a step reads two draws, reads and writes three states, and keeps or recalls six.
    return speeds[0], operations, 2 * 14 * _FLOAT_BYTES * FEWEST_STEPS * values


def _candidate_burst(truth: bf.Model) -> tuple[float, float, float]:
    """As above, for one candidate burst in one cell of the exact simulator."""
    parameters, empty = select(truth.system.parameters, 0), np.zeros((_GENES, _CELLS), np.float32)
    inputs = parameters, CellState(empty, empty), truth.system.protocol.after(0), np.float32(_HOURS)
    key = random_key([0, 0])
    runs = _per_second(lambda: jax.block_until_ready(exact.advance(*inputs, key)))
    candidates = _CELLS * _HOURS * parameters.kinetics.peak_rate.sum()
    # Every gene moves by three series of four terms, and enters one logit. Two states are read and
    # written, and a row of weights is read.
    return runs * candidates, (3 * 8 + 4 + 3) * _GENES, 5 * _FLOAT_BYTES * _GENES


def kernels() -> None:
    """A step of calibration and a burst of the exact simulator, for a tree of 100 genes."""
    truth, (arithmetic, cache) = bf.datasets.random_tree(_GENES), _limits()
    print(f"Limits: {arithmetic / 1e9:.0f} GFLOP/s, and {cache / 1e9:.0f} GB/s from the cache")
    found = {
        "calibration step": _calibration_step(truth),
        "candidate burst": _candidate_burst(truth),
    }
    rows = {
        name: {
            "per second": speed,
            "share of the arithmetic limit": speed * operations / arithmetic,
            "share of the cache's limit": speed * moved / cache,
        }
        for name, (speed, operations, moved) in found.items()
    }
    show("The kernels", table := pd.DataFrame(rows).T)
    share = table.loc["calibration step", "share of the arithmetic limit"]
    verdict("calibration's share of the arithmetic limit", share, at_least=0.4)
