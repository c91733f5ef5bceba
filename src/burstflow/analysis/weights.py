"""One number for each edge of each member, however many modes its target has."""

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
    """The effect on the log odds of the mean burst rate. The stimuli are the first sources."""
    return weights_and_strengths(system)[0]


def weights_and_strengths(system: System) -> tuple[Weights, Weights]:
    """A strength is a weight that counts as positive where it has the ensemble's usual sign.

    Past two modes, a regulator can raise a quiet gene and lower an active one, towards a middle
    mode. Those effects cancel from its weight, but add up in its strength.
    """
    parameters = system.parameters
    weights = np.array(parameters.network.edges[:, 0], float)
    strengths = weights * np.sign(weights.mean(axis=0))
    if system.typical_sources is not None:
        for gene in np.flatnonzero(count_modes(parameters.kinetics.levels[0]) > 2):
            effects = np.asarray(_effects(parameters, system.typical_sources, gene))
            weights[..., gene] = effects.mean(axis=-1)
            strengths[..., gene] = (effects * np.sign(effects.mean(axis=0))).mean(axis=-1)
    return weights, strengths


@jax.jit
@partial(jax.vmap, in_axes=(0, None, None))
def _effects(
    parameters: Parameters, sources: Float[Array, "sources cells"], gene: int
) -> Float[Array, "sources cells"]:
    """On one gene, in each cell, as each source goes from off to fully on."""
    edges, basal = select((parameters.network.edges, parameters.network.basal), (..., gene))
    levels = parameters.kinetics.levels[:, gene, None]
    scaled = (levels - levels[0]) / (1 - levels[0])
    off = (basal.mean(axis=0)[:, None] + edges @ sources)[:, None] - edges[..., None] * sources

    def log_odds(drive: Array) -> Array:
        return jnp.log(response(drive, scaled)) - jnp.log(response(drive, 1 - scaled))

    return log_odds(off + edges[..., None]) - log_odds(off)
