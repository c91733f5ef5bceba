"""Division and death, which change what cells a population is made of."""

import equinox as eqx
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
    log_growth: Float[Array, " cells"], chances: Float[Array, "2 cells"]
) -> Int[Array, " cells"]:
    """The cell that holds each place, after each has left copies in proportion to its growth.

    Only cells that grow less than the mean can lose their place. So few places change hands, and
    two runs that share their uniform `chances` stay paired.
    """
    xp = log_growth.__array_namespace__()
    growth = xp.exp(log_growth - log_growth.max())
    growth /= growth.mean()
    surplus = xp.cumsum(xp.maximum(growth - 1, 0))
    parent = xp.searchsorted(surplus, chances[1] * surplus[-1])
    return xp.where(chances[0] < growth, xp.arange(len(growth)), parent)
