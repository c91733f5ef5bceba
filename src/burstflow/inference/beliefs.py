"""What is believed before the fit: decay rates, and which edges to expect."""

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Float, Int

from burstflow.arrays import Array

FORBIDDEN = 1e9
"""A penalty that no evidence can outweigh."""

_DEEPEST_DISCOUNT = 0.1
# A prior's record counts as if it also had this much weight on edges that it only guessed.
_GUESSED_WEIGHT = 10.0
_DISCOUNT_POWER = 1.3
# The share of the discount, on the log scale, that is charged to the other edges instead.
_SURCHARGE = 0.4


class EdgeBeliefs(eqx.Module):
    """The sources are the stimuli, and then the genes."""

    cost: Float[Array, "sources targets"]
    """A factor on each edge's penalty."""
    strength: Float[Array, "sources targets"]
    """The prior network, from 0 to 1."""
    sign: Int[Array, "sources targets"]

    def factors(
        self, edges: Float[Array, "layers sources targets"], heading: Array
    ) -> Float[Array, "layers sources targets"]:
        """On the penalty of edges with the signs of `heading`.

        The better the prior proves, the cheaper its edges, and the dearer others between genes.
        """
        listed = self.strength * (heading * self.sign >= 0)
        n_sources, n_genes = self.cost.shape
        is_gene = (jnp.arange(n_sources) >= n_sources - n_genes)[:, None]
        is_rival = is_gene & ~jnp.eye(n_sources, n_genes, n_genes - n_sources, dtype=bool)
        return self.cost * self._earned_discount(edges) ** (listed - _SURCHARGE * is_rival)

    def _earned_discount(self, edges: Float[Array, "layers sources targets"]) -> Float[Array, ""]:
        """Deeper, the more the network's weight gathers on the prior's edges beyond chance."""
        size = jnp.abs(edges)
        expected = size.sum() * self.strength.mean()
        found = (size * self.strength * (edges * self.sign >= 0)).sum()
        ratio = (expected + _GUESSED_WEIGHT) / (found + _GUESSED_WEIGHT)
        return jnp.clip(ratio**_DISCOUNT_POWER, _DEEPEST_DISCOUNT, 1)


class Beliefs(eqx.Module):
    mrna_decay: Float[Array, " genes"]
    protein_decay: Float[Array, " genes"]
    edges: EdgeBeliefs
