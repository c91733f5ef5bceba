"""Counts drawn from the fitted mixture, to set beside the real ones."""

import numpy as np
from jaxtyping import Int

from burstflow.inference.panel import first_rows
from burstflow.io.groups import experiment_of
from burstflow.io.model_file import Fit


def mixture_counts(fit: Fit, rng: np.random.Generator) -> Int[np.ndarray, "cells genes"]:
    """One draw for each real cell, with its depth and its snapshot's shares of the modes."""
    mixture, experiment = fit.inference.mixture, experiment_of(fit.course)
    counts, genes = np.empty(fit.course.counts.shape, np.int32), np.arange(experiment.n_genes)
    for group, first_row in zip(experiment.groups, first_rows(experiment), strict=True):
        for row, span in list(enumerate(group.spans, first_row))[group.borrowed :]:
            cells, borders = group.cells[span], mixture.shares[row].cumsum(axis=0)[:-1]
            mode = (rng.random((len(cells), 1, len(genes))) > borders).sum(axis=1)
            scale = mixture.burst_size * fit.inference.hidden.depth[cells, None]
            counts[cells] = rng.poisson(rng.gamma(mixture.shapes[mode, genes], scale))
    return counts
