"""Where each real cell came from and what it will become, by chaining the couplings."""

from itertools import pairwise

import numpy as np
from jaxtyping import Float
from scipy import sparse

from burstflow.io.model_file import Fit


def fate_probabilities(
    fit: Fit, labels: np.ndarray
) -> tuple[list[str], Float[np.ndarray, "cells types"]]:
    """The cell types, and each cell's chance that its descendant at the last time is of each."""
    course = fit.course
    types, kind = np.unique(labels, return_inverse=True)
    fates, coupling = np.eye(len(types))[kind], fit.inference.hidden.coupling
    for span in course.spans[-2::-1]:
        fates[span] = coupling[span] @ fates
    return types.tolist(), fates


def trace(
    fit: Fit, chosen: Float[np.ndarray, " cells"], forwards: bool
) -> Float[np.ndarray, " cells"]:
    """The descendants or the ancestors of the chosen cells: a distribution at each time."""
    spans, coupling = fit.course.spans, fit.inference.hidden.coupling
    if not forwards:
        # By Bayes' rule, with every cell of the earlier time equally likely.
        arriving = np.maximum(coupling.sum(axis=0), np.finfo(float).tiny)
        spans, coupling = spans[::-1], sparse.csr_array(coupling.T / arriving[:, None])
    traced = np.zeros(len(chosen))
    for span, following in pairwise(spans):
        traced[following] = (traced[span] + chosen[span]) @ coupling[span, following]
    for span in spans:
        traced[span] /= traced[span].sum() or 1
    return traced


def couplings_by_gap(fit: Fit) -> dict[tuple[float, float], sparse.csr_matrix]:
    """Each gap's coupling, with the cells of both times in the user's order."""
    course, coupling = fit.course, fit.inference.hidden.coupling
    time_index = course.time_index[course.cell_order]
    cells = [course.cell_order[time_index == index] for index in range(len(course.clock.times))]
    gaps = zip(pairwise(course.clock.times.tolist()), pairwise(cells), strict=True)
    return {
        gap: sparse.csr_matrix(coupling[sources][:, targets]) for gap, (sources, targets) in gaps
    }
