"""Division and death, which change what cells a population is made of."""

import equinox as eqx
import numpy as np
from jaxtyping import Float, Int

from burstflow.arrays import Array


class Growth(eqx.Module):
    """A cell's net growth rate, but for a part that all cells share."""

    weights: Float[Array, " genes"]
    """Per hour: what a gene adds to the rate once its mRNA is abundant."""
    saturation: Float[Array, " genes"]

    def __call__(self, mrna: Float[Array, "*times genes cells"]) -> Float[Array, "*times cells"]:
        return self.weights @ (1 - mrna.__array_namespace__().exp(-self.saturation[:, None] * mrna))


def survivors(
    log_growth: Float[np.ndarray, " cells"], rng: np.random.Generator
) -> Int[np.ndarray, " cells"]:
    """The cell that holds each place, after each has left copies in proportion to its growth.

    Only cells that grow less than the mean can lose their place. So few places change hands, and
    two runs that share their random numbers stay paired.
    """
    growth = np.exp(log_growth - log_growth.max())
    growth /= growth.mean()
    fate, choice = rng.random((2, len(growth)))
    surplus = np.cumsum(np.maximum(growth - 1, 0))
    parent = np.searchsorted(surplus, choice * surplus[-1])
    return np.where(fate < growth, np.arange(len(growth)), parent)
