"""What a model infers about each real cell."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse


@dataclass(frozen=True)
class HiddenState:
    protein: Float[np.ndarray, "genes cells"]
    activity: Float[np.ndarray, "genes cells"]
    mode: Int[np.ndarray, "genes cells"]
    depth: Float[np.ndarray, " cells"]
    """The stated depth, times any hidden factor."""
    coupling: sparse.csr_array
    """Cells by cells. A row is the chance of each descendant at the next time."""
    transport_converged: float
    """The share of the transport problems that met their tolerance."""
