"""The cells that figures compare: a subset of the real ones, the mixture's and simulated ones."""

from dataclasses import dataclass, replace
from functools import cached_property

import anndata as ad
import numpy as np
from jaxtyping import Float, Int

from burstflow.analysis.cells.cell_types import CellTypeClassifier
from burstflow.analysis.cells.depth import at_equal_depth
from burstflow.analysis.cells.simulation import mixture_counts
from burstflow.api.execution import Seed, generator_from
from burstflow.api.fitted import FittedModel
from burstflow.api.model import Model
from burstflow.errors import InputError
from burstflow.names import listing
from burstflow.plotting.requests import any_model
from burstflow.progress import Progress

MOST_CELLS_PER_TIME = 2000
_MOST_BINS = 16


@dataclass(frozen=True)
class PlottedCells:
    """Cells in a random order, with the genes in the user's order."""

    counts: Int[np.ndarray, "cells genes"]
    """The counts that are drawn, which may be thinned."""
    sequenced: Int[np.ndarray, "cells genes"]
    """The counts at their own depth, from which the classifier tells cell types."""
    time: Float[np.ndarray, " cells"]
    origin: Int[np.ndarray, " cells"] | None = None
    """For real cells and the mixture's copies of them, their positions in the time course."""

    @property
    def times(self) -> Float[np.ndarray, " times"]:
        return np.unique(self.time)

    @cached_property
    def logs(self) -> Float[np.ndarray, "cells genes"]:
        return np.log1p(self.counts, dtype=np.float32)

    @cached_property
    def profile(self) -> Float[np.ndarray, "2 times genes"]:
        """The mean and the standard deviation of the log1p counts."""
        groups = [self.logs[self.time == time] for time in self.times]
        return np.array([[cells.mean(axis=0), cells.std(axis=0)] for cells in groups]).swapaxes(
            0, 1
        )

    def histogram(self, gene: int, time: float, bins: np.ndarray) -> Float[np.ndarray, " bins"]:
        """Give the share of cells in each bin. The last bin also takes all that lie above it."""
        counts = self.counts[self.time == time, gene]
        found = np.histogram(np.minimum(counts, bins[-1] - 1), bins)[0]
        return np.asarray(found / max(len(counts), 1))

    def take(self, chosen: np.ndarray) -> PlottedCells:
        origin = None if self.origin is None else self.origin[chosen]
        return PlottedCells(self.counts[chosen], self.sequenced[chosen], self.time[chosen], origin)


@dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare` returns. Figures take it in place of a model, and then do not simulate."""

    model: Model
    cells: dict[str, PlottedCells]
    """The cells of the `data`, `mixture` and `simulation`. With no data, only the last."""

    @property
    def classifier(self) -> CellTypeClassifier:
        return self.model.reference.classifier

    @property
    def first(self) -> PlottedCells:
        """The real cells, if there are any."""
        return next(iter(self.cells.values()))

    def types_of(self, source: str) -> Int[np.ndarray, " cells"]:
        """Give real cells their own labels, and other cells those of the classifier."""
        cells = self.cells[source]
        if source == "data":
            return np.asarray(self.classifier.real[cells.origin])
        return self.classifier.label(cells.sequenced[:, np.argsort(self.model.system.gene_order)])

    def most_changing(self, n_genes: int) -> list[int]:
        return sorted(np.argsort(-np.ptp(self.first.profile[0], axis=0))[:n_genes].tolist())

    def bins(self, gene: int) -> Int[np.ndarray, " edges"]:
        """Choose whole-number bin edges, about evenly spaced in log1p count."""
        top = max(np.quantile(cells.counts[:, gene], 0.998) for cells in self.cells.values())
        edges = np.expm1(np.linspace(0, np.log1p(max(top, 2) + 1), _MOST_BINS + 1))
        return np.unique(np.round(edges).astype(int))

    def matched(self, most: int) -> Comparison:
        """Keep equally many cells of each time in every source, so that times can be pooled."""
        sources, times = self.cells.values(), self.first.times
        sizes = np.min([(cells.time[:, None] == times).sum(axis=0) for cells in sources], axis=0)
        if not sizes.any():
            raise InputError("The simulation has none of the measured times. Simulate at those.")
        sizes = np.minimum(sizes, max(most // int(np.count_nonzero(sizes)), 1))

        def cut(cells: PlottedCells) -> PlottedCells:
            kept = [np.flatnonzero(cells.time == t)[:n] for t, n in zip(times, sizes, strict=True)]
            return cells.take(np.sort(np.concatenate(kept)))

        return replace(self, cells={name: cut(cells) for name, cells in self.cells.items()})


def compare(
    model: Model,
    simulation: ad.AnnData | None = None,
    *,
    equal_depth: bool = True,
    rng: Seed = 0,
    progress: bool | Progress = True,
) -> Comparison:
    """Draw cells from the mixture and simulate once, for any number of figures.

    Args:
        simulation: A result of `model.simulate`. The default is the experiment as it was measured.
        equal_depth: Whether to thin the counts of every time to the depth of the shallowest.
    """
    generator, cells = generator_from(rng), {}

    def plotted(counts: np.ndarray, time: np.ndarray, origin: np.ndarray | None) -> PlottedCells:
        if equal_depth and isinstance(model, FittedModel):
            thinned = at_equal_depth(model.fit, counts, time, generator)
            return PlottedCells(thinned, counts, time, origin)
        return PlottedCells(counts, counts, time, origin)

    if simulation is None:
        run = model.replay if isinstance(model, FittedModel) else any_model(model).simulate
        simulation = run(rng=generator, progress=progress)
    elif missing := set(any_model(model).genes) - set(simulation.var_names):
        raise InputError(
            f"The simulation is of another model: it lacks {listing(sorted(missing))}."
        )
    if isinstance(model, FittedModel):
        course = model.fit.course
        chosen = some_of_each(course.time_index, MOST_CELLS_PER_TIME, generator)
        time, place = (
            course.clock.times[course.time_index[chosen]],
            np.ix_(chosen, course.gene_order),
        )
        cells["data"] = plotted(course.counts[place], time, chosen)
        cells["mixture"] = plotted(mixture_counts(model.fit, generator)[place], time, chosen)
    time = np.asarray(simulation.obs["time"], float)
    chosen = some_of_each(time, MOST_CELLS_PER_TIME, generator)
    cells["simulation"] = plotted(np.asarray(simulation[chosen, model.genes].X), time[chosen], None)
    return Comparison(model, cells)


def comparison_of(model: Model | Comparison) -> Comparison:
    return model if isinstance(model, Comparison) else compare(model)


def model_of(model: Model | Comparison) -> Model:
    return model.model if isinstance(model, Comparison) else any_model(model)


def some_of_each(groups: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """Choose the positions of at most `most` members of each group, in a random order."""
    chosen = [rng.permutation(np.flatnonzero(groups == one))[:most] for one in np.unique(groups)]
    return rng.permutation(np.concatenate(chosen))
