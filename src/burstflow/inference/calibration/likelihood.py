"""The likelihood of one group's cells. It both trains the model and judges the trials."""

import jax
import jax.numpy as jnp
from jaxtyping import Float

from burstflow.arrays import Array, full_precision
from burstflow.inference.calibration.moments import Moments
from burstflow.inference.calibration.observed import ObservedMoments
from burstflow.inference.tuning import TUNING


def negative_log_likelihood(model: Moments, observed: ObservedMoments) -> Float[Array, ""]:
    """Sum every term over the cells of the group's later snapshots.

    The variance floor and the broad term guard against a model that is wrong. A snapshot counts as
    many cells only where the model fits closely, so both guards then weaken.
    """
    n_cells = observed.n_cells[1:]
    guard = TUNING.trusted_cells / jnp.maximum(n_cells, TUNING.trusted_cells)
    floor = TUNING.variance_floor * guard[:, None, None] ** TUNING.floor_power
    per_cell = gaussian_misfit(model, observed.later, floor)
    per_cell += TUNING.broad_weight * guard * broad_misfit(model, observed.later)
    if observed.n_clones is None:
        return n_cells @ per_cell
    per_clone = lagged_misfit(model, observed.later, floor)
    return n_cells @ per_cell + TUNING.clone_weight * observed.n_clones @ per_clone


@full_precision
def lagged_misfit(model: Moments, data: Moments, variance_floor: Array) -> Float[Array, " gaps"]:
    """Give `trace(P E Q E') / 2`, for the error `E` in the covariance between relatives.

    `P` and `Q` are the data's precisions before and after the gap, so this is the Gaussian
    log-likelihood of one clone's share of the observed covariance.
    """
    floor = variance_floor * jnp.eye(model.mean.shape[1])
    one, other = jnp.asarray(data.lagged) - jnp.asarray(model.lagged)
    # A simulated control's snapshots may follow, and they have no clones.
    _, precision = jax.lax.map(_invert, (data.covariance + floor)[: len(one) + 1])
    return (precision[:-1] @ one @ precision[1:] * other).sum(axis=(1, 2)) / 2


@full_precision
def misfit_and_noise(
    model: Moments, training: ObservedMoments, held_out: ObservedMoments
) -> Float[Array, "2"]:
    """Measure how far the model is from the truth, and the two sets of cells from each other.

    Both are squared distances in the Gaussian term's Fisher metric, summed over the training cells.
    The first multiplies the model's errors on the two sets, so that their sampling noise cancels.
    """
    floor = TUNING.variance_floor * jnp.eye(model.mean.shape[1])
    _, precision = jax.lax.map(_invert, model.covariance + floor)

    def product(one: Moments, other: Moments) -> Array:
        of_means = jnp.einsum("ti,tij,tj->t", one.mean, precision, other.mean)
        left, right = precision @ one.covariance, precision @ other.covariance
        return training.n_cells[1:] @ (of_means + jnp.einsum("tij,tji->t", left, right) / 2)

    first, second, between = (
        jax.tree.map(jnp.subtract, *pair)
        for pair in (
            (training.later, model),
            (held_out.later, model),
            (training.later, held_out.later),
        )
    )
    return jnp.stack([product(first, second), product(between, between)])


def broad_misfit(model: Moments, data: Moments) -> Float[Array, " times"]:
    """Sum `log(1 + k z^2) / 4` over genes, with `z` the standardised error of a broad feature.

    The Gaussian term would trade a shift of all the means for a better covariance, and its feature
    cannot tell high counts apart. This term holds both in place. It grows slowly, so that one gene
    that the model cannot follow does not drag the others along.
    """
    variance = data.broad_variance + TUNING.broad_variance_floor
    squared_error = (data.broad_mean - model.broad_mean) ** 2 / variance
    return jnp.log1p(TUNING.broad_sharpness * squared_error).sum(axis=1) / 4


@full_precision
def gaussian_misfit(
    model: Moments, data: Moments, variance_floor: Array | float
) -> Float[Array, " times"]:
    """The mean negative log-likelihood of the data's features under the model's Gaussian.

    With `C` the model's covariance and `S` the data's scatter about the model's mean, that is
    `(log det C + trace(C^-1 S)) / 2`. Both get `variance_floor` on their diagonals: the rare bursts
    of quiet genes are far from Gaussian, and their chance coincidences would look like evidence.
    """
    floor = variance_floor * jnp.eye(model.mean.shape[1])
    offset = data.mean - model.mean
    scatter = data.covariance + floor + offset[:, :, None] * offset[:, None]
    covariance = jax.lax.stop_gradient(model.covariance + floor)
    # One matrix at a time: JAX's batched LAPACK calls can deadlock when threads share them.
    log_determinant, precision = jax.lax.map(_invert, covariance)
    # The covariance's gradient is known, and far cheaper than differentiating the inverse.
    slope = jax.lax.stop_gradient(precision - precision @ scatter @ precision)
    change = model.covariance + floor - covariance
    return (log_determinant + (precision * scatter + slope * change).sum(axis=(1, 2))) / 2


def _invert(covariance: Array) -> tuple[Array, Array]:
    root = jnp.linalg.cholesky(covariance)
    inverse_root = jax.scipy.linalg.solve_triangular(root, jnp.eye(len(root)), lower=True)
    return 2 * jnp.log(jnp.diagonal(root)).sum(), inverse_root.T @ inverse_root
