"""One calibration: proximal Adam on the noisy loss, averaged over its last steps."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Float

from burstflow.arrays import Array
from burstflow.inference.calibration.evidence import Evidence
from burstflow.inference.calibration.features import Moments, misfit
from burstflow.inference.calibration.objective import Problem, loss
from burstflow.inference.calibration.priors import edge_costs
from burstflow.inference.calibration.unknowns import Unknowns
from burstflow.inference.regression import soft_threshold

# The large epsilon keeps an unknown that the data barely touch from wandering at full speed.
_MOMENTUM, _MEMORY, _EPSILON = 0.8, 0.98, 1.0
_WARM_UP_STEPS = 20
_AVERAGED_SHARE = 0.4
_GENES_AT_FULL_STEP = 14
_STEP_SIZES: dict[str, Any] = {
    "edges": 0.3,
    "mean_logit": 0.12,
    "floor_logit": 0.09,
    "log_peak_shape": 0.02,
    "log_peak_count": 0.02,
    "log_mrna_decay": 0.02,
    "log_protein_decay": 0.02,
    "log_speed": 0.02,
    "log_first_protein": 0.09,
    "log_depth": 0.015,
    "depth_spread": 0.015,
    "depth_tail": 0.05,
}


class Descent(eqx.Module):
    unknowns: Unknowns
    score: Float[Array, ""]
    """The negative log-likelihood of the judging cells."""


@jax.jit
def descend(
    start: Unknowns,
    problem: Problem,
    training: Evidence,
    judging: Evidence,
    penalty: Float[Array, "sources targets"],
    n_steps: int,
    seed: int,
) -> Descent:
    # A logit sums the steps of all its weights, so in a large network each must be smaller.
    damping = min(1, (_GENES_AT_FULL_STEP / start.edges.shape[1]) ** 0.5)
    sizes = Unknowns(**_STEP_SIZES | {"edges": damping * _STEP_SIZES["edges"]})
    adam = optax.scale_by_adam(_MOMENTUM, _MEMORY, _EPSILON)
    State = tuple[Unknowns, optax.ScaleByAdamState, tuple[Unknowns, Moments]]

    def step(index: Array, state: State) -> State:
        unknowns, memory, means = state
        key = jax.random.fold_in(jax.random.key(seed), index)
        slope, moments = jax.grad(loss, has_aux=True)(unknowns, problem, training, key)
        direction, memory = adam.update(slope, memory)
        pace = jnp.minimum((index + 1) / _WARM_UP_STEPS, 1)
        moved = jax.tree.map(
            lambda now, size, way: now - pace * size * way,
            unknowns,
            sizes,
            direction,
        )

        roughness = jnp.sqrt(memory.nu.edges / (1 - _MEMORY ** (index + 1))) + _EPSILON
        costs = penalty * edge_costs(unknowns.edges, heading=moved.edges)
        edges = soft_threshold(moved.edges, pace * sizes.edges / roughness * costs)
        moved = eqx.tree_at(lambda u: u.edges, moved, edges)

        share = 1 / jnp.maximum(index + 1 - (1 - _AVERAGED_SHARE) * n_steps, 1)
        means = jax.tree.map(lambda mean, now: mean + share * (now - mean), means, (moved, moments))
        return moved, memory, means

    initial = start, adam.init(start), (start, training.later)
    unknowns, moments = jax.lax.fori_loop(0, n_steps, step, initial)[2]
    return Descent(unknowns, judging.n_cells[1:] @ misfit(moments, judging.later))
