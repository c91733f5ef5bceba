"""Keeping a coupling to the clones that lineage barcodes mark.

A sequenced cell has no descendants, but its sisters do. So a cell's links go to the next time's
cells of its clone, as far as its barcode is to be believed. Cells without a barcode, and those
whose clone is not seen again, keep the links that transport gave them.
"""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from burstflow.data.groups import CellGroup
from burstflow.inference.transport.blocks import Links, joined_links
from burstflow.inference.tuning import TUNING

_MOST_RELATIVES = 16
_ANCESTORS_DRAWN = 4
# The scales of likeness that are tried, as multiples of the relatives' mean squared distance.
_SCALES = 2 ** np.arange(-2, 6, 0.5)


@dataclass(frozen=True)
class _Relatives:
    """The cells of one time that stand for clones."""

    cell: Int[np.ndarray, " relatives"]
    clone: Int[np.ndarray, " relatives"]


def keep_to_clones(
    group: CellGroup,
    protein: Float[np.ndarray, "genes cells"],
    links: list[Links],
    rng: np.random.Generator,
) -> list[Links]:
    """Redirect the links of the barcoded cells, from the last gap to the first."""
    if (clone := group.cells.clone) is None or not links:
        return links
    coupling, cells = joined_links(links, len(clone)), np.arange(len(clone))
    trust, added = np.zeros(len(clone)), []
    carried = _Relatives(cells[:0], clone[:0])
    for before, after in zip(group.spans[-2::-1], group.spans[:0:-1], strict=True):
        own = cells[after][clone[after] >= 0]
        later = _Relatives(np.append(own, carried.cell), np.append(clone[own], carried.clone))
        if len(sources := cells[before][np.isin(clone[before], later.clone)]):
            expected = np.asarray(coupling[sources] @ protein.T)
            relatives, weight = _relatives_of(clone[sources], later, rng)
            strangers = rng.choice(cells[after], relatives.shape)
            weight, trust[sources] = _weigh(expected, protein, relatives, weight, strangers)
            row, column = np.nonzero(weight)
            added.append(Links(weight[row, column], sources[row], relatives[row, column], True))
        # A clone that this time lacks is carried by the likely ancestors of its later cells.
        repeats = np.where(np.arange(len(later.cell)) < len(own), _ANCESTORS_DRAWN, 1)
        repeats *= ~np.isin(later.clone, clone[before])
        ancestors = _draw_ancestors(coupling, np.repeat(later.cell, repeats), rng)
        carried = _Relatives(ancestors, np.repeat(later.clone, repeats))
    return added + [
        Links(one.probability * (1 - trust[one.source]), one.source, one.target, one.converged)
        for one in links
    ]


def _relatives_of(
    clones: Int[np.ndarray, " sources"], later: _Relatives, rng: np.random.Generator
) -> tuple[Int[np.ndarray, "sources slots"], np.ndarray]:
    """List some later cells of each source's clone, and mark the slots that hold one."""
    order = np.lexsort((rng.random(len(later.clone)), later.clone))
    first, last = (np.searchsorted(later.clone[order], clones, side) for side in ("left", "right"))
    size, slot = (last - first)[:, None], np.arange(_MOST_RELATIVES)
    return later.cell[order][first[:, None] + (rng.integers(size) + slot) % size], slot < size


def _weigh(
    expected: Float[np.ndarray, "sources genes"],
    protein: Float[np.ndarray, "genes cells"],
    relatives: Int[np.ndarray, "sources slots"],
    is_filled: np.ndarray,
    strangers: Int[np.ndarray, "sources slots"],
) -> tuple[Float[np.ndarray, "sources slots"], Float[np.ndarray, " sources"]]:
    """Give the links' probabilities, and their sum: the probability that the barcode is right.

    Under a wrong barcode, relatives are no more like the expected descendant than strangers are.
    Likeness falls with distance on the scale that best tells the two apart. It is wide where cells
    can still change their course, and a surprising relative is then no sign of a wrong barcode.
    """
    near, far = (
        np.stack([((expected - protein.T[slot]) ** 2).sum(axis=1) for slot in cells.T], axis=1)
        for cells in (relatives, strangers)
    )
    error, typical = TUNING.barcode_error, near[is_filled].mean() + 1e-9

    def likeness_and_ratio(scale: float) -> tuple[np.ndarray, np.ndarray]:
        likeness, by_chance = (
            np.exp(-np.minimum(one / scale, 30), dtype=float) for one in (near, far)
        )
        own = likeness.mean(axis=1, where=is_filled)
        # The relatives count as one more stranger, or chance could make the ratio huge.
        return likeness, own / np.column_stack([own, by_chance]).mean(axis=1)

    likeness, ratio = max(
        map(likeness_and_ratio, typical * _SCALES),
        key=lambda fit: np.log(error + (1 - error) * fit[1]).sum(),
    )
    odds = ratio * (1 - error) / error
    likeness, trust = likeness * is_filled, odds / (1 + odds)
    return trust[:, None] * likeness / likeness.sum(axis=1, keepdims=True), trust


def _draw_ancestors(
    coupling: sparse.csr_array, cells: Int[np.ndarray, " cells"], rng: np.random.Generator
) -> Int[np.ndarray, " cells"]:
    arriving = sparse.csc_array(coupling[:, cells])
    running = np.append(0, np.cumsum(arriving.data))
    first, last = arriving.indptr[:-1], arriving.indptr[1:]
    drawn = np.searchsorted(running, rng.uniform(running[first], running[last]), "right") - 1
    return np.asarray(arriving.indices[drawn.clip(first, last - 1)])
