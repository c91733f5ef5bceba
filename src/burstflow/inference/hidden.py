"""What a model infers about each real cell: its proteins, its depth and its descendants."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import sparse

from burstflow.arrays import Array
from burstflow.data.course import TimeCourse
from burstflow.data.groups import CellGroup
from burstflow.inference.transport.blocks import Links, joined_links

# A cell of the first time may start several groups. Its descendants are those in its own group, or
# else those in untreated groups. Its links to the other groups are scaled down by these factors and
# not dropped, so that those groups still have ancestors.
_BORROWED_LINK, _TREATED_LINK = 1e-6, 1e-3


@dataclass(frozen=True)
class InferredStates:
    protein: Float[np.ndarray, "genes cells"]
    activity: Float[np.ndarray, "genes cells"]
    mode: Int[np.ndarray, "genes cells"]
    depth: Float[np.ndarray, " cells"]
    """The stated depth, multiplied by any hidden factor."""


@dataclass(frozen=True)
class HiddenState(InferredStates):
    """The states of all the cells of a time course, and the couplings between them."""

    coupling: sparse.csr_array
    """For each cell, a row with the probability of each descendant at its group's next time."""
    transport_converged: float
    """The share of the transport problems that met their tolerance."""

    @property
    def has_descendant(self) -> Bool[np.ndarray, " cells"]:
        """Whether each cell has a descendant. Those of a group's last time have none."""
        return np.diff(self.coupling.indptr) > 0


@dataclass(frozen=True)
class TracedGroup:
    """The states and links of one group's own cells, indexed by position in the whole course."""

    index: Int[np.ndarray, " cells"]
    states: InferredStates
    links: list[Links]


def traced_group(group: CellGroup, states: InferredStates, links: list[Links]) -> TracedGroup:
    """Drop the states of any borrowed cells, and renumber the links for the whole course."""
    own = np.arange(group.sizes[: group.first_own_time].sum(), len(group.cells))
    scale = (_BORROWED_LINK if group.borrowed else 1) * (_TREATED_LINK if group.treated else 1)
    return TracedGroup(
        group.index[own],
        InferredStates(*(values[..., own] for values in vars(states).values())),
        [
            Links(
                scale * link.probability,
                group.index[link.source],
                group.index[link.target],
                link.converged,
            )
            for link in links
        ],
    )


def join_groups(groups: Sequence[TracedGroup]) -> HiddenState:
    """Collect the groups' states, and normalise their links into one coupling."""
    n_cells, n_genes = sum(len(group.index) for group in groups), len(groups[0].states.protein)
    protein, activity = np.empty((2, n_genes, n_cells), np.float32)
    mode, depth = np.empty(protein.shape, np.int8), np.empty(n_cells, np.float32)
    states: list[np.ndarray] = [protein, activity, mode, depth]
    for group in groups:
        for whole, part in zip(states, vars(group.states).values(), strict=True):
            whole[..., group.index] = part
    links = [link for group in groups for link in group.links]
    converged = float(np.mean([link.converged for link in links]))
    return HiddenState(protein, activity, mode, depth, joined_links(links, n_cells), converged)


def with_hidden_depth(
    group: CellGroup, log_mean: Float[Array, " all_times"], spread: float
) -> CellGroup:
    """Multiply each cell's stated depth by the best linear estimate of its hidden factor.

    Let `v` be the factor's prior variance. For each gene, let `x` be its count, `m` its mean, and
    `s` its variance apart from depth. The estimate is

        (1 / v + sum x m / s) / (1 / v + sum m^2 / s)

    It is 1 if the spread is 0, so the total count of a gene panel is not mistaken for depth.
    """
    prior_variance, stated = np.expm1(spread**2) + 1e-9, group.cells.depth
    depth = stated * np.repeat(np.exp(log_mean[group.time_index]), group.sizes)
    for span in group.spans:
        counts = group.counts[:, span] / stated[span]
        mean = counts.mean(axis=1)
        own_variance = np.maximum(counts.var(axis=1) - prior_variance * mean**2, mean + 1e-9)
        weight = mean / own_variance
        depth[span] *= (1 / prior_variance + weight @ counts) / (1 / prior_variance + weight @ mean)
    return replace(group, cells=group.cells.assign(depth=depth.astype(np.float32)))


def source_levels(course: TimeCourse, hidden: HiddenState) -> Float[np.ndarray, "sources cells"]:
    """Return the level of each stimulus, and then of each protein, in every real cell."""
    stimuli = course.design.stimuli
    row = np.searchsorted(stimuli.changes, course.clock.measured_hours)
    stimulus = stimuli.levels[course.cells.sample, row[course.time_index]]
    return np.concatenate([stimulus.T, hidden.protein], dtype=np.float32)
