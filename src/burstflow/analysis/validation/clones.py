"""Scoring the predicted fates of cells whose barcodes the fit did not see."""

from dataclasses import dataclass, replace

import jax
import numpy as np
import pandas as pd
from jaxtyping import Int
from scipy.spatial.distance import cdist

from burstflow.analysis.cells.cell_types import name_cells
from burstflow.analysis.cells.fates import fate_probabilities
from burstflow.data.course import TimeCourse
from burstflow.data.groups import CellGroup, group_cells
from burstflow.data.raw import RawData
from burstflow.inference.hidden import InferredStates, TracedGroup, join_groups, traced_group
from burstflow.inference.record import Fit
from burstflow.inference.transport.blocks import split_gap, thin
from burstflow.inference.transport.sinkhorn import solve_transport
from burstflow.preprocessing.course import make_course

FATE_ERROR = "fate error"
_FEWEST_CLONES = 10
# The baseline's entropic regularisation, as a share of the median cost. It is Waddington-OT's.
_TEMPERATURE = 0.05


@dataclass(frozen=True)
class CloneFold:
    training: TimeCourse
    """All the cells, without the barcodes of the held-out clones."""
    held_out: Int[np.ndarray, " cells"]
    """Each cell's held-out clone, or -1."""
    seed: int


def can_hold_out_clones(raw: RawData) -> bool:
    return len(_clones_with_fates(raw)) >= _FEWEST_CLONES


def make_clone_fold(raw: RawData, seed: int) -> CloneFold:
    """Hide the barcodes of half of the clones that are seen both early and at the last time."""
    course = make_course(raw)[0]
    hidden = np.random.default_rng(seed).permutation(_clones_with_fates(raw))[::2]
    clone = np.asarray(course.cells.clone)
    is_hidden = np.isin(clone, hidden)
    training = replace(course, cells=course.cells.assign(clone=np.where(is_hidden, -1, clone)))
    return CloneFold(training, np.where(is_hidden, clone, -1), seed)


def score_clones(fold: CloneFold, fit: Fit) -> pd.DataFrame:
    """Compare each early cell's fates with the types of its clone's cells at the last time.

    The error is half the squared distance between the two sets of shares, and so is from 0 to 1.
    """
    course, labels = fit.course, name_cells(fit.course, fold.seed)
    rng = np.random.default_rng(fold.seed)
    plain = join_groups([_plain_transport(group, rng) for group in group_cells(course).groups])
    types, by_model = fate_probabilities(fit, labels)
    is_last = course.time_index == course.time_index.max()
    last = pd.DataFrame(labels[is_last, None] == np.array(types))
    predictions = {
        "model": by_model,
        "transport": fate_probabilities(replace(fit, hidden=plain), labels)[1],
        "unchanging": np.broadcast_to(last.mean(), by_model.shape),
    }
    scored = (fold.held_out >= 0) & ~is_last
    observed = last.groupby(fold.held_out[is_last]).mean().loc[fold.held_out[scored]].to_numpy()
    errors = {
        name: ((fates[scored] - observed) ** 2).sum(axis=1) / 2
        for name, fates in predictions.items()
    }
    table = pd.DataFrame(errors).groupby(course.cells.time[scored]).mean()
    return table.rename_axis("time").reset_index().assign(held_out="clones", measure=FATE_ERROR)


def _clones_with_fates(raw: RawData) -> np.ndarray:
    if (clone := raw.cells.clone) is None:
        return np.zeros(0, int)
    is_last = raw.cells.time == raw.cells.time.max()
    return np.setdiff1d(np.intersect1d(clone[is_last], clone[~is_last]), -1)


def _plain_transport(group: CellGroup, rng: np.random.Generator) -> TracedGroup:
    """Couple the cells by the squared distance between their log counts, with no model."""
    logs, links = np.log1p(group.counts / group.cells.depth).T, []
    for gap in range(len(group.times) - 1):
        for block in split_gap(group, gap, rng):
            cost = cdist(logs[block.sources.padded], logs[block.targets.padded], "sqeuclidean")
            cost = (cost / (np.median(cost) + 1e-9)).astype(np.float32)
            masses = block.sources.mass, block.targets.mass
            links.append(thin(block, jax.jit(solve_transport)(cost, _TEMPERATURE, *masses)))
    nothing = np.zeros((0, len(group.cells)), np.int8)
    return traced_group(group, InferredStates(nothing, nothing, nothing, group.cells.depth), links)
