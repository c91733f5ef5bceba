"""What the numerical layers share about arrays."""

from typing import TypeAlias

import jax
import numpy as np

Array: TypeAlias = jax.Array | np.ndarray
"""A record holds JAX arrays inside compiled code, and NumPy arrays outside it."""

full_precision = jax.default_matmul_precision("highest")
"""Decorates code in which matrix products nearly cancel. A GPU would round them to ten bits."""


def nearest_place(wanted: np.ndarray, known: np.ndarray) -> np.ndarray:
    """For each wanted value, the place of the nearest known one: the first, in a tie."""
    return np.asarray(np.abs(wanted[:, None] - known).argmin(axis=1))
