"""Cell types, fates and proteins over time."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.container import BarContainer
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from burstflow.analysis.cells.cell_types import name_cells
from burstflow.analysis.cells.fates import fate_probabilities
from burstflow.api.fitted import FittedModel
from burstflow.api.model import Model
from burstflow.plotting import canvas, palette
from burstflow.plotting.comparison import (
    MOST_CELLS_PER_TIME,
    Comparison,
    comparison_of,
    some_of_each,
)
from burstflow.plotting.requests import Genes, any_model, find_genes, find_time, fitted_model

_MOST_LINES = 8


def shares(model: Model | Comparison, *, ax: canvas.Panels = None) -> Figure:
    """Plot each cell type's share over time, in the data and in the simulation.

    Simulated cells are labelled by a random forest that was trained on the real ones.
    """
    comparison = comparison_of(model)
    classifier = comparison.classifier
    sources = [name for name in comparison.cells if name != "mixture"]
    axes = canvas.panels(ax, len(sources), 2, (3.6, 3.3))
    for panel, name in zip(axes, sources, strict=True):
        cells, types = comparison.cells[name], comparison.types_of(name)
        table = np.array([classifier.shares(types[cells.time == time]) for time in cells.times])
        key = _stack(panel, pd.DataFrame(table, columns=classifier.types), "vertical")
        canvas.name_columns(panel, map("{:g}".format, cells.times))
        time = f"Time ({comparison.model.time_unit})"
        canvas.label(panel, name.capitalize(), time, "Share of cells" if panel is axes[0] else "")
    canvas.legend(axes[-1], dict(reversed(key.items())))
    return canvas.figure_of(axes[0])


def fates(model: Model, time: float | None = None, *, ax: Axes | None = None) -> Axes:
    """Plot what the real cells of each type have become by the last time, on average.

    Args:
        time: Follow the cells of this time. By default, all those before the last.
    """
    fit = fitted_model(model, "Showing fates").fit
    course, unit, last = fit.course, model.time_unit, model.times[-1]
    start = None if time is None else find_time(time, model.times[:-1])
    when, names = course.cells.time, name_cells(course, fit.settings.seed)
    followed = fit.hidden.has_descendant
    chosen = followed if start is None else followed & (when == start)
    types, chances = fate_probabilities(fit, names)
    groups = pd.DataFrame(chances[chosen], columns=types).groupby(names[chosen])
    ax = canvas.panel(ax, (4.5, 1.3 + max(0.32 * len(groups), 0.2 * min(len(types), 16))))
    canvas.legend(ax, _stack(ax, groups.mean(), "horizontal"))
    canvas.name_rows(ax, (f"{name} ({size:,})" for name, size in groups.size().items()))
    period = f"before {last:g}" if start is None else f"at {start:g}"
    title = f"Fates of the cells measured {period} {unit}, by their type then"
    end = f"{last:g} {unit}" if (when[~followed] == last).all() else "their group's last time"
    canvas.label(ax, title, f"Type of their descendants at {end}")
    return ax


def proteins(model: Model, genes: Genes | None = None, *, ax: Axes | None = None) -> Axes:
    """Plot the hidden proteins of the real cells, or those that a model built by hand simulates.

    Up to eight genes are drawn as mean lines, with a band for the middle half of the cells. More
    are drawn as a heat map of each mean divided by its peak, from the earliest gene to the latest.
    """
    known = any_model(model).genes
    chosen = find_genes(known if genes is None else genes, known)
    names, levels = np.array(known)[chosen], [cells[:, chosen] for cells in _proteins(model)]
    means = np.array([cells.mean(axis=0) for cells in levels])
    time = f"Time ({model.time_unit})"
    if len(chosen) > _MOST_LINES:
        ax = canvas.panel(ax, (4.8, 1.6 + 0.135 * len(chosen)))
        means /= np.maximum(means.max(axis=0), 1e-9)
        order = np.lexsort([np.arange(len(means)) @ means, means.argmax(axis=0)])
        image = ax.imshow(means.T[order], palette.ORDERED, vmin=0, aspect="auto")
        canvas.name_rows(ax, names[order])
        canvas.name_columns(ax, map("{:g}".format, model.times))
        canvas.colour_bar(ax, image, "Share of the gene's own peak")
        canvas.label(ax, "Mean hidden protein", time)
        return ax
    ax, key = canvas.panel(ax, (5, 3.4)), dict[str, Artist]()
    quartiles = np.array([np.quantile(cells, [0.25, 0.75], axis=0) for cells in levels]).T
    for index, name in enumerate(names):
        colour = palette.category(index).colour
        (key[name],) = ax.plot(model.times, means[:, index], "o-", color=colour, markersize=3)
        ax.fill_between(model.times, *quartiles[index], color=colour, alpha=0.15, linewidth=0)
    title = "Hidden proteins: mean, and middle half of the cells"
    canvas.label(ax, title, time, "Protein (1: fully active gene)")
    canvas.legend(ax, key)
    return ax


def _proteins(model: Model) -> list[np.ndarray]:
    """Give a matrix of cells by genes for each time."""
    if not isinstance(model, FittedModel):
        return np.split(
            np.asarray(model.simulate(method="stepped").layers["protein"]), len(model.times)
        )
    course = model.fit.course
    chosen = some_of_each(course.time_index, MOST_CELLS_PER_TIME, np.random.default_rng(0))
    protein = model.fit.hidden.protein[np.ix_(course.gene_order, chosen)].T
    return [protein[course.time_index[chosen] == index] for index in range(len(model.times))]


def _stack(ax: Axes, table: pd.DataFrame, orientation: str) -> dict[str, Artist]:
    """Draw a bar for each row, divided among the columns."""
    places, starts, key = np.arange(len(table)), table.cumsum(axis=1) - table, dict[str, Artist]()
    upright = orientation == "vertical"
    for index, name in enumerate(table):
        style, draw = palette.category(index), ax.bar if upright else ax.barh
        bars: BarContainer = draw(
            places, table[name], 0.8, starts[name], color=style.colour, hatch=style.hatch
        )
        key[name] = bars[0]
        for bar in bars:
            bar.set(edgecolor="white", linewidth=0.4)
    ax.set(**{"ylim" if upright else "xlim": (0, 1)})
    (ax.yaxis if upright else ax.xaxis).set_major_formatter(PercentFormatter(1))
    return key
