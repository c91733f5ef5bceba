"""Figures of a predicted perturbation and of a screen."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.ticker import PercentFormatter

from burstflow.analysis.perturbation.interventions import NO_BACKGROUND, background_of
from burstflow.analysis.perturbation.prediction import Perturbation
from burstflow.errors import InputError
from burstflow.names import listing
from burstflow.plotting import canvas, palette
from burstflow.plotting.requests import Genes, find_genes, find_time, positive

_POPULATIONS = {
    "data": ("data", palette.GREY),
    "wild_type": ("wild type", palette.BLUE),
    "single_gene": ("single-gene control", palette.SKY),
    "perturbed": ("perturbed, 90% interval", palette.VERMILION),
}
_DOUBTS = {"unknown": "unknown: the gene varies too little", "extrapolated": "extrapolated"}
_NON_REGULATOR = "unknown: not a regulator in this fit;\nname it in --regulators"


def perturbation(
    result: Perturbation, time: float | None = None, *, ax: Axes | None = None
) -> Axes:
    """Plot each cell type's share at one time, which by default is the last.

    There are bars for the data, the wild type, the single-gene control and the perturbed cells.
    """
    table = _at(_checked(result).fates, time)
    populations = [column for column in _POPULATIONS if table[column].notna().any()]
    ax, key = canvas.panel(ax, (3.4, 1.3 + 0.5 * len(table))), dict[str, Artist]()
    thickness = 0.8 / len(populations)
    for place, column in enumerate(populations):
        name, colour = _POPULATIONS[column]
        if column == "wild_type" and result.background != NO_BACKGROUND:
            name = "background alone"
        rows = np.arange(len(table)) + thickness * (place + 0.5) - 0.4
        key[name] = ax.barh(rows, table[column], thickness, color=colour)[0]
    interval = ((table["wild_type"] + table[bound]).clip(0, 1) for bound in ("lower", "upper"))
    ax.hlines(rows, *interval, color=palette.INK, linewidth=1)
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    canvas.name_rows(ax, table["cell_type"])
    canvas.label(ax, _title(result, table), "Share of cells")
    canvas.legend(ax, key)
    return ax


def gene_changes(
    result: Perturbation,
    genes: Genes | None = None,
    time: float | None = None,
    *,
    n_genes: int = 12,
    ax: Axes | None = None,
) -> Axes:
    """Plot changes in genes: by default, the largest among the network's untargeted genes."""
    table = _at(_checked(result).genes, time)
    if genes is None:
        moved = table.query("in_network and not targeted and change != 0")
        shown = moved.sort_values("change", key=np.abs, ascending=False)
        shown = shown.head(positive(n_genes, "n_genes"))
    else:
        shown = table.iloc[find_genes(genes, list(table["gene"]))]
    if genes is None and result.non_regulators:
        shown = shown.head(0)
    ax = canvas.panel(ax, (4.2, 1.3 + 0.22 * len(shown)))
    if shown.empty:
        text = _title(result, table) if result.unknown else "No other gene changes"
        return canvas.say_empty(ax, text)
    _ranking(ax, shown["gene"], shown, "change")
    canvas.label(ax, _title(result, table), "Change in mean log1p count, 90% interval")
    return ax


def screen(table: pd.DataFrame, *, n_conditions: int = 20, ax: Axes | None = None) -> Axes:
    """Plot the first rows of a table from `model.screen`. Predictions in doubt are hollow."""
    if not {"condition", "effect", "lower", "upper", *_DOUBTS} <= set(
        getattr(table, "columns", ())
    ):
        raise InputError("Give the table that model.screen() returns.")
    shown = table.head(positive(n_conditions, "n_conditions"))
    ax = canvas.panel(ax, (5, 1.4 + 0.24 * len(shown)))
    if shown.empty:
        return canvas.say_empty(ax, "No conditions")
    # A non-regulator's interval would dwarf the others, so a question mark stands for it.
    barred = shown.get("non_regulator", pd.Series(False, shown.index))
    hidden = shown.filter(["lower", "upper", "through_network"]).mask(barred, axis=0)
    shown = shown.assign(**hidden, unknown=shown["unknown"] & ~barred)
    bars, key = _ranking(ax, shown["condition"], shown, "effect"), dict[str, Artist]()
    for row in np.flatnonzero(barred):
        bars[row].set(edgecolor=bars[row].get_facecolor(), facecolor="none")
        (key[_NON_REGULATOR],) = ax.plot(
            0, row, marker="$?$", ms=8, ls="", color=palette.INK, mew=0
        )
    for (column, name), hatch in zip(reversed(_DOUBTS.items()), ("////", "...."), strict=True):
        for row in np.flatnonzero(shown[column]):
            bar = key[name] = bars[row]
            bar.set(edgecolor=bar.get_facecolor(), facecolor="none", hatch=hatch)
    if "through_network" in shown:
        (key["through the network"],) = ax.plot(
            shown["through_network"], range(len(shown)), "D", ms=4, color=palette.INK, mfc="white"
        )
    if "label_accuracy" in shown:
        ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:zg}%")
        ax.locator_params("x", nbins=6)
        effect = f"Change in the share of {shown['target'].iloc[0]}"
    elif "target" in shown:
        effect = f"Change in the mean log1p count of {listing(shown['target'].iloc[0].split(', '))}"
    else:
        effect = "Shift of the other genes' mean log1p counts"
    title = f"{len(shown)} of {len(table)} conditions, at time {shown['time'].iloc[0]:g}"
    canvas.label(ax, title + _background_line(table), f"{effect}, 90% interval")
    canvas.legend(ax, key)
    return ax


def _checked(result: Perturbation) -> Perturbation:
    if not isinstance(result, Perturbation):
        raise InputError("Give the result of model.perturb(), as in model.perturb(ko='Sox2').")
    return result


def _at(table: pd.DataFrame, time: float | None) -> pd.DataFrame:
    wanted = table["time"].max() if time is None else find_time(time, table["time"])
    return table[table["time"] == wanted]


def _title(result: Perturbation, table: pd.DataFrame) -> str:
    texts = _DOUBTS | {"unknown": _NON_REGULATOR} if result.non_regulators else _DOUBTS
    doubts = [f"\n{text.capitalize()}" for column, text in texts.items() if table[column].any()]
    heading = f"{result.condition}, at time {table['time'].iloc[0]:g}"
    return heading + _background_line(table) + "".join(doubts)


def _background_line(table: pd.DataFrame) -> str:
    background = background_of(table)
    return "" if background == NO_BACKGROUND else f"\nBackground: {background}"


def _ranking(ax: Axes, names: pd.Series, table: pd.DataFrame, column: str) -> list[Rectangle]:
    rows = np.arange(len(table))
    colours = [palette.SKY if value > 0 else palette.ORANGE for value in table[column]]
    bars = ax.barh(rows, table[column], 0.7, color=colours)
    ax.hlines(rows, table["lower"], table["upper"], color=palette.INK, linewidth=1)
    ax.axvline(0, color=palette.GREY, linewidth=0.6)
    canvas.name_rows(ax, names)
    return list(bars)
