"""Calibration's priors, as negative log densities."""

import jax
import jax.numpy as jnp
from jaxtyping import Float

from burstflow.arrays import Array
from burstflow.inference.calibration.free_parameters import FreeParameters, declared
from burstflow.inference.tuning import TUNING
from burstflow.model.parameters import self_edges


def smooth_penalty(free: FreeParameters) -> Float[Array, ""]:
    """Sum the priors that all groups share, apart from the edges' L1 penalty."""
    squares = sum(
        weight * (getattr(free, name) ** 2).sum()
        for name, weight in declared("ridge").items()
        if weight
    )
    # The more regulators there are to choose from, the less any one is expected to matter. The
    # ridge also shares a weight among collinear sources, where the L1 penalty would choose one.
    ridge = TUNING.ridge_per_gene * free.edges.shape[-1] * (free.edges**2).sum()
    shift = free.log_depth - free.log_depth.mean(axis=1, keepdims=True)
    # This prior has heavy tails: times are mostly sequenced alike, but one library can be far off.
    library = 2 * jnp.log1p((shift / TUNING.library_depth_scale) ** 2).sum()
    return squares + ridge + library + TUNING.depth_spread_penalty * jnp.abs(free.depth_spread)


def depth_change_penalty(
    log_depth: Float[Array, " times"], n_cells: Float[Array, " times"], n_genes: int
) -> Float[Array, ""]:
    """Penalise a change of depth over time in a small panel, where one gene could mimic it."""
    return (TUNING.depth_genes / n_genes) ** 2 * n_cells @ (log_depth - log_depth.mean()) ** 2


def rest_penalty(
    activity: Float[Array, " genes"], mrna: Float[Array, " genes"]
) -> Float[Array, ""]:
    """The Poisson deviance between the first time's mean activity and its mean scaled mRNA.

    The two are equal at rest. A stimulus that is on at every step cannot be told from the basal
    logit, so only this assumption separates them.
    """
    deviance = activity - mrna + mrna * jnp.log((mrna + 1e-9) / activity)
    # A gene that is wrongly on in full has no gradient through its activity, and would stay stuck.
    far_too_active = jax.lax.stop_gradient(jnp.maximum(activity - mrna - 0.3, 0))
    return (deviance - far_too_active * jnp.log(1.00001 - activity)).sum()


def speed_cost(
    edges: Float[Array, "layers sources targets"], penalty: Float[Array, "sources targets"]
) -> Float[Array, ""]:
    """Give the L1 weight on the log of any speed-up of rates that the user stated.

    Faster rates make up for smaller weights, and for the lag of a gene that stands in for its own
    regulator. Left free, they would rise two or three times, only to lower the edges' penalty.
    """
    return TUNING.speed_cost * (penalty * jnp.abs(edges)).sum()


def stimulus_costs(
    edges: Float[Array, "layers sources targets"],
) -> Float[Array, "sources targets"]:
    """Give the factor `1 + barrier / (1 + |w| / 2)^2` on the L1 weight of a stimulus's edge `w`.

    After a steady start the stimulus causes every change. It could take each gene as its direct
    target, and leave the network nothing to do, but a real stimulus tends to have few direct
    targets. So an edge needs strong evidence to appear, and is shrunk less once it is large. The
    barrier is learnt: it falls as more edges withstand it.
    """
    n_sources, n_genes = edges.shape[1:]
    is_stimulus = (jnp.arange(n_sources) < n_sources - n_genes)[:, None]
    size = is_stimulus * jnp.abs(edges).max(axis=0)
    barrier = TUNING.stimulus_barrier / (1 + (size.sum() / n_genes / TUNING.stimulus_reach) ** 2)
    return 1 + is_stimulus * barrier / (1 + size / 2) ** 2


def change_costs(change: Float[Array, "conditions layers sources targets"]) -> Array:
    """A factor on the L1 weight of each difference between two conditions' networks."""
    return TUNING.rewiring_cost / (1 + TUNING.rewiring_concavity * jnp.abs(change))


def edge_costs(
    edges: Float[Array, "layers sources targets"], direction: Float[Array, "layers sources targets"]
) -> Float[Array, "layers sources targets"]:
    """A factor on each edge's L1 weight, learnt from the network as it stands.

    `direction` has the sign that each edge is about to take.
    """
    between_genes = jnp.where(self_edges(*edges.shape[1:]), 0, edges)

    # Most genes have few regulators, so a target's penalty rises with its weighted in-degree.
    in_degree = TUNING.in_degree_pseudoweight + jnp.abs(between_genes).max(axis=0).sum(axis=0)
    by_target = (in_degree / in_degree.mean()) ** TUNING.in_degree_power

    # Whichever of activation and repression is commoner in this network is the likelier.
    activation, repression = (
        TUNING.sign_pseudoweight + jnp.maximum(sign * between_genes, 0).sum() for sign in (1, -1)
    )
    rarity = (
        (activation + repression) / (2 * jnp.stack([activation, repression]))
    ) ** TUNING.sign_power
    by_sign = jnp.where(direction > 0, rarity[0], rarity[1])

    # A large edge is shrunk less, so that it is not shared out among collinear sources.
    return by_target * by_sign / (1 + TUNING.concavity * jnp.abs(edges))
