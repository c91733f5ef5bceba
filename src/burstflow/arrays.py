"""The array type of the numerical layers."""

from typing import TypeAlias

import jax
import numpy as np

Array: TypeAlias = jax.Array | np.ndarray
"""A record holds JAX arrays inside compiled code, and NumPy arrays outside it."""
