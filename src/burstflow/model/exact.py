"""The exact stochastic simulator, by thinning.

Candidate bursts come at a little over every gene's peak rate, and each is kept in proportion to
the gene's activity at that moment. The candidates do not depend on the cells' state, so two runs
with one key share them: a perturbed run differs from its control only through the perturbation.
"""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Float, Int, PRNGKeyArray

from burstflow.arrays import Array, uniforms
from burstflow.model.conditions import Condition
from burstflow.model.flow import SHORT_LIFETIMES, short_flow
from burstflow.model.parameters import CellState, Kinetics, Parameters
from burstflow.model.regulation import chosen_activity

_CANDIDATES_PER_DRAW = 16
_TICKETS_PER_GENE = 32
# The genes are padded to a multiple of this, since a part of a vector costs more than a whole one.
_VECTOR_WIDTH = 8


class _Candidates(eqx.Module):
    wait: Float[Array, "*draws cells"]
    gene: Int[Array, "*draws cells"]
    threshold: Float[Array, "*draws cells"]
    size: Float[Array, "*draws cells"]


class _Lottery(eqx.Module):
    """Each ticket comes up at the same rate, and a gene holds enough to cover its peak rate."""

    gene: Int[Array, " tickets"]
    surplus: Float[Array, " tickets"]
    """The rate of the gene's candidates, over its peak rate."""
    burst_size: Float[Array, " tickets"]
    total_rate: Float[Array, ""]


@jax.jit
def advance(
    parameters: Parameters,
    cells: CellState,
    condition: Condition,
    duration: Float[Array, ""],
    key: PRNGKeyArray,
) -> tuple[CellState, PRNGKeyArray]:
    """Simulate the cells for `duration` under one condition, and also return a new key."""
    n_genes, n_cells = cells.mrna.shape
    kinetics, width = parameters.kinetics, n_genes + -n_genes % _VECTOR_WIDTH
    activity_of, lottery = chosen_activity(parameters, condition, width), _lottery(kinetics)
    longest = SHORT_LIFETIMES / jnp.maximum(kinetics.mrna_decay, kinetics.protein_decay).max()

    def padded(values: Array) -> Array:
        return jnp.pad(values, [(0, width - n_genes), (0, 0)][: values.ndim]).T

    # A clamped protein gets a decay rate of 0, so that it stays constant.
    protein_decay = kinetics.protein_decay * condition.protein.scale
    flow = short_flow(padded(kinetics.mrna_decay), padded(protein_decay))
    # In this function cells come before genes, so that a cell's proteins are adjacent in memory.
    State = tuple[Array, Array, Array]

    def try_burst(state: State, candidate: _Candidates) -> tuple[State, None]:
        mrna, protein, remaining = state
        # A long wait is cut short and drawn again, which is exact since it is exponential.
        limit = jnp.minimum(longest, remaining)
        wait = jnp.minimum(candidate.wait, limit)
        mrna, protein = flow(mrna, protein, wait[:, None])
        rate = activity_of(protein, candidate.gene)
        accepted = (candidate.wait < limit) & (candidate.threshold < rate)
        size = jnp.where(accepted, candidate.size, 0)
        mrna += jnp.where(jnp.arange(width) == candidate.gene[:, None], size[:, None], 0)
        return (mrna, protein, remaining - wait), None

    def try_bursts(carry: tuple[State, PRNGKeyArray]) -> tuple[State, PRNGKeyArray]:
        state, key = carry
        key, draw_key = jax.random.split(key)
        return jax.lax.scan(try_burst, state, _draw(lottery, n_cells, draw_key))[0], key

    first_protein = condition.protein(cells.protein)
    start: State = padded(cells.mrna), padded(first_protein), jnp.full(n_cells, duration)
    (mrna, protein, _), key = jax.lax.while_loop(
        lambda carry: carry[0][2].max() > 0, try_bursts, (start, key)
    )
    return CellState(mrna.T[:n_genes], protein.T[:n_genes]), key


def _lottery(kinetics: Kinetics) -> _Lottery:
    """Share out the tickets. Looking one up is much faster than a search among the rates."""
    n_genes = len(kinetics.peak_rate)
    n_tickets = _TICKETS_PER_GENE * n_genes
    # Rounding up adds at most one ticket for each gene. The last gene takes any that are left.
    ticket_rate = kinetics.peak_rate.sum() / (n_tickets - n_genes - 1)
    ends = jnp.cumsum(jnp.ceil(kinetics.peak_rate / ticket_rate)).at[-1].set(n_tickets)
    gene = jnp.searchsorted(ends, jnp.arange(n_tickets), side="right")
    surplus = jnp.diff(ends, prepend=0) * ticket_rate / kinetics.peak_rate
    return _Lottery(gene, surplus[gene], 1 / kinetics.peak_shape[gene], n_tickets * ticket_rate)


def _draw(lottery: _Lottery, n_cells: int, key: PRNGKeyArray) -> _Candidates:
    wait, place, threshold, size = uniforms(key, (4, _CANDIDATES_PER_DRAW, n_cells))
    ticket = (place * len(lottery.gene)).astype(int)
    return _Candidates(
        wait=-jnp.log(1 - wait) / lottery.total_rate,
        gene=lottery.gene[ticket],
        threshold=threshold * lottery.surplus[ticket],
        size=-jnp.log(1 - size) * lottery.burst_size[ticket],
    )
