"""Genes that hardly change with time, but rise and fall with a chosen gene from cell to cell."""

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import linalg, sparse, stats

_MOST_CELLS = 5000
# A rarer gene's correlations are too far from normal to be tested.
_FEWEST_DETECTIONS = 100
# Low, because correlations between counts have heavier tails than the normal law assumed here.
_FALSE_ALARMS = 0.001
_SMALLEST_CORRELATION = 0.1


def find_partners(
    counts: sparse.csr_array,
    depth: Float[np.ndarray, " cells"],
    snapshot: Int[np.ndarray, " cells"],
    chosen: Bool[np.ndarray, " genes"],
    eligible: Bool[np.ndarray, " genes"],
    enough: int,
) -> tuple[Float[np.ndarray, " genes"], Int[np.ndarray, " genes"]]:
    """Partners of the chosen genes, then theirs, and so on: each one's correlation, and with whom.

    The correlation is 0 for every other gene.
    """
    closeness, partner = np.zeros(len(chosen)), np.zeros(len(chosen), int)
    newest, taken = chosen, chosen.copy()
    while newest.any() and taken.sum() < enough:
        found, nearest = _partnerships(counts, depth, snapshot, np.flatnonzero(newest))
        newest = (found > 0) & eligible & ~taken
        closeness[newest], partner[newest] = found[newest], nearest[newest]
        taken |= newest
    return closeness, partner


def _partnerships(
    counts: sparse.csr_array,
    depth: Float[np.ndarray, " cells"],
    snapshot: Int[np.ndarray, " cells"],
    chosen: Int[np.ndarray, " chosen"],
) -> tuple[Float[np.ndarray, " genes"], Int[np.ndarray, " genes"]]:
    """Each gene's strongest correlation with a chosen one, or 0 if it is not clear; and with which.

    What the snapshot and the depth explain is taken out first.
    """
    # Evenly spaced in an order that does not depend on the file's.
    cells = np.lexsort((np.float32(depth), snapshot))[:: -(-len(depth) // _MOST_CELLS)]
    logs = sparse.csr_array(counts[cells] / depth[cells, None]).log1p()
    trends = np.vander(np.log(depth[cells]), 3)[:, :2]
    known = linalg.orth(np.column_stack([snapshot[cells, None] == np.unique(snapshot), trends]))
    probes = logs[:, chosen].toarray()
    probes -= known @ (known.T @ probes)
    probes /= np.maximum(np.linalg.norm(probes, axis=0), 1e-9)
    scatter = (logs**2).sum(axis=0) - ((logs.T @ known) ** 2).sum(axis=1)
    correlation = np.abs(logs.T @ probes) / np.sqrt(np.maximum(scatter, 1e-3))[:, None]

    tested = (logs > 0).sum(axis=0) >= _FEWEST_DETECTIONS
    by_chance = stats.norm.isf(_FALSE_ALARMS / (2 * len(chosen) * max(tested.sum(), 1)))
    least = max(by_chance / np.sqrt(max(len(cells) - known.shape[1], 1)), _SMALLEST_CORRELATION)
    strongest = correlation.max(axis=1)
    return np.where(tested & (strongest > least), strongest, 0), chosen[correlation.argmax(axis=1)]
