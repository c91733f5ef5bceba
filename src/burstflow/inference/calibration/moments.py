"""What calibration compares: the mean and covariance of a bounded feature of each count.

The feature is `(1 - l)^X`, with `l` a few times the inverse of the gene's active mean. Its mean and
its mean square are values of the count's generating function, so simulated counts are never
sampled. The data enter through these moments alone.
"""

from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from burstflow.arrays import Array, full_precision
from burstflow.inference.tuning import TUNING
from burstflow.model.parameters import select

_PARTICLE_MULTIPLE = 64


class Features(eqx.Module):
    """One for each gene, and then a more sensitive one for each middle mode."""

    scale: Float[Array, " features"]
    extra_gene: Int[Array, " extra"]
    siblings: Int[Array, "2 pairs"]
    """Every ordered pair of features that are of one gene."""

    def spread(
        self, values: Float[Array, "times genes cells"]
    ) -> Float[Array, "times features cells"]:
        parts = [values, values[:, self.extra_gene]]
        return (
            values.__array_namespace__().concat(parts, axis=1) if len(self.extra_gene) else values
        )


class Moments(eqx.Module):
    mean: Float[Array, "times features"]
    covariance: Float[Array, "times features features"]
    broad_mean: Float[Array, "times features"]
    """The mean of a feature that saturates much later, and so still tells high counts apart."""
    broad_variance: Float[Array, "times features"]
    lagged: Float[Array, "2 gaps features features"] | None = None
    """Two estimates of the covariance between relatives across each gap, if there are clones."""

    def of_times(self, times: slice) -> Moments:
        return replace(select(replace(self, lagged=None), times), lagged=self.lagged)


def feature_scale(peak_count: Float[Array, " genes"]) -> Float[Array, " genes"]:
    return np.minimum(TUNING.saturation / peak_count, TUNING.largest_feature_scale).astype(
        np.float32
    )


def choose_features(
    peak_count: Float[Array, " genes"], levels: Float[Array, "modes genes"]
) -> Features:
    """Give each middle mode a feature too, or it would pass for a blend of the other modes."""
    mode, gene = np.nonzero(levels[1:-1] < 1)
    scale = feature_scale(np.append(peak_count, peak_count[gene] * levels[1 + mode, gene]))
    owner = np.append(np.arange(len(peak_count)), gene)
    siblings = np.argwhere((owner[:, None] == owner) & ~np.eye(len(owner), dtype=bool))
    return Features(scale, gene, siblings.T)


def cell_moments(
    counts: Float[Array, "times genes cells"],
    share: Float[Array, "times cells"],
    features: Features,
) -> Moments:
    """Compute the moments of real cells, whose weights sum to 1 at each time."""
    counts, scale = features.spread(counts), features.scale[:, None]
    values = np.exp(np.log1p(-scale) * counts)
    mean = (values * share[:, None]).sum(axis=2)
    centred = values - mean[..., None]
    broad = np.exp(np.log1p(-TUNING.broad_scale * scale) * counts)
    broad_mean = (broad * share[:, None]).sum(axis=2)
    broad_variance = (broad**2 * share[:, None]).sum(axis=2) - broad_mean**2
    return Moments(
        mean, (centred * share[:, None]) @ centred.swapaxes(1, 2), broad_mean, broad_variance
    )


class CountLaw(eqx.Module):
    """The distribution of each particle's counts, given its state before the last step.

    That step's bursts are integrated out exactly, which takes much of the noise out of the moments
    and their gradients.
    """

    inherited: Float[Array, "times genes particles"]
    """The mean count of the mRNA that was made before the step."""
    shape: Float[Array, "times genes particles"]
    """The bursts per mRNA lifetime during the step."""
    burst_size: Float[Array, "times genes particles"]
    kept: Float[Array, "times genes 1"]
    """The share of mRNA that outlasts the step."""

    def transform(self, scale: Float[Array, " genes"]) -> Float[Array, "times genes particles"]:
        """Give `E (1 - l)^X = exp(-l inherited) ((1 + l b kept) / (1 + l b))^shape`."""
        burst = scale[:, None] * self.burst_size
        log_fresh = jnp.log((1 + burst * self.kept) / (1 + burst))
        return jnp.exp(self.shape * log_fresh - scale[:, None] * self.inherited)


@full_precision
def particle_moments(law: CountLaw, features: Features) -> Moments:
    """Compute the moments of the counts, over the particles and over each one's own noise."""
    law, scale = jax.tree.map(features.spread, law), features.scale
    values = law.transform(scale)
    mean = values.mean(axis=2)
    centred = values - mean[..., None]
    covariance: jax.Array = centred @ centred.swapaxes(1, 2) / values.shape[2]
    own_noise = (law.transform(scale * (2 - scale)) - values**2).mean(axis=2)
    covariance += own_noise[..., None] * jnp.eye(len(scale))
    if len(features.extra_gene):
        # Two features of one gene share its noise too.
        one, other = features.siblings
        both = select(law, (slice(None), one)).transform(1 - (1 - scale[one]) * (1 - scale[other]))
        shared = both - values[:, one] * values[:, other]
        covariance = covariance.at[:, one, other].add(shared.mean(axis=2))
    broad_mean = law.transform(TUNING.broad_scale * scale).mean(axis=2)
    return Moments(mean, covariance, broad_mean, jnp.zeros_like(mean))


class PooledCovariance(eqx.Module):
    """A running mean of the particles' covariance, which stands in for many more particles.

    The likelihood inverts the covariance, and the inverse of a noisy one is biased: with few
    particles for each gene, edges are added to fit that noise. The parameters move little from one
    step to the next, so the last few steps are averaged in. Gradients pass through the newest
    particles alone.
    """

    covariance: Float[Array, "*groups times features features"]
    weight: Float[Array, "*groups"]

    def join(self, fresh: Moments) -> Moments:
        pull = self.weight * jax.lax.stop_gradient(self.covariance - fresh.covariance)
        return replace(fresh, covariance=fresh.covariance + pull)

    def after(self, group: Array, joined: Moments) -> PooledCovariance:
        """Update the pools of all groups, after a step that simulated one of them."""
        covariance = jnp.asarray(self.covariance).at[group].set(joined.covariance)
        weight = TUNING.covariance_retention * jnp.asarray(self.weight).at[group].set(1)
        return PooledCovariance(covariance, weight)


def count_particles(n_genes: int, n_groups: int, with_growth: bool, cells_per_time: float) -> int:
    """Enough particles for a well conditioned pooled covariance, and to keep up with the data.

    Groups take turns, so the more there are, the less is left of a group's last step.
    """
    kept = TUNING.covariance_retention**n_groups
    needed = TUNING.particles_per_gene * n_genes * (1 - kept) / (1 + kept)
    # Growth leaves the population to the descendants of a part of the particles.
    fewest = TUNING.fewest_particles * (2 if with_growth else 1)
    # Doublings keep the number of compiled programs small.
    for_cells = 2 ** int(np.log2(np.clip(cells_per_time / TUNING.cells_per_particle, 1, 512)))
    return max(fewest, for_cells, _PARTICLE_MULTIPLE * int(np.ceil(needed / _PARTICLE_MULTIPLE)))
