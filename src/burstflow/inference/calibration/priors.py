"""What calibration believes before it sees the data."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from burstflow.inference.calibration.unknowns import Unknowns

_CROWDING = 2.0
_SIGN_POWER = 0.4
_RELIEF = 0.3
P = dict(rate=10, shape=5, count=5, floor=1, first=2, speed=0.5, depth=2, spread=5)


def nuisance_penalty(unknowns: Unknowns) -> Float[Array, ""]:
    """The negative log prior of all but the edges."""
    depth = unknowns.log_depth - unknowns.log_depth.mean()
    return (
        P["rate"] * (unknowns.log_mrna_decay**2 + unknowns.log_protein_decay**2).sum()
        + (P["shape"] * unknowns.log_peak_shape**2 + P["count"] * unknowns.log_peak_count**2).sum()
        + P["first"] * (unknowns.log_first_protein**2).sum()
        + P["floor"] * (unknowns.floor_logit**2).sum()
        + P["speed"] * unknowns.log_speed**2
        # Heavy tails: times are mostly sequenced alike, but one library can be far off.
        + P["depth"] * jnp.log1p((depth / 0.14) ** 2).sum()
        + P["spread"] * jnp.abs(unknowns.depth_spread)
    )


def edge_costs(
    edges: Float[Array, "sources targets"], heading: Float[Array, "sources targets"]
) -> Float[Array, "sources targets"]:
    """A factor on each edge's L1 penalty, learnt from the network as it stands.

    `heading` has the sign that each edge is about to take.
    """
    n_sources, n_genes = edges.shape
    between_genes = edges * (1 - jnp.eye(n_sources, n_genes, n_genes - n_sources))

    # Most genes have few regulators, so a target pays more the more input it has already.
    load = 3 + jnp.abs(between_genes).sum(axis=0)
    crowding = (load / load.mean()) ** _CROWDING

    # Whichever of activation and repression is commoner in this network is the likelier.
    activation, repression = (10 + jnp.maximum(sign * between_genes, 0).sum() for sign in (1, -1))
    rarity = (activation + repression) / (2 * jnp.where(heading > 0, activation, repression))

    # A clear edge is shrunk less, so that it is not shared out among its look-alikes.
    return crowding * rarity**_SIGN_POWER / (1 + _RELIEF * jnp.abs(edges))
