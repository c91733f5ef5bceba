"""The data as inference sees them: groups of cells, each measured at some of the times."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Bool, Float, Int

from burstflow.arrays import nearest_place
from burstflow.model.conditions import Protocol


@dataclass(frozen=True)
class Snapshots:
    """The cells of one sample and one treatment, sorted by time. The first time is always there."""

    counts: Float[np.ndarray, "genes cells"]
    depth: Float[np.ndarray, " cells"]
    growth_rate: Float[np.ndarray, " cells"]
    cells: Int[np.ndarray, " cells"]
    """Each cell's place among those of the whole experiment."""
    sizes: Int[np.ndarray, " times"]
    times: Float[np.ndarray, " times"]
    """Hours since the first snapshot."""
    time_index: Int[np.ndarray, " times"]
    """Each time's place among those of the whole experiment."""
    protocol: Protocol
    borrowed: bool = False
    """Whether the first snapshot is of other groups' cells, for want of its own."""

    @property
    def spans(self) -> list[slice]:
        """The cells of each time."""
        return spans_of(self.sizes)

    @property
    def sample(self) -> int:
        return int(self.protocol.conditions.sample[0])

    @property
    def treated(self) -> bool:
        return bool((self.protocol.conditions.protein.gain != 1).any())


@dataclass(frozen=True)
class Experiment:
    times: Float[np.ndarray, " times"]
    groups: tuple[Snapshots, ...]
    """In order of sample, with a sample's untreated cells first."""

    @property
    def n_genes(self) -> int:
        return len(self.groups[0].counts)

    @property
    def own_basal(self) -> Bool[np.ndarray, " samples"]:
        """Samples whose basal logits may differ. In a treated one they would hide the effect."""
        first = np.unique([group.sample for group in self.groups], return_index=True)[1]
        leading = [self.groups[index] for index in first]
        return np.array([not group.treated and len(group.times) > 1 for group in leading])


def spans_of(sizes: Int[np.ndarray, " times"]) -> list[slice]:
    return [slice(end - size, end) for size, end in zip(sizes, np.cumsum(sizes), strict=True)]


def depth_quantiles(
    snapshots: Snapshots, times: Float[np.ndarray, " times"], n_values: int
) -> Float[np.ndarray, "times values"]:
    """Depths of real cells, evenly spread over their distribution at the nearest measured time."""
    shares = (np.arange(n_values) + 0.5) / n_values
    measured = [
        np.quantile(snapshots.depth[span], shares, method="nearest") for span in snapshots.spans
    ]
    return np.stack(measured)[nearest_place(times, snapshots.times)]


def hold_out(
    experiment: Experiment, share: float, rng: np.random.Generator
) -> tuple[Experiment, Experiment]:
    """The cells to learn from, and a random share of each snapshot's cells to judge by."""

    def split(group: Snapshots) -> tuple[Snapshots, Snapshots]:
        n_held = np.ceil(share * group.sizes).astype(int)
        held = np.concatenate(
            [rng.permutation(size) < n for size, n in zip(group.sizes, n_held, strict=True)]
        )
        return _part(group, ~held, group.sizes - n_held), _part(group, held, n_held)

    training, held_out = zip(*map(split, experiment.groups), strict=True)
    return Experiment(experiment.times, training), Experiment(experiment.times, held_out)


def _part(group: Snapshots, chosen: np.ndarray, sizes: np.ndarray) -> Snapshots:
    return replace(
        group,
        counts=group.counts[:, chosen],
        depth=group.depth[chosen],
        growth_rate=group.growth_rate[chosen],
        cells=group.cells[chosen],
        sizes=sizes,
    )
