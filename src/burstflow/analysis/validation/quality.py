"""How closely a simulation from the first time reproduces the cells of the fit."""

from dataclasses import dataclass, field

import anndata as ad
import numpy as np
import pandas as pd

from burstflow.analysis.cells.depth import at_equal_depth
from burstflow.analysis.cells.simulation import replay_experiment
from burstflow.analysis.validation.distances import compare_courses
from burstflow.inference.record import Fit
from burstflow.model.system import System
from burstflow.progress import Progress, silent

_SIMULATED_CELLS = 512
_MOST_REAL_CELLS = 1024
# A gene is not reproduced when `distance > ratio * floor + margin`.
_FAILING_RATIO = 1.5
_FAILING_MARGIN = 0.03


@dataclass(frozen=True)
class FitQuality:
    """Distances between simulated and real log1p counts, at equal depth, after the first time.

    Each is measured to one half of the real cells: from the simulation (`model`), from the other
    half (`floor`, what sampling alone gives), and from the first time's cells (`unchanging`).
    """

    distances: pd.DataFrame
    """A table with a row for each measure of distance."""
    genes: pd.DataFrame
    """Each gene's Wasserstein distance, worst first, and whether the gene is `reproduced`."""
    simulation: ad.AnnData = field(repr=False)
    """The simulated cells that were compared, before they were thinned."""

    @property
    def failed_genes(self) -> list[str]:
        return list(self.genes.index[~self.genes["reproduced"]])


def assess_fit(
    system: System, fit: Fit, rng: np.random.Generator, progress: Progress = silent
) -> FitQuality:
    course, times = fit.course, system.clock.times
    simulation = replay_experiment(system, course, _SIMULATED_CELLS, rng, progress)
    chosen = [
        rng.permutation(np.flatnonzero(course.time_index == time))[:_MOST_REAL_CELLS]
        for time in range(len(times))
    ]

    def logs(by_time: list[np.ndarray]) -> list[np.ndarray]:
        return [
            np.log1p(at_equal_depth(fit, counts, np.full(len(counts), time), rng))
            for counts, time in zip(by_time, times, strict=True)
        ]

    simulated = logs(np.split(np.asarray(simulation.X), len(times)))[1:]
    real = logs([course.counts[np.ix_(cells, course.gene_order)] for cells in chosen])
    halves = [[cells[start::2] for cells in real[1:]] for start in (0, 1)]
    predictions = {
        "model": (simulated, simulated),
        "floor": halves[::-1],
        "unchanging": ([real[0]] * len(simulated),) * 2,
    }
    distances, genes = {}, {}
    for name, predicted in predictions.items():
        (one, one_by_gene), (other, other_by_gene) = map(
            compare_courses, predicted, halves, strict=True
        )
        distances[name], genes[name] = (one + other) / 2, (one_by_gene + other_by_gene) / 2
    table = pd.DataFrame(genes, index=simulation.var_names)
    excess = table["model"] - (_FAILING_RATIO * table["floor"] + _FAILING_MARGIN)
    table["reproduced"] = excess <= 0
    return FitQuality(
        pd.DataFrame(distances), table.iloc[np.argsort(-excess.to_numpy())], simulation
    )
