"""Cells of the calibrated ensemble, followed through every time and sequenced like real ones."""

from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from burstflow.arrays import Array
from burstflow.inference.calibration.grid import Grid, growth_weights, make_grid
from burstflow.inference.snapshots import Snapshots, depth_quantiles
from burstflow.model.conditions import Condition
from burstflow.model.ensemble import Ensemble, Member, count_members, normal_scores
from burstflow.model.parameters import select
from burstflow.model.regulation import activity
from burstflow.model.stepped import noise_pool, run_steps
from burstflow.parallel import thread_map


@dataclass(frozen=True)
class Lineages:
    """Cell i of each time is the same cell."""

    snapshots: Snapshots
    protein: Float[np.ndarray, "times genes cells"]
    activity: Float[np.ndarray, "times genes cells"]
    weight: Float[np.ndarray, "times cells"]
    """The cells that each stands for, after growth."""


def simulate_like(
    real: Snapshots, ensemble: Ensemble, n_steps: int, rng: np.random.Generator
) -> Lineages:
    """Follow every starting cell of every member, with the stepped simulator."""
    _, n_genes, n_cells = ensemble.start.mrna.shape
    grid = make_grid(real.times, real.protocol, n_steps)
    conditions = real.protocol.until(real.times)
    noise = jax.device_put(noise_pool(n_genes, n_cells, rng))
    stated = depth_quantiles(real, real.times, n_cells)

    def follow(task: tuple[int, np.random.Generator]) -> tuple[np.ndarray, ...]:
        member, own = select(ensemble, task[0]), task[1]
        mrna, protein, rate, weight = jax.device_get(
            _follow(member, grid, conditions, noise, int(own.integers(2**31)))
        )
        hidden, depth = member.hidden_depth, own.permuted(stated, axis=1)
        factor = own.permuted(
            np.exp(hidden.log_mean[real.time_index, None])
            * hidden.factor(normal_scores(n_cells), np),
            axis=1,
        )
        expected = (
            mrna.clip(0)
            * member.parameters.kinetics.peak_count[:, None]
            * (depth * factor)[:, None]
        )
        return own.poisson(expected).astype(np.float32), depth, protein, rate, weight

    by_member = thread_map(follow, enumerate(rng.spawn(count_members(ensemble))))
    counts, depth, protein, rate, weight = (
        np.concatenate(part, axis=-1) for part in zip(*by_member, strict=True)
    )
    sizes = np.full(len(real.times), counts.shape[-1])
    return Lineages(
        replace(real, counts=np.hstack(list(counts)), depth=depth.ravel(), sizes=sizes),
        protein,
        rate,
        weight,
    )


@jax.jit
def _follow(
    member: Member, grid: Grid, conditions: Condition, noise: Array, seed: int
) -> tuple[Array, ...]:
    parameters, start = member.parameters, member.start
    first = activity(parameters, start.protein, select(conditions, 0))
    path = run_steps(parameters, start, first, grid.steps, noise, jax.random.key(seed))
    cells = jax.tree.map(
        lambda first, steps: jnp.concatenate([first[None], steps[grid.snapshot_step]]), start, path
    )
    weight = jnp.ones_like(cells.mrna[:, 0])
    if parameters.growth is not None:
        weight = weight.at[1:].set(growth_weights(parameters.growth, path, grid))
    return (
        cells.mrna,
        cells.protein,
        jax.vmap(activity, (None, 0, 0))(parameters, cells.protein, conditions),
        weight,
    )
