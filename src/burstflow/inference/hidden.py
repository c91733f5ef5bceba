"""What a model infers about each real cell."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from burstflow.inference.blocks import Links
from burstflow.inference.snapshots import Experiment

# A cell of the first time may start several groups. Its descendants are those of its own group, or
# failing that of untreated ones; its faint links to the others still tell their ancestors.
_BORROWED_LINK, _TREATED_LINK = 1e-6, 1e-3


@dataclass(frozen=True)
class CellStates:
    protein: Float[np.ndarray, "genes cells"]
    activity: Float[np.ndarray, "genes cells"]
    mode: Int[np.ndarray, "genes cells"]
    depth: Float[np.ndarray, " cells"]
    """The stated depth, times any hidden factor."""


@dataclass(frozen=True)
class HiddenState(CellStates):
    coupling: sparse.csr_array
    """Cells by cells. A row is the chance of each descendant at the group's next time."""
    transport_converged: float
    """The share of the transport problems that met their tolerance."""


def join_groups(
    experiment: Experiment, traced: Iterable[tuple[CellStates, list[Links]]]
) -> HiddenState:
    """From the states and links of each group in turn."""
    n_cells = 1 + max(group.cells.max() for group in experiment.groups)
    protein, activity = np.empty((2, experiment.n_genes, n_cells), np.float32)
    mode, depth = np.empty(protein.shape, np.int8), np.empty(n_cells, np.float32)
    entries, converged = [], []
    for group, (states, links) in zip(experiment.groups, traced, strict=True):
        own = slice(group.borrowed * group.sizes[0], None)
        for whole, part in zip(
            (protein, activity, mode, depth), vars(states).values(), strict=True
        ):
            whole[..., group.cells[own]] = part[..., own]
        claim = _BORROWED_LINK**group.borrowed * _TREATED_LINK**group.treated
        for link in links:
            entries.append(
                (claim * link.chance, group.cells[link.source], group.cells[link.target])
            )
            converged.append(link.converged)
    chance, source, target = map(np.concatenate, zip(*entries, strict=True))
    chance /= np.bincount(source, chance)[source]
    coupling = sparse.csr_array((chance, (source, target)), shape=(n_cells, n_cells))
    return HiddenState(protein, activity, mode, depth, coupling, float(np.mean(converged)))
