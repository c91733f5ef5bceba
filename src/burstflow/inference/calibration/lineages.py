"""Simulating lineages of the calibrated ensemble, and sequencing them like the real cells."""

from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from burstflow.arrays import Array
from burstflow.data.cells import CellTable
from burstflow.data.groups import CellGroup
from burstflow.inference.calibration.grid import Grid, ancestors, make_grid
from burstflow.model.conditions import Condition
from burstflow.model.ensemble import Ensemble, Member, count_members, hidden_factors, normal_scores
from burstflow.model.parameters import select
from burstflow.model.regulation import activity
from burstflow.model.stepped import Noise, Particles, draw_places, noise_pool, run_steps
from burstflow.parallel import thread_map


@dataclass(frozen=True)
class Lineages:
    """Simulated cells as a group, with their true hidden states and their ancestors."""

    group: CellGroup
    protein: Float[np.ndarray, "times genes cells"]
    activity: Float[np.ndarray, "times genes cells"]
    ancestor: Int[np.ndarray, "gaps cells"]
    """The index of each cell's ancestor at the previous time."""


def simulate_like(
    real: CellGroup, ensemble: Ensemble, n_steps: int, rng: np.random.Generator
) -> Lineages:
    """Simulate every starting cell of every member at the real group's times and depths."""
    _, n_genes, n_cells = ensemble.start.mrna.shape
    grid = make_grid(real.times, real.protocol, n_steps)
    conditions = real.protocol.until(real.times)
    pool = jax.device_put(noise_pool(n_genes, n_cells, rng))
    stated = real.depth_quantiles(real.times, n_cells)

    def follow(task: tuple[int, np.random.Generator]) -> tuple[np.ndarray, ...]:
        member, member_rng = select(ensemble, task[0]), task[1]
        noise = Noise(pool, draw_places(len(grid.steps.durations), member_rng))
        mrna, protein, rate, ancestor = jax.device_get(_follow(member, grid, conditions, noise))
        hidden, depth = member.hidden_depth, member_rng.permuted(stated, axis=1)
        factor = member_rng.permuted(
            np.exp(hidden.log_mean[real.time_index, None])
            * hidden.factor(normal_scores(n_cells), np),
            axis=1,
        )
        unit = member.parameters.kinetics.peak_count * member.library_factor[real.time_index]
        expected = mrna.clip(0) * unit[..., None] * (depth * factor)[:, None]
        scores = member_rng.standard_normal((len(member.loadings), n_cells))
        expected *= hidden_factors(member.loadings, scores)
        if ancestor is None:
            ancestor = np.tile(np.arange(n_cells), (len(grid.snapshot_step), 1))
        ancestor = task[0] * n_cells + ancestor
        return member_rng.poisson(expected).astype(np.float32), depth, protein, rate, ancestor

    by_member = thread_map(follow, enumerate(rng.spawn(count_members(ensemble))))
    counts, depth, protein, rate, ancestor = (
        np.concatenate(part, axis=-1) for part in zip(*by_member, strict=True)
    )
    sizes = np.full(len(real.times), counts.shape[-1])
    return Lineages(
        replace(
            real,
            counts=np.hstack(list(counts)),
            cells=CellTable({"depth": depth.ravel()}),
            sizes=sizes,
        ),
        protein,
        rate,
        ancestor,
    )


@jax.jit
def _follow(
    member: Member, grid: Grid, conditions: Condition, noise: Noise
) -> tuple[Array, Array, Array, Array | None]:
    parameters, start = member.parameters, member.start
    first = activity(parameters, start.protein, select(conditions, 0))
    path, parent = run_steps(
        parameters, Particles(start.mrna, start.protein, first), grid.steps, noise
    )
    mrna = jnp.concatenate([start.mrna[None], path.mrna[grid.snapshot_step]])
    protein = jnp.concatenate([start.protein[None], path.protein[grid.snapshot_step]])
    rate = jax.vmap(activity, (None, 0, 0))(parameters, protein, conditions)
    return mrna, protein, rate, ancestors(parent, grid.snapshot_step)
