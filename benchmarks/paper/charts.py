"""How the paper's tables are drawn and kept."""

from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from burstflow.plotting.palette import category

FOLDER = Path("paper")
Out = Annotated[Path, typer.Option(help="The folder for the tables and the pictures.")]


def panels(rows: int, columns: int, size: tuple[float, float], **sharing: bool | str) -> list[Axes]:
    figure = Figure((size[0] * columns, size[1] * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **sharing).ravel())
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
    return axes


def bars(ax: Axes, runs: pd.DataFrame, x: str, y: str, by: str = "method") -> None:
    """The mean of the runs, and its standard error."""
    places, names = runs[x].unique(), runs[by].unique()
    width = 0.84 / len(names)
    for number, name in enumerate(names):
        found = runs[runs[by] == name].groupby(x)[y].agg(["mean", "sem"]).reindex(places)
        if found["mean"].notna().any():
            at = np.arange(len(places)) + (number + 0.5) * width - 0.42
            look = {"color": category(number).colour, "error_kw": {"linewidth": 0.7}}
            ax.bar(at, found["mean"], width, yerr=found["sem"], label=name, **look)
    ax.set_xticks(range(len(places)), places)
    ax.set_ylabel(y)


def lines(ax: Axes, runs: pd.DataFrame, x: str, y: str, by: str = "method") -> None:
    """As `bars`, along a number."""
    for number, (name, own) in enumerate(runs.groupby(by, sort=False)):
        found, colour = own.groupby(x)[y].agg(["mean", "sem"]), category(number).colour
        ax.errorbar(found.index, found["mean"], found["sem"], fmt="o-", color=colour, label=name)
    ax.set(xlabel=x, ylabel=y)


def add_key(ax: Axes, columns: int = 4) -> None:
    ax.figure.legend(
        *ax.get_legend_handles_labels(), loc="outside lower center", ncols=columns, frameon=False
    )


def keep(result: Figure | pd.DataFrame, out: Path, name: str) -> None:
    out.mkdir(parents=True, exist_ok=True)
    if isinstance(result, pd.DataFrame):
        result.to_csv(out / f"{name}.csv", index=False)
    else:
        result.savefig(out / f"{name}.png", dpi=100)
        pyplot.close(result)
