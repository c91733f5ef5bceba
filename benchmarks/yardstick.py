"""Timing, and the fixed piece of work that carries the authors' times over to this machine."""

import time
from collections.abc import Callable

import numpy as np
from harissa import NetworkModel

from benchmarks.published import simulated

# Seconds on two cores of an AMD EPYC: the yardstick, and CardamomOT (commit 6b59c27) beside it.
YARDSTICK_SECONDS = 4.8
HARISSA_CELLS = 500
AUTHORS_SECONDS = {"FN4": 20, "Trees20": 78, "Trees100": 418, "Semrau": 380}


def seconds(work: Callable[..., object], *args: object, **options: object) -> float:
    start = time.perf_counter()
    work(*args, **options)
    return time.perf_counter() - start


def harissa_seconds(tree: str) -> float:
    """Harissa, warm and compiled, simulating the second replicate's true network to 96 hours."""
    data = simulated(tree, 2)
    nodes = ["stimulus", *data.var_names]
    model = NetworkModel(data.n_vars)
    model.d[0], model.d[1], model.basal[1:] = 0.25, 0.05, -5
    for source, target in data.uns["true_edges"].to_numpy():
        model.inter[nodes.index(source), nodes.index(target)] = 10

    def simulate(n_cells: int) -> None:
        for _ in range(n_cells):
            model.simulate(np.array([96.0]), burnin=5, use_numba=True)

    simulate(1)
    # One slow run would flatter every ratio.
    return min(seconds(simulate, HARISSA_CELLS) for _ in range(3))
