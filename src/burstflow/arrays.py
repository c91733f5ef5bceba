"""The array type and the array helpers that the numerical layers share."""

from collections.abc import Callable, Sequence
from functools import wraps

import jax
import numpy as np

Array = jax.Array | np.ndarray
"""A record holds JAX arrays inside compiled code, and NumPy arrays outside it."""

full_precision = jax.default_matmul_precision("highest")
"""A decorator for code in which matrix products nearly cancel, as a GPU rounds them to ten bits."""


def single_precision[**Inputs, Result](
    function: Callable[Inputs, Result],
) -> Callable[Inputs, Result]:
    """Run a function in 32 bits, whatever the user has set for JAX. The setting is per thread."""

    @wraps(function)
    def wrapped(*args: Inputs.args, **kwargs: Inputs.kwargs) -> Result:
        with jax.enable_x64(False):
            return function(*args, **kwargs)

    return wrapped


def random_key(words: Array | Sequence[Array | int]) -> jax.Array:
    """Make a key of two 32-bit integers. Philox compiles seconds sooner than JAX's default."""
    return jax.random.wrap_key_data(jax.numpy.asarray(words, np.uint32), impl="philox4x32")


def uniforms(key: jax.Array, shape: tuple[int, ...]) -> jax.Array:
    """Draw uniform numbers once. Without the barrier, XLA would draw them anew for each use."""
    return jax.numpy.asarray(jax.lax.optimization_barrier(jax.random.uniform(key, shape)))


def nearest_index(wanted: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Return the index of the known value nearest to each wanted one. A tie goes to the first."""
    return np.asarray(np.abs(wanted[:, None] - known).argmin(axis=1))


def evenly_spread(values: np.ndarray, most: int) -> np.ndarray:
    """Choose at most this many of the values, evenly by position from the first to the last."""
    return np.asarray(values[np.unique(np.linspace(0, len(values) - 1, most).round().astype(int))])


@jax.custom_jvp
def in_every_cell(column: Array, like: Array) -> Array:
    """Broadcast an array whose last axis has length 1 to the shape of another.

    The gradient, which is a sum over the cells, is then a product with ones. On a CPU that is
    several times faster than the reduction that XLA would use.
    """
    return jax.numpy.broadcast_to(column, like.shape)


@in_every_cell.defjvp
def _tangent(inputs: tuple[Array, Array], tangents: tuple[Array, Array]) -> tuple[Array, Array]:
    *leading, n_cells = inputs[1].shape
    column = jax.numpy.broadcast_to(tangents[0], (*leading, 1))
    return in_every_cell(*inputs), column @ jax.numpy.ones((1, n_cells))
