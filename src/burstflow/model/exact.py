"""The exact stochastic simulator, by thinning.

Candidate bursts come at every gene's peak rate, and each is kept with probability equal to the
gene's activity at that moment. The candidates do not depend on the cells' state, so two runs with
one key share them: a perturbed run differs from its control only through the perturbation.
"""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Float, Int, PRNGKeyArray

from burstflow.arrays import Array
from burstflow.model.conditions import Condition
from burstflow.model.flow import decay
from burstflow.model.parameters import Cells, Parameters
from burstflow.model.regulation import chosen_activity

_CANDIDATES_PER_DRAW = 16


class _Candidates(eqx.Module):
    wait: Float[Array, "*draws cells"]
    gene: Int[Array, "*draws cells"]
    threshold: Float[Array, "*draws cells"]
    size: Float[Array, "*draws cells"]


@jax.jit
def advance(
    parameters: Parameters,
    cells: Cells,
    condition: Condition,
    duration: Float[Array, ""],
    key: PRNGKeyArray,
) -> tuple[Cells, PRNGKeyArray]:
    """Run the cells for `duration` under one condition. Also returns a fresh key."""
    n_genes, n_cells = cells.mrna.shape
    State = tuple[Cells, Array]

    def try_burst(state: State, candidate: _Candidates) -> tuple[State, None]:
        cells, remaining = state
        cells = decay(cells, parameters.kinetics, jnp.minimum(candidate.wait, remaining))
        protein = condition.protein(cells.protein)
        rate = chosen_activity(parameters, protein, condition, candidate.gene)
        fires = (candidate.wait < remaining) & (candidate.threshold < rate)
        burst = jnp.where(jnp.arange(n_genes)[:, None] == candidate.gene, fires * candidate.size, 0)
        return (
            Cells(cells.mrna + burst, protein),
            jnp.maximum(remaining - candidate.wait, 0),
        ), None

    def try_bursts(carry: tuple[State, PRNGKeyArray]) -> tuple[State, PRNGKeyArray]:
        state, key = carry
        key, draw_key = jax.random.split(key)
        return jax.lax.scan(try_burst, state, _draw(parameters, n_cells, draw_key))[0], key

    held = Cells(cells.mrna, condition.protein(cells.protein))
    start: State = held, jnp.full(n_cells, duration)
    (cells, _), key = jax.lax.while_loop(
        lambda carry: carry[0][1].max() > 0, try_bursts, (start, key)
    )
    return cells, key


def _draw(parameters: Parameters, n_cells: int, key: PRNGKeyArray) -> _Candidates:
    kinetics = parameters.kinetics
    wait, choice, threshold, size = jax.random.uniform(key, (4, _CANDIDATES_PER_DRAW, n_cells))
    cumulative = jnp.cumsum(kinetics.peak_rate)
    gene = jnp.searchsorted(cumulative[:-1], choice * cumulative[-1], method="scan_unrolled")
    return _Candidates(
        wait=-jnp.log1p(-wait) / cumulative[-1],
        gene=gene,
        threshold=threshold,
        size=-jnp.log1p(-size) / kinetics.peak_shape[gene],
    )
