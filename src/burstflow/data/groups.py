"""A time course as groups of cells that were treated alike, which is the input of inference."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Bool, Float, Int

from burstflow.arrays import nearest_index
from burstflow.data.cells import CellTable
from burstflow.data.course import TimeCourse, spans_of
from burstflow.data.design import treated_protocol
from burstflow.model.conditions import Protocol

_FEWEST_BORROWED = 1024


@dataclass(frozen=True)
class CellGroup:
    """The cells of one sample and one treatment, sorted by time.

    A snapshot is the group's cells at one time. There is always a snapshot of the first time.
    """

    counts: Float[np.ndarray, "genes cells"]
    cells: CellTable
    index: Int[np.ndarray, " cells"]
    """Each cell's position in the whole time course."""
    sizes: Int[np.ndarray, " times"]
    """The number of cells in each snapshot."""
    times: Float[np.ndarray, " times"]
    """The hours from the first snapshot to each."""
    time_index: Int[np.ndarray, " times"]
    """Each snapshot's index among the times of the whole course."""
    protocol: Protocol
    borrowed: bool = False
    """Whether the first snapshot is borrowed from other groups, because this one has none."""

    @property
    def spans(self) -> list[slice]:
        """The slice of cells in each snapshot."""
        return spans_of(self.sizes)

    @property
    def sample(self) -> int:
        return int(self.protocol.conditions.sample[0])

    @property
    def treated(self) -> bool:
        return bool((self.protocol.conditions.protein.scale != 1).any())

    @property
    def first_own_time(self) -> int:
        """The index of the first snapshot that is not borrowed."""
        return 1 if self.borrowed else 0

    @property
    def growth_rate(self) -> Float[np.ndarray, " cells"]:
        """The stated growth rates, or zeros."""
        stated = self.cells.growth_rate
        return np.zeros(len(self.cells), np.float32) if stated is None else stated

    def take(self, chosen: Bool[np.ndarray, " cells"]) -> CellGroup:
        """Keep the cells of this mask."""
        return replace(
            self,
            counts=self.counts[:, chosen],
            cells=self.cells.take(chosen),
            index=self.index[chosen],
            sizes=np.array([chosen[span].sum() for span in self.spans]),
        )

    def depth_quantiles(
        self, times: Float[np.ndarray, " times"], n_values: int
    ) -> Float[np.ndarray, "times values"]:
        """Return evenly spaced quantiles of depth in the snapshot that is nearest to each time."""
        shares, depth = (np.arange(n_values) + 0.5) / n_values, self.cells.depth
        measured = [np.quantile(depth[span], shares, method="nearest") for span in self.spans]
        return np.stack(measured)[nearest_index(times, self.times)]


@dataclass(frozen=True)
class GroupedCells:
    """Every group of a time course."""

    times: Float[np.ndarray, " times"]
    """The hours from the first time to each."""
    groups: tuple[CellGroup, ...]
    """The groups in order of sample, with a sample's untreated cells first."""

    @property
    def n_genes(self) -> int:
        return len(self.groups[0].counts)

    @property
    def own_basal(self) -> Bool[np.ndarray, " samples"]:
        """The samples that get basal logits of their own.

        A sample with only treated cells does not, because they would hide the treatment's effect.
        """
        first = np.unique([group.sample for group in self.groups], return_index=True)[1]
        leading = [self.groups[index] for index in first]
        return np.array([not group.treated and len(group.times) > 1 for group in leading])


def each_group(cells: CellTable) -> Iterator[tuple[int, int, Int[np.ndarray, " cells"]]]:
    """Yield the sample, the treatment and the cells' positions of every group."""
    group = cells.group
    for number in np.unique(group):
        own = np.flatnonzero(group == number)
        yield int(cells.sample[own[0]]), int(cells.treatment[own[0]]), own


def with_start(course: TimeCourse, own: Int[np.ndarray, " cells"]) -> Int[np.ndarray, " cells"]:
    """Return a group's cells. If it has none at the first time, prepend those it starts from."""
    first, samples = course.spans[0], _pool_of(course, own)
    pool = np.isin(course.cells.sample[first], samples) & (course.cells.treatment[first] == 0)
    return np.concatenate([np.flatnonzero(pool), own])


def _pool_of(course: TimeCourse, own: Int[np.ndarray, " cells"]) -> list[int]:
    """List the samples whose first untreated cells a group borrows: its own, or else all."""
    if course.time_index[own[0]] == 0:
        return []
    first, sample = course.spans[0], int(course.cells.sample[own[0]])
    samples = np.unique(course.cells.sample[first][course.cells.treatment[first] == 0]).tolist()
    return [sample] if sample in samples else samples


def group_cells(course: TimeCourse) -> GroupedCells:
    """Split a time course into its groups."""
    design, hours = course.design, course.clock.measured_hours

    found = list(each_group(course.cells))
    pools = [_pool_of(course, own) for *_, own in found]

    def group(position: int) -> CellGroup:
        (sample, treatment, own), pool = found[position], pools[position]
        sharing = [at for at, other in enumerate(pools) if other == pool]
        start = with_start(course, own)[: -len(own)]
        # Groups that borrow many cells take turns, so that each is used but none is copied often.
        stride = np.clip(len(start) // _FEWEST_BORROWED, 1, len(sharing))
        index = np.append(start[sharing.index(position) % stride :: stride], own)
        time_index, sizes = np.unique(course.time_index[index], return_counts=True)
        return CellGroup(
            counts=course.counts[index].T,
            cells=course.cells.take(index),
            index=index,
            sizes=sizes,
            times=hours[time_index],
            time_index=time_index,
            protocol=treated_protocol(design.protocol(sample), design.treatments[treatment]),
            borrowed=len(index) > len(own),
        )

    return GroupedCells(hours, tuple(map(group, range(len(found)))))


def hold_out(
    grouped: GroupedCells, share: float, rng: np.random.Generator
) -> tuple[GroupedCells, GroupedCells]:
    """Split each snapshot at random into training cells and this share of held-out cells."""

    def split(group: CellGroup) -> tuple[CellGroup, CellGroup]:
        held = np.concatenate([rng.permutation(n) < np.ceil(share * n) for n in group.sizes])
        return group.take(~held), group.take(held)

    training, held_out = zip(*map(split, grouped.groups), strict=True)
    return GroupedCells(grouped.times, training), GroupedCells(grouped.times, held_out)
