"""Covariances from the particles of several steps, which stand in for many more particles.

The likelihood inverts the particles' covariance, and the inverse of a noisy one is biased: with
few particles for each gene, edges are added to chase that noise. The unknowns move little from one
step to the next, so the last few steps' covariances are averaged in. Gradients still pass through
the newest particles alone.
"""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from burstflow.arrays import Array
from burstflow.inference.calibration.features import Moments

# The share of its weight that a covariance keeps from one step to the next.
_RETENTION = 0.8
_FEWEST_PARTICLES = 128
_POOLED_PER_GENE = 1.9
_PARTICLE_MULTIPLE = 64


class Pool(eqx.Module):
    covariance: Float[Array, "*groups times features features"]
    weight: Float[Array, "*groups"]

    def join(self, fresh: Moments) -> Moments:
        pull = self.weight * jax.lax.stop_gradient(self.covariance - fresh.covariance)
        return eqx.tree_at(lambda moments: moments.covariance, fresh, fresh.covariance + pull)

    def after(self, group: Array, joined: Moments) -> "Pool":
        """The pools of all groups, after a step that simulated one of them."""
        covariance = jnp.asarray(self.covariance).at[group].set(joined.covariance)
        return Pool(covariance, _RETENTION * jnp.asarray(self.weight).at[group].set(1))


def count_particles(n_genes: int, n_groups: int, with_growth: bool) -> int:
    """Groups take turns, so the more there are, the less is left of a group's last step."""
    kept = _RETENTION**n_groups
    needed = _POOLED_PER_GENE * n_genes * (1 - kept) / (1 + kept)
    # Growth leaves the population to the descendants of a part of the particles.
    fewest = _FEWEST_PARTICLES * (2 if with_growth else 1)
    return max(fewest, _PARTICLE_MULTIPLE * int(np.ceil(needed / _PARTICLE_MULTIPLE)))
