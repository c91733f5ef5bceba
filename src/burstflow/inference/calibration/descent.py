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
from burstflow.inference.calibration.pooling import Pool
from burstflow.inference.calibration.priors import edge_costs
from burstflow.inference.calibration.unknowns import Unknowns
from burstflow.inference.regression import soft_threshold
from burstflow.model.parameters import select

# The large epsilon keeps an unknown that the data barely touch from wandering at full speed.
_MOMENTUM, _MEMORY, _EPSILON = 0.8, 0.98, 1.0
_WARM_UP_STEPS = 20
_AVERAGED_SHARE = 0.4
_GENES_AT_FULL_STEP = 14
# Multiples of this, less their whole part, are as evenly spread as numbers can be.
_GOLDEN_RATIO = 0.618034
_STEP_SIZES: dict[str, Any] = {
    "edges": 0.3,
    "mean_logit": 0.12,
    "sample_logit": 0.08,
    "floor_logit": 0.09,
    "middle_logit": 0.03,
    "log_peak_shape": 0.02,
    "log_peak_count": 0.02,
    "log_mrna_decay": 0.02,
    "log_protein_decay": 0.02,
    "log_speed": 0.02,
    "log_first_protein": 0.09,
    "log_gain": 0.02,
    "log_depth": 0.015,
    "depth_spread": 0.015,
    "depth_tail": 0.05,
}


class Descent(eqx.Module):
    unknowns: Unknowns
    score: Float[Array, ""]
    """The negative log-likelihood of the judging cells."""


class _Averages(eqx.Module):
    unknowns: Unknowns
    moments: Moments
    """Stacked by group."""
    visits: Float[Array, " groups"]

    def including(
        self, unknowns: Unknowns, moments: Moments, group: Array, counts: Array
    ) -> "_Averages":
        """A step that does not count yet replaces what was there."""
        visits = jnp.asarray(self.visits).at[group].add(counts)
        share, group_share = 1 / jnp.maximum(visits.sum(), 1), 1 / jnp.maximum(visits[group], 1)
        return _Averages(
            jax.tree.map(lambda mean, now: mean + share * (now - mean), self.unknowns, unknowns),
            jax.tree.map(
                lambda mean, now: mean.at[group].add(group_share * (now - mean[group])),
                self.moments,
                moments,
            ),
            visits,
        )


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
    """Each step simulates one group. Groups take turns, in proportion to their weight."""
    # A logit sums the steps of all its weights, so in a large network each must be smaller.
    damping = min(1, (_GENES_AT_FULL_STEP / start.edges.shape[-1]) ** 0.5)
    sizes = Unknowns(**_STEP_SIZES | {"edges": damping * _STEP_SIZES["edges"]})
    adam = optax.scale_by_adam(_MOMENTUM, _MEMORY, _EPSILON)
    chances = training.n_cells[:, 1:].sum(axis=1) / training.n_cells[:, 1:].sum()
    State = tuple[Unknowns, optax.ScaleByAdamState, Pool, _Averages]

    def step(index: Array, state: State) -> State:
        unknowns, memory, pools, averages = state
        key = jax.random.fold_in(jax.random.key(seed), index)
        turn = ((index + 0.5) * _GOLDEN_RATIO) % 1
        group = (jnp.cumsum(chances)[:-1] <= turn).sum()
        drawn = select((problem.arms, training, chances, pools), group)
        slope, moments = jax.grad(loss, has_aux=True)(unknowns, problem, *drawn, key)
        pools = pools.after(group, moments)
        direction, memory = adam.update(slope, memory)
        pace = jnp.minimum((index + 1) / _WARM_UP_STEPS, 1)
        moved = jax.tree.map(
            lambda now, size, way: now - pace * size * way, unknowns, sizes, direction
        )

        roughness = jnp.sqrt(memory.nu.edges / (1 - _MEMORY ** (index + 1))) + _EPSILON
        costs = edge_costs(unknowns.edges, moved.edges) * problem.anchor.edges.factors(
            unknowns.edges, moved.edges
        )
        edges = soft_threshold(moved.edges, pace * sizes.edges / roughness * penalty * costs)
        moved = eqx.tree_at(lambda u: u.edges, moved, edges)
        counts = index >= (1 - _AVERAGED_SHARE) * n_steps
        return moved, memory, pools, averages.including(moved, moments, group, counts)

    empty = _Averages(start, training.later, jnp.zeros_like(chances))
    no_pools = Pool(training.later.covariance, jnp.zeros_like(chances))
    *_, averages = jax.lax.fori_loop(0, n_steps, step, (start, adam.init(start), no_pools, empty))
    misfits = misfit(*jax.tree.map(_end_to_end, (averages.moments, judging.later)))
    weights = judging.n_cells[:, 1:] * (averages.visits[:, None] > 0)
    return Descent(averages.unknowns, weights.ravel() @ misfits)


def _end_to_end(by_group: Array) -> Array:
    return by_group.reshape(-1, *by_group.shape[2:])
