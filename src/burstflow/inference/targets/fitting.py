"""Fitting thousands of genes as targets, a block at a time."""

import jax
import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from burstflow.inference.targets.likelihood import Observed
from burstflow.inference.targets.screen import may_respond
from burstflow.inference.targets.search import explain_genes
from burstflow.model.parameters import select
from burstflow.model.targets import Targets
from burstflow.parallel import thread_map
from burstflow.progress import Progress, silent

# More cells than these would add only faint genes, at a cost in proportion.
_MOST_CELLS = 3072
_CELL_PADDING = 256
_GENES_PER_BLOCK = 32


def fit_targets(
    counts: sparse.csr_array,
    inputs: Float[np.ndarray, "sources cells"],
    depth: Float[np.ndarray, " cells"],
    sample_index: Int[np.ndarray, " cells"],
    time_index: Int[np.ndarray, " cells"],
    n_samples: int,
    rng: np.random.Generator,
    progress: Progress = silent,
) -> tuple[Int[np.ndarray, " explained"], Targets | None]:
    """The columns of `counts`, cells by genes, that the inputs explain, and their fits."""
    used = _spread_over(time_index * n_samples + sample_index, rng)
    counts = counts[used]
    candidates = np.flatnonzero(
        may_respond(counts, inputs[:, used], depth[used], sample_index[used])
    )
    if not len(candidates):
        return candidates, None
    by_gene = sparse.csr_array(counts[:, candidates].T)

    def padded(values: np.ndarray) -> np.ndarray:
        widths = [(0, 0)] * (values.ndim - 1) + [(0, -len(used) % _CELL_PADDING)]
        return np.pad(values.astype(np.float32), widths)

    cells = Observed(
        inputs=padded(inputs[:, used]),
        depth=padded(depth[used]),
        samples=padded(sample_index[used] == np.arange(n_samples)[:, None]),
        snapshots=padded(time_index[used] == np.unique(time_index)[:, None]),
    )

    def fit_block(start: int) -> tuple[Targets, np.ndarray]:
        rows = np.arange(start, start + _GENES_PER_BLOCK) % len(candidates)
        return jax.device_get(explain_genes(padded(by_gene[rows].toarray()), cells))

    starts, blocks = range(0, len(candidates), _GENES_PER_BLOCK), []
    for block in thread_map(fit_block, starts):
        blocks.append(block)
        progress("Fitting the other genes as targets", len(blocks), len(starts))
    fits, explained = jax.tree.map(lambda *parts: np.concatenate(parts)[: len(candidates)], *blocks)
    return candidates[explained], select(fits, explained) if explained.any() else None


def _spread_over(group: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Up to `_MOST_CELLS` cells, as evenly shared among the groups as their sizes allow."""
    shuffled = np.lexsort((rng.random(len(group)), group))
    place = np.arange(len(group)) - np.searchsorted(group[shuffled], group[shuffled])
    return np.sort(shuffled[np.argsort(place, kind="stable")[:_MOST_CELLS]])
