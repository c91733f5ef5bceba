"""What calibration believes before it sees the data."""

import jax.numpy as jnp
from jaxtyping import Float

from burstflow.arrays import Array
from burstflow.inference.calibration.unknowns import Unknowns

# Weights on the squared departures from the anchor. Each is 1 / (2 variance).
_SQUARED_WEIGHTS = {
    "log_mrna_decay": 10.0,
    "log_protein_decay": 10.0,
    "log_speed": 0.5,
    "log_peak_shape": 5.0,
    "log_peak_count": 5.0,
    "floor_logit": 1.0,
    "middle_logit": 2.0,
    "sample_logit": 0.3,
    "log_gain": 2.0,
    "log_first_protein": 2.0,
    "depth_tail": 1.0,
}
# The more regulators there are to choose from, the less any one is expected to matter. This also
# shares a weight among look-alikes, where the L1 penalty alone would choose one by chance.
_RIDGE_PER_GENE = 0.0012
_TIME_DEPTH_SCALE = 0.14
_DEPTH_QUORUM = 5
_DEPTH_SPREAD_WEIGHT = 5.0

_CROWDING = 2.0
_SIGN_POWER = 0.4
_RELIEF = 0.2


def smooth_penalty(unknowns: Unknowns) -> Float[Array, ""]:
    """The negative log prior, but for the edges' L1 penalty."""
    n_genes = unknowns.edges.shape[-1]
    squares = sum(
        weight * (getattr(unknowns, name) ** 2).sum() for name, weight in _SQUARED_WEIGHTS.items()
    )
    ridge = _RIDGE_PER_GENE * n_genes * (unknowns.edges**2).sum()
    shift = unknowns.log_depth - unknowns.log_depth.mean(axis=1, keepdims=True)
    # Heavy tails: times are mostly sequenced alike, but one library can be far off.
    library = 2 * jnp.log1p((shift / _TIME_DEPTH_SCALE) ** 2).sum()
    return squares + ridge + library + _DEPTH_SPREAD_WEIGHT * jnp.abs(unknowns.depth_spread)


def depth_quorum(
    log_depth: Float[Array, " times"], n_cells: Float[Array, " times"], n_genes: int
) -> Float[Array, ""]:
    """Only many genes that move together show a change of depth. Among a few, one could fake it."""
    return (_DEPTH_QUORUM / n_genes) ** 2 * n_cells @ (log_depth - log_depth.mean()) ** 2


def edge_costs(
    edges: Float[Array, "layers sources targets"], heading: Float[Array, "layers sources targets"]
) -> Float[Array, "layers sources targets"]:
    """A factor on each edge's L1 penalty, learnt from the network as it stands.

    `heading` has the sign that each edge is about to take.
    """
    _, n_sources, n_genes = edges.shape
    between_genes = edges * (1 - jnp.eye(n_sources, n_genes, n_genes - n_sources))

    # Most genes have few regulators, so a target pays more the more input it has already.
    load = 3 + jnp.abs(between_genes).max(axis=0).sum(axis=0)
    crowding = (load / load.mean()) ** _CROWDING

    # Whichever of activation and repression is commoner in this network is the likelier.
    activation, repression = (10 + jnp.maximum(sign * between_genes, 0).sum() for sign in (1, -1))
    rarity = (activation + repression) / (2 * jnp.where(heading > 0, activation, repression))

    # A clear edge is shrunk less, so that it is not shared out among its look-alikes.
    return crowding * rarity**_SIGN_POWER / (1 + _RELIEF * jnp.abs(edges))
