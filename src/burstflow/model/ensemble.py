"""The members of an ensemble: their parameters, starting cells and sequencing depth."""

from dataclasses import replace
from types import ModuleType

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float
from scipy.special import ndtri

from burstflow.arrays import Array
from burstflow.model.parameters import CellState, Network, Parameters

# Normal scores are clipped here, because more extreme cells are too rare to have been fitted.
_LARGEST_SCORE = 3.0


class HiddenDepth(eqx.Module):
    """The part of sequencing depth that the data do not state: a random factor for each cell."""

    log_mean: Float[Array, " times"]
    """The log of the factor's mean at each measured time."""
    spread: Float[Array, ""]
    """The standard deviation of the factor's log, apart from its upper tail."""
    tail: Float[Array, ""]
    """The relative increase of `spread` beyond one standard deviation. It is 0 for a log-normal."""

    def factor(self, score: Float[Array, "*cells"], xp: ModuleType = jnp) -> Float[Array, "*cells"]:
        """Return the factor, scaled to mean 1, of cells with the standard normal scores `z`.

        Before scaling it is `exp(spread * (z + tail * max(z - 1, 0)))`. Pass NumPy as `xp` where
        the number of cells varies, because JAX would compile again for each.
        """

        def unscaled(score: Array) -> Array:
            score = score.clip(-_LARGEST_SCORE, _LARGEST_SCORE)
            return xp.exp(self.spread * (score + self.tail * xp.maximum(score - 1, 0)))

        return unscaled(score) / unscaled(normal_scores(1024)).mean()


class Member(eqx.Module):
    """One model of an ensemble, with all that is needed to simulate and sequence its cells."""

    parameters: Parameters
    start: CellState
    """The cells from which each simulated cell draws its first state."""
    hidden_depth: HiddenDepth
    library_factor: Float[Array, "times genes"]
    loadings: Float[Array, "factors genes"]


Ensemble = Member
"""An ensemble is its members, stacked along a leading axis."""


class SampleEffects(eqx.Module):
    """The properties that are specific to one sample of cells."""

    start: CellState
    hidden_depth: HiddenDepth
    batch_factor: Float[Array, "*members genes"]
    """The batch effect: a factor on each gene's counts."""
    library_factor: Float[Array, "*members times genes"]
    """A further factor on each gene's counts, for the library of each measured time."""
    loadings: Float[Array, "*members factors genes"]
    """The effect of each of a cell's hidden factors on the log of each gene's count."""
    weight_change: Float[Array, "*members layers sources genes"] | None = None
    """The sample's difference from the shared weights, if conditions have their own networks."""

    def under(self, parameters: Parameters) -> Member:
        """Combine these effects with the shared parameters. The batch effect scales burst sizes."""
        burst_size = parameters.kinetics.burst_size * self.batch_factor
        scaled = eqx.tree_at(lambda p: p.kinetics.burst_size, parameters, burst_size)
        if self.weight_change is not None:
            edges, n_genes = scaled.network.edges + self.weight_change, burst_size.shape[-1]
            parts = edges[..., -n_genes:, :], edges[..., :-n_genes, :]
            scaled = replace(scaled, network=Network(*parts, scaled.network.basal))
        return Member(scaled, self.start, self.hidden_depth, self.library_factor, self.loadings)


def normal_scores(n_values: int) -> Float[np.ndarray, " values"]:
    """Return evenly spaced quantiles of the standard normal distribution."""
    return np.asarray(ndtri((np.arange(n_values) + 0.5) / n_values), np.float32)


def hidden_factors(
    loadings: Float[Array, "factors genes"], scores: Float[np.ndarray, "factors cells"]
) -> Float[np.ndarray, "genes cells"]:
    """Give each cell's log-normal factor on each gene, whose mean over normal scores is 1."""
    return np.asarray(np.exp(loadings.T @ scores - (loadings**2).sum(axis=0)[:, None] / 2))


def neutral_effects(start: CellState, n_times: int) -> SampleEffects:
    """Make the effects of a sample that has no hidden depth and no batch effect."""
    depth = HiddenDepth(np.zeros(n_times, np.float32), *np.zeros(2, np.float32))
    ones = np.ones((n_times, len(start.mrna)), np.float32)
    return SampleEffects(start, depth, ones[0], ones, ones[:0])


def count_members(ensemble: Ensemble) -> int:
    return len(ensemble.hidden_depth.spread)


def mean_member[Record](ensemble: Record) -> Record:
    """Average the members. The weights of the result are those of the edge table."""
    return jax.tree.map(lambda array: array.mean(axis=0), ensemble)
