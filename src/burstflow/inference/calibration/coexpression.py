"""Patterns of co-expression, on which the prior of the weights between genes is centred.

Regulators that move together are hard to tell apart. A sparse network picks one of them, and
predicts that the others do nothing. The mean over all the networks that fit would instead share
each target among them, with the signs of their co-expression. So a weight is the sum of a sparse
edge, which may be large, and of a dense term, which is always weak:

    dense = limit * tanh(sum over patterns of factor * pattern / limit)

A pattern holds the ridge regressions of each target on the regulators, which are that mean under a
Gaussian prior. The factors are fitted, and are not negative.
"""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jaxtyping import Bool, Float, Int

from burstflow.arrays import Array
from burstflow.data.groups import GroupedCells
from burstflow.inference.tuning import TUNING

N_PATTERNS = 3
_SMALLEST_HEADROOM = 0.1


@dataclass(frozen=True)
class _Snapshots:
    """Moments of the counts' square roots at depth 1, with each gene scaled to unit variance."""

    mean: Float[np.ndarray, "snapshots genes"]
    pooled_covariance: Float[np.ndarray, "genes genes"]
    """The covariance of cells about their own snapshot's mean."""
    n_cells: Int[np.ndarray, " snapshots"]
    time_index: Int[np.ndarray, " snapshots"]
    is_treated: Bool[np.ndarray, "snapshots genes"]
    relative_deviation: Float[np.ndarray, " genes"]
    """Each gene's standard deviation before that scaling, over its root mean square."""

    def comovement(self, reference: Bool[np.ndarray, "*snapshots others"]) -> np.ndarray:
        """Average `e e'` over the snapshots, where `e` is the change in mean from the reference.

        A gene's reference leaves out the snapshots in which it is treated.
        """
        weights, untreated = reference * self.n_cells, ~self.is_treated
        n_reference = weights @ untreated
        baseline = weights @ (untreated * self.mean) / np.maximum(n_reference, 1)
        change = (n_reference > 0) * (self.mean - baseline)
        counted = np.minimum(self.n_cells, TUNING.trusted_cells)[:, None]
        # A treated gene's change is a cause of the others' changes, and never their effect.
        return np.asarray((counted * change).T @ (change * untreated) / counted.sum())


def coexpression_patterns(
    grouped: GroupedCells,
    regulators: Bool[np.ndarray, " genes"],
    activity: Float[Array, " genes"],
) -> Float[np.ndarray, "patterns regulators targets"]:
    """Return how genes vary together: over time, between groups of one time, and between cells.

    The three are kept apart, because each has its own confounders and earns its own factor.
    """
    snapshots = _summarise(grouped)
    time = snapshots.time_index
    between = [snapshots.comovement(time == 0), snapshots.comovement(time[:, None] == time)]
    within = snapshots.pooled_covariance
    patterns = [_regressions(within + (one + one.T) / 2, one, regulators) for one in between]
    patterns.append(_regressions(within, within, regulators))
    # A change in a gene's logit moves its mean by the share `1 - activity` of that change.
    to_logit = snapshots.relative_deviation / np.maximum(1 - activity, _SMALLEST_HEADROOM)
    return np.stack([_rescaled(one * to_logit, regulators.sum()) for one in patterns])


def dense_weights(
    factors: Float[Array, " patterns"], patterns: Float[Array, "patterns regulators targets"]
) -> Float[Array, "regulators targets"]:
    """Combine the patterns. Without the limit, they would make strong edges of indirect links."""
    limit = TUNING.coexpression_limit
    return limit * jnp.tanh(jnp.tensordot(factors, patterns, 1) / limit)


def sign_costs(
    direction: Float[Array, "layers sources targets"], dense: Float[Array, "regulators targets"]
) -> Float[Array, "layers sources targets"]:
    """Give a factor on each sparse edge's L1 weight, by whether its sign is that of co-expression.

    An edge against co-expression often only cancels the overshoot of others. It fits the cells, but
    it predicts the opposite of what a knock-out of its source does.
    """
    typical = jnp.sqrt((dense**2).sum() / jnp.maximum(jnp.count_nonzero(dense), 1))
    expected = jnp.pad(
        jnp.tanh(dense / (typical + 1e-9)), [(direction.shape[1] - len(dense), 0), (0, 0)]
    )
    agreement = jnp.sign(direction) * expected
    slope = jnp.where(agreement > 0, TUNING.agreement_discount, TUNING.disagreement_cost)
    return jnp.exp(-slope * agreement)


def _summarise(grouped: GroupedCells) -> _Snapshots:
    rows, scatter = [], np.zeros((grouped.n_genes, grouped.n_genes))
    for group in grouped.groups:
        is_treated = group.protocol.until(np.inf).protein.scale != 1
        for index in range(group.first_own_time, len(group.times)):
            span = group.spans[index]
            # The square root steadies Poisson noise, and treats low and high counts alike.
            roots = np.sqrt(group.counts[:, span] / group.cells.depth[span], dtype=float)
            centred = roots - roots.mean(axis=1, keepdims=True)
            scatter += centred @ centred.T
            rows.append((roots.mean(axis=1), roots.shape[1], group.time_index[index], is_treated))
    mean, n_cells, time_index, is_treated = map(np.array, zip(*rows, strict=True))
    share, covariance = n_cells / n_cells.sum(), scatter / n_cells.sum()
    deviation = np.sqrt(covariance.diagonal() + share @ (mean - share @ mean) ** 2) + 1e-6
    covariance /= np.outer(deviation, deviation)
    return _Snapshots(
        mean / deviation,
        covariance,
        n_cells,
        time_index,
        is_treated,
        deviation / np.hypot(deviation, share @ mean),
    )


def _regressions(
    gram: np.ndarray, covariance: np.ndarray, regulators: Bool[np.ndarray, " genes"]
) -> Float[np.ndarray, "regulators targets"]:
    """Give `(gram + ridge I)^-1 covariance` for each target, over the regulators but itself."""
    among = np.ix_(regulators, regulators)
    inverse = np.zeros_like(gram)
    inverse[among] = np.linalg.inv(
        gram[among] + TUNING.coexpression_ridge * np.eye(regulators.sum())
    )
    weights = inverse @ covariance
    # Setting one weight to 0 moves the others along that weight's column of the inverse.
    weights -= inverse * (weights.diagonal() / np.where(regulators, inverse.diagonal(), 1))
    np.fill_diagonal(weights, 0)
    return weights


def _rescaled(pattern: np.ndarray, n_regulators: int) -> np.ndarray:
    """Give the regulators' weights a root mean square of `coexpression_size / n_regulators`.

    A factor of 1 then moves a logit about as far in a network of any size. A pattern that holds
    only rounding errors stays near 0.
    """
    size = np.sqrt((pattern**2).sum(axis=0).mean() * n_regulators)
    return np.asarray(TUNING.coexpression_size * pattern / (size + 1e-6), np.float32)
