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
        listed = _listed(self.strength, self.sign, heading)
        n_sources, n_genes = self.cost.shape
        is_gene = (jnp.arange(n_sources) >= n_sources - n_genes)[:, None]
        is_rival = is_gene & ~jnp.eye(n_sources, n_genes, n_genes - n_sources, dtype=bool)
        return self.cost * _earned_discount(self.strength, self.sign, edges) ** (
            listed - _SURCHARGE * jnp.maximum(listed, is_rival)
        )


def _listed(strength: Array, sign: Array, edges: Array) -> Array:
    return strength * (edges * sign >= 0)


def _earned_discount(
    strength: Array, sign: Array, edges: Float[Array, "layers sources targets"]
) -> Float[Array, ""]:
    """Deeper, the more the network's weight gathers on the prior's edges beyond chance."""
    size = edges.__array_namespace__().abs(edges)
    expected, found = size.sum() * strength.mean(), (size * _listed(strength, sign, edges)).sum()
    ratio = (expected + _GUESSED_WEIGHT) / (found + _GUESSED_WEIGHT)
    return (ratio**_DISCOUNT_POWER).clip(_DEEPEST_DISCOUNT, 1)


def prior_favour(strength: Array, sign: Array, weights: Float[Array, "sources targets"]) -> Array:
    """A factor on each edge's score: the inverse of what the prior does to a listed penalty."""
    discount = _earned_discount(strength, sign, weights[None])
    return discount ** ((_SURCHARGE - 1) * _listed(strength, sign, weights))


class Beliefs(eqx.Module):
    mrna_decay: Float[Array, " genes"]
    protein_decay: Float[Array, " genes"]
    edges: EdgeBeliefs
