"""Data against the mixture and the simulation, gene by gene and pair by pair."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from burstflow import statistics
from burstflow.analysis.validation import distances
from burstflow.api.model import Model
from burstflow.arrays import evenly_spread
from burstflow.plotting import canvas, palette
from burstflow.plotting.comparison import Comparison, comparison_of, model_of
from burstflow.plotting.requests import Genes, find_genes, find_time, fitted_model

_LINE_STYLES = {"data": "-", "mixture": ":", "simulation": "--"}
_USUAL_TIMES = 5
_MOST_CORRELATED_CELLS = 10_000


def profiles(
    model: Model | Comparison, genes: Genes | None = None, *, ax: canvas.Panels = None
) -> Figure:
    """Plot each gene's mean log1p count over time, with a band of one standard deviation.

    Args:
        genes: The genes to show. The default is the eight that change most.
    """
    comparison, chosen = _with_genes(model, genes, 8)
    model = comparison.model
    columns = 3 if len(chosen) in (5, 6, 9) else max(4, int(np.sqrt(len(chosen))))
    axes = canvas.panels(ax, len(chosen), columns, (2.6, 2.1) if chosen[1:] else (4.5, 3))
    key: dict[str, Artist] = {}
    for place, (panel, gene) in enumerate(zip(axes, chosen, strict=True)):
        for name, cells in comparison.cells.items():
            (mean, spread), colour = cells.profile[..., gene], palette.SOURCES[name]
            marker = "o" if name == "data" else ""
            (key[name],) = panel.plot(
                cells.times, mean, _LINE_STYLES[name], color=colour, marker=marker, markersize=4
            )
            if name != "mixture":  # A third band would hide the other two.
                band = np.maximum(mean - spread, 0), mean + spread
                panel.fill_between(cells.times, *band, color=colour, alpha=0.15, linewidth=0)
        panel.set_ylim(bottom=0)
        x = f"Time ({model.time_unit})" if place >= len(chosen) - columns else ""
        y = "log1p count ± SD" if place % columns == 0 else ""
        canvas.label(panel, model.genes[gene], x, y)
    return _with_key(axes, key, ax is None)


def marginals(
    model: Model | Comparison,
    genes: Genes | None = None,
    times: ArrayLike | None = None,
    *,
    ax: canvas.Panels = None,
) -> Figure:
    """Plot histograms of counts, with a row of panels for each gene and a column for each time.

    Args:
        genes: The genes to show. The default is the four that change most.
        times: The times to show. The default is up to five, from the first to the last.
    """
    comparison, chosen = _with_genes(model, genes, 4)
    model, known = comparison.model, comparison.first.times
    if times is None or not np.size(times):
        shown = evenly_spread(comparison.first.times, _USUAL_TIMES)
    else:
        shown = np.unique([find_time(time, known) for time in np.ravel(times).tolist()])
    count = len(chosen) * len(shown)
    axes = canvas.panels(ax, count, len(shown), (2.2, 1.9) if count > 1 else (4.5, 3))
    key: dict[str, Artist] = {}
    for (row, column), panel in zip(np.ndindex(len(chosen), len(shown)), axes, strict=True):
        gene, time = chosen[row], shown[column]
        key |= _histograms(panel, comparison, gene, time)
        title = f"{model.genes[gene]}, {time:g} {model.time_unit}"
        x = "Count" if row == len(chosen) - 1 else ""
        y = "Share of cells" if column == 0 else ""
        canvas.label(panel, title, x, y)
    return _with_key(axes, key, ax is None)


def correlations(model: Model | Comparison, *, ax: Axes | None = None) -> Axes:
    """Plot each gene pair's correlation in the mixture and the simulation against the data's."""
    fitted_model(model_of(model), "Comparing correlations")
    cells = comparison_of(model).matched(_MOST_CORRELATED_CELLS).cells
    ax = canvas.panel(ax, (4.6, 4.4))
    pairs = np.triu_indices(cells["data"].counts.shape[1], 1)
    if not len(pairs[0]):
        return canvas.say_empty(ax, "One gene makes no pair")
    found = {name: statistics.correlations(one.logs)[pairs] for name, one in cells.items()}
    key: dict[str, Artist] = {}
    size = float(np.clip(1500 / len(pairs[0]) ** 0.75, 3, 30))
    for name, marker in (("mixture", "^"), ("simulation", "o")):
        error = distances.correlation_error(cells["data"].logs, cells[name].logs)
        key[f"{name}: RMS error {error:.3f}"] = ax.scatter(
            found["data"],
            found[name],
            size,
            palette.SOURCES[name],
            marker=marker,
            alpha=0.6,
            linewidths=0,
            rasterized=True,
        )
    limits = np.min(list(found.values())) - 0.05, np.max(list(found.values())) + 0.05
    ax.plot(limits, limits, color=palette.INK, linewidth=0.6)
    ax.set(xlim=limits, ylim=limits)
    canvas.label(ax, "Correlations of gene pairs, over all times", "In the data", "In the model")
    canvas.legend(ax, key, loc="upper left", markerscale=np.sqrt(30 / size), handletextpad=0)
    return ax


def _with_genes(
    model: Model | Comparison, genes: Genes | None, usual: int
) -> tuple[Comparison, list[int]]:
    """Check the names first, so that a mistake does not wait for the simulation."""
    named = None if genes is None else find_genes(genes, model_of(model).genes)
    comparison = comparison_of(model)
    return comparison, named or comparison.most_changing(usual)


def _histograms(ax: Axes, comparison: Comparison, gene: int, time: float) -> dict[str, Artist]:
    bins, key = comparison.bins(gene), dict[str, Artist]()
    for name, cells in comparison.cells.items():
        if time in cells.time:
            key[name] = ax.stairs(
                cells.histogram(gene, time, bins),
                fill=name == "data",
                color=palette.PALE if name == "data" else palette.SOURCES[name],
                linestyle=_LINE_STYLES[name],
                linewidth=1.4,
            )
    ticks = np.arange(0, len(bins) - 1, -(-len(bins) // 5))
    ax.set_xticks(ticks + 0.5, bins[ticks])
    return key


def _with_key(axes: list[Axes], key: dict[str, Artist], own_figure: bool) -> Figure:
    figure = canvas.figure_of(axes[0])
    if own_figure:
        canvas.legend(figure, key, loc="outside upper right", ncols=len(key))
    else:
        canvas.legend(axes[-1], key, loc="best")
    return figure
