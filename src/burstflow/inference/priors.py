"""What is assumed before the fit: the decay rates, and which edges to expect."""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Bool, Float, Int

from burstflow.arrays import Array
from burstflow.data.course import TimeCourse
from burstflow.data.design import Design
from burstflow.inference.settings import Settings
from burstflow.inference.tuning import TUNING
from burstflow.model.parameters import DEFAULT_MRNA_DECAY, DEFAULT_PROTEIN_DECAY, self_edges

FORBIDDEN = 1e9
"""A penalty that no evidence can outweigh."""


class EdgePrior(eqx.Module):
    """What is known of each edge. The sources are the stimuli, and then the genes."""

    cost: Float[Array, "sources targets"]
    """A fixed factor on each edge's L1 weight."""
    strength: Float[Array, "sources targets"]
    """How strongly the user's prior network lists each edge, from 0 to 1."""
    sign: Int[Array, "sources targets"]

    def factors(
        self, edges: Float[Array, "layers sources targets"], direction: Array
    ) -> Float[Array, "layers sources targets"]:
        """The factor on each edge's L1 weight, if the edge takes the sign of `direction`.

        The L1 weight of a listed edge falls as the fit agrees with the prior network, and that of
        an unlisted edge between two genes rises. With `d` the discount and `s` the unlisted share,
        the factors are `d^(1 - s)` and `d^-s`.
        """
        listed = _listed(self.strength, self.sign, direction)
        n_sources, n_genes = self.cost.shape
        is_gene = (np.arange(n_sources) >= n_sources - n_genes)[:, None]
        between_genes = is_gene & ~self_edges(n_sources, n_genes)
        return self.cost * _discount(self.strength, self.sign, edges) ** (
            listed - TUNING.unlisted_share * jnp.maximum(listed, between_genes)
        )


class Priors(eqx.Module):
    mrna_decay: Float[Array, " genes"]
    protein_decay: Float[Array, " genes"]
    rates_are_stated: bool
    """Whether the user gave any decay rates. The defaults are no evidence of the time scale."""
    edges: EdgePrior
    condition_of: Bool[Array, "samples conditions"]
    """Each sample's condition, with the reference first. With one network, all share one."""


def priors_of(course: TimeCourse, settings: Settings) -> Priors:
    design, n_genes = course.design, len(course.genes)
    cost = np.outer(
        np.append(design.stimuli.penalty, _gene_costs(design, settings)), np.ones(n_genes)
    )
    if (targets := design.stimuli.targets) is not None:
        cost[: len(targets)][~targets] = FORBIDDEN
    prior, blank = design.prior, np.zeros(cost.shape)
    strength, sign = (blank, blank) if prior is None else (prior.strength, prior.sign)
    edges = EdgePrior(cost.astype(np.float32), strength.astype(np.float32), sign.astype(np.int8))
    rates = np.stack([course.mrna_decay, course.protein_decay], axis=1)
    are_stated = not np.allclose(rates, [DEFAULT_MRNA_DECAY, DEFAULT_PROTEIN_DECAY])
    networks = design.networks or ("",) * len(design.samples)
    condition_of = np.array(networks)[:, None] == np.array([*dict.fromkeys(networks)])
    return Priors(course.mrna_decay, course.protein_decay, are_stated, edges, condition_of)


def _gene_costs(design: Design, settings: Settings) -> Float[np.ndarray, " genes"]:
    """The factor on the L1 weight of each gene's outgoing edges."""
    if not settings.gene_edges:
        return np.full(len(design.regulators), FORBIDDEN)
    if settings.calibration is None:
        return np.ones(len(design.regulators))
    other = FORBIDDEN if design.regulator_rule == "listed" else TUNING.non_regulator_cost
    return np.where(design.regulators, 1, other)


def prior_favour(strength: Array, sign: Array, weights: Float[Array, "sources targets"]) -> Array:
    """The factor on each edge's score: the inverse of what the prior does to a listed penalty."""
    discount = _discount(strength, sign, weights[None])
    return discount ** ((TUNING.unlisted_share - 1) * _listed(strength, sign, weights))


def _listed(strength: Array, sign: Array, edges: Array) -> Array:
    """The prior's strength for each edge, or 0 where the edge has the opposite sign."""
    return edges.__array_namespace__().where(edges * sign >= 0, strength, 0)


def _discount(
    strength: Array, sign: Array, edges: Float[Array, "layers sources targets"]
) -> Float[Array, ""]:
    """A power of the weight that listed edges would have by chance, over the weight they have."""
    size = edges.__array_namespace__().abs(edges)
    expected, found = size.sum() * strength.mean(), (size * _listed(strength, sign, edges)).sum()
    ratio = (expected + TUNING.discount_pseudoweight) / (found + TUNING.discount_pseudoweight)
    return (ratio**TUNING.discount_power).clip(TUNING.deepest_discount, 1)
