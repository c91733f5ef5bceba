"""Coupling all the cells of two times in random blocks, so that no large dense array is needed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from burstflow.data.groups import CellGroup
from burstflow.inference.growth import grown_mass
from burstflow.inference.transport.sinkhorn import Transport

_WIDEST_BLOCK = 384
_PADDING_MASS = 1e-12
_LINKS_PER_CELL = 32


@dataclass(frozen=True)
class Side:
    """The sources or the targets of a block."""

    cells: Int[np.ndarray, " cells"]
    share: Float[np.ndarray, " cells"]
    """The share of each cell that is in this block, since a cell may be in several."""
    growth: Float[np.ndarray, " cells"]
    """A weight in proportion to the number of descendants that each cell leaves."""
    width: int

    @property
    def padded(self) -> Int[np.ndarray, " width"]:
        return np.resize(self.cells, self.width)

    @property
    def mass(self) -> Float[np.ndarray, " width"]:
        mass, padding = self.share * self.growth, (0, self.width - len(self.cells))
        return np.pad(mass / mass.sum(), padding, constant_values=_PADDING_MASS).astype(np.float32)


@dataclass(frozen=True)
class Block:
    sources: Side
    targets: Side
    seed: int


@dataclass(frozen=True)
class Links:
    """The entries of a sparse coupling, and whether its transport problem converged."""

    probability: Float[np.ndarray, " links"]
    source: Int[np.ndarray, " links"]
    target: Int[np.ndarray, " links"]
    converged: bool


def joined_links(links: Sequence[Links], n_cells: int) -> sparse.csr_array:
    """Make one coupling of these links, in which each source's row sums to 1."""
    entries = [(link.probability, link.source, link.target) for link in links]
    probability, source, target = map(np.concatenate, zip(*entries, strict=True))
    probability /= np.bincount(source, probability)[source]
    return sparse.csr_array((probability, (source, target)), shape=(n_cells, n_cells))


def _block_width(group: CellGroup) -> int:
    return min(_WIDEST_BLOCK, 32 * int(np.ceil(group.sizes.max() / 32)))


def first_sides(group: CellGroup) -> list[Side]:
    """Split the first time's cells into pieces as wide as a block."""
    width, cells = _block_width(group), np.arange(group.sizes[0])
    pieces = np.split(cells, cells[width::width])
    return [Side(piece, np.ones(len(piece)), np.ones(len(piece)), width) for piece in pieces]


def split_gap(group: CellGroup, gap: int, rng: np.random.Generator) -> list[Block]:
    """Split a gap's cells into blocks. The time with fewer cells repeats them across blocks."""
    width, most = _block_width(group), int(group.sizes[gap : gap + 2].max())
    n_blocks = int(np.ceil(most / width))

    def split_side(span: slice, duration: float) -> list[Side]:
        n_cells = span.stop - span.start
        by_block = np.resize(
            rng.permutation(n_cells), (n_blocks, min(n_cells, int(np.ceil(most / n_blocks))))
        )
        shares = 1 / np.bincount(by_block.ravel())
        growth = np.asarray(grown_mass(group.growth_rate[span] * duration))
        return [Side(span.start + cells, shares[cells], growth[cells], width) for cells in by_block]

    sources, targets = group.spans[gap : gap + 2]
    duration = group.times[gap + 1] - group.times[gap]
    sides = zip(split_side(sources, duration), split_side(targets, 0), strict=True)
    return [Block(sources, targets, int(rng.integers(2**31))) for sources, targets in sides]


def thin(block: Block, transport: Transport) -> Links:
    """Make a coupling sparse by keeping a few links of each cell.

    A weak link is dropped or strengthened at random, which preserves its expectation. Keeping only
    the strongest links would favour typical cells. Every cell keeps its likeliest ancestor and its
    likeliest descendant.
    """
    sources, targets = block.sources, block.targets
    probability = (
        np.asarray(transport.coupling, float)[: len(sources.cells), : len(targets.cells)] + 1e-30
    )
    probability /= probability.sum(axis=1, keepdims=True)
    certain = probability > 1 / _LINKS_PER_CELL
    certain[np.arange(len(probability)), probability.argmax(axis=1)] = True
    certain[probability.argmax(axis=0), np.arange(probability.shape[1])] = True
    uniform = np.random.default_rng(block.seed).random(probability.shape)
    weak = np.where(uniform < _LINKS_PER_CELL * probability, 1 / _LINKS_PER_CELL, 0)
    kept = np.where(certain, probability, weak)
    kept *= (sources.share / kept.sum(axis=1))[:, None]
    row, column = np.nonzero(kept)
    return Links(
        kept[row, column], sources.cells[row], targets.cells[column], bool(transport.converged)
    )
