"""One weight for each edge of each ensemble member, however many modes its target has."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from burstflow.arrays import Array
from burstflow.model.parameters import Parameters, count_modes, select
from burstflow.model.regulation import response
from burstflow.model.system import System

Weights = Float[np.ndarray, "members sources targets"]


def member_weights(system: System) -> Weights:
    """Give each edge's effect on the log odds of the mean burst rate. Stimuli come first."""
    parameters = system.ensemble.parameters
    weights = np.array(parameters.network.edges[:, 0], float)
    if system.typical_sources is not None:
        for gene in np.flatnonzero(count_modes(parameters.kinetics.levels[0]) > 2):
            weights[..., gene] = _effects(parameters, system.typical_sources, gene).mean(axis=-1)
    return weights


def member_strengths(system: System) -> Weights:
    """Give each edge's strength, `w[most] - w[least]`, where w is its weight on each mode's logit.

    `most` and `least` are the modes with the largest and the smallest mean weight in the ensemble.
    With two modes, this is the size of the weight. With more, it also detects a source that holds
    a gene in a middle mode, and so hardly moves its mean.
    """
    edges = system.ensemble.parameters.network.edges.astype(float)
    edges = np.pad(edges, [(0, 0), (1, 0), (0, 0), (0, 0)])
    typical = edges.mean(axis=0, keepdims=True)
    most, least = (
        np.take_along_axis(edges, choose(typical, axis=1, keepdims=True), axis=1)
        for choose in (np.argmax, np.argmin)
    )
    return np.asarray(most - least)[:, 0]


@jax.jit
@partial(jax.vmap, in_axes=(0, None, None))
def _effects(
    parameters: Parameters, sources: Float[Array, "sources cells"], gene: int
) -> Float[Array, "sources cells"]:
    """Give the change in one gene's log odds, in each cell, as each source goes from 0 to 1."""
    edges, basal = select((parameters.network.edges, parameters.network.basal), (..., gene))
    levels = parameters.kinetics.levels[:, gene, None]
    scaled = (levels - levels[0]) / (1 - levels[0])
    off = (basal.mean(axis=0)[:, None] + edges @ sources)[:, None] - edges[..., None] * sources

    def log_odds(drive: Array) -> Array:
        return jnp.log(response(drive, scaled)) - jnp.log(response(drive, 1 - scaled))

    return log_odds(off + edges[..., None]) - log_odds(off)
