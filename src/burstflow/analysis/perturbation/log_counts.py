"""The mean of a log1p count, worked out from its distribution so that it has no counting noise."""

from functools import cache

import jax.numpy as jnp
import numpy as np
from jax.scipy.ndimage import map_coordinates
from jaxtyping import Float

from burstflow.arrays import Array

_LOG_GRID = np.arange(-12, 14, 0.2)


def mean_log_count(mean: Array, dispersion: Array) -> Array:
    """`E log(1 + X)` for negative binomial counts."""
    places = [
        (jnp.log(value + 1e-12) - _LOG_GRID[0]) / (_LOG_GRID[1] - _LOG_GRID[0])
        for value in (mean, dispersion)
    ]
    return map_coordinates(_table(), places, order=1, mode="nearest")


def mean_log_poisson(mean: np.ndarray) -> np.ndarray:
    """`E log(1 + X)` for Poisson counts, which are the limit of no dispersion."""
    log_mean = np.log(np.maximum(mean, 1e-12))
    return np.asarray(np.interp(log_mean, _LOG_GRID, _table()[:, 0], left=0))


@cache
def _table() -> Float[np.ndarray, "means dispersions"]:
    """Tabulate the mean by the generating function of `X`.

    That suffices, since `log(1 + x)` is the integral of `(1 - exp(-t x)) exp(-t) dt / t`. The
    integral is taken over `log t`.
    """
    step = 0.5
    t, grid = np.exp(np.arange(-24, 3, step)), np.exp(_LOG_GRID)[:, None]
    spread = grid[:, None] * grid * -np.expm1(-t)
    return np.asarray(-np.expm1(-np.log1p(spread) / grid) @ (step * np.exp(-t)))
