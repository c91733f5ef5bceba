"""Axes, labels and legends. Everything is set on the figure, and nothing in `rcParams`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, cast

import numpy as np
from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from burstflow.errors import InputError
from burstflow.plotting.palette import GREY

Panels = Axes | Sequence[Axes] | np.ndarray | None
Inches = tuple[float, float]

FONT_SIZE = 9.0
POINTS_PER_INCH = 72
_LEGEND_ROWS = 16
_SWATCH_POINTS = 45
# This marks the figures made here, which may be widened to hold long names.
_OWN = "burstflow"

_detached = ContextVar("detached", default=False)


class _EditableFigure(Figure):
    """A figure whose text stays text when it is saved. Matplotlib's default is Type 3 outlines."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with rc_context({"pdf.fonttype": 42, "ps.fonttype": 42, "svg.fonttype": "none"}):
            super().savefig(*arguments, **options)


@contextmanager
def detached() -> Iterator[None]:
    """Keep new figures from pyplot, which would hold on to them and might open windows."""
    token = _detached.set(True)
    try:
        yield
    finally:
        _detached.reset(token)


def panel(ax: Axes | None, size: Inches) -> Axes:
    return panels(ax, 1, 1, size)[0]


def panels(given: Panels, count: int, columns: int, size: Inches) -> list[Axes]:
    """Return the user's axes, or those of a new figure with `count` panels of this size."""
    if given is None:
        columns = min(columns, count)
        rows = -(-count // columns)
        figure = _new_figure((size[0] * columns, size[1] * rows))
        figure.set_gid(_OWN)
        axes = [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
    elif len(axes := list(np.ravel(np.array(given, object)))) != count:
        raise InputError(f"This figure has {count} panels, and ax= has {len(axes)}.")
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
        ax.tick_params(labelsize=FONT_SIZE)
    return axes


def figure_of(part: Artist) -> Figure:
    return cast(Figure, part.get_figure(root=True))


def literal(text: object) -> str:
    """Escape a user's name, so that matplotlib does not read it as mathematics."""
    return str(text).replace("$", r"\$")


def label(ax: Axes, title: str = "", x: str = "", y: str = "") -> None:
    ax.set_title(literal(title), fontsize=FONT_SIZE + 1, loc="left")
    ax.set_xlabel(literal(x), fontsize=FONT_SIZE)
    ax.set_ylabel(literal(y), fontsize=FONT_SIZE)


def name_rows(ax: Axes, names: Iterable[object]) -> None:
    """Label rows 0, 1, ... from the top, in the largest font that keeps them apart."""
    texts = list(map(literal, names))
    ax.set_yticks(range(len(texts)), texts, fontsize=_fitting(points_of(ax)[1], len(texts)))
    ax.set_ylim(max(len(texts), 1) - 0.5, -0.5)
    _widen(ax, text_widths(texts).max())


def name_columns(ax: Axes, names: Iterable[object]) -> None:
    """Label columns 0, 1, ..., turning the names if they would not fit side by side."""
    texts, width = list(map(literal, names)), points_of(ax)[0]
    crowded = 0.7 * FONT_SIZE * max(map(len, texts)) * len(texts) > width
    size = _fitting(width, len(texts))
    ax.set_xticks(range(len(texts)), texts, fontsize=size, rotation=90 if crowded else 0)


def points_of(ax: Axes) -> np.ndarray:
    """Measure the width and height of the axes, in points."""
    return np.array(ax.bbox.size) * POINTS_PER_INCH / figure_of(ax).dpi


def text_widths(texts: Iterable[str]) -> np.ndarray:
    """Measure the width of each text, in points."""
    font, measure = FontProperties(size=FONT_SIZE), text_to_path.get_text_width_height_descent
    return np.array([measure(text, font, False)[0] if text else 0 for text in texts])


def legend(on: Axes | Figure, entries: Mapping[str, Artist], **placement: Any) -> None:
    """Add a legend, by default to the right of the axes, where it covers nothing."""
    if not entries:
        return
    if not placement:
        columns = -(-len(entries) // _LEGEND_ROWS)
        placement = {"loc": "upper left", "bbox_to_anchor": (1, 1), "ncols": columns}
        lines = [line for entry in entries for line in entry.split("\n")]
        _widen(on, columns * (text_widths(lines).max() + _SWATCH_POINTS))
    texts = list(map(literal, entries))
    on.legend(list(entries.values()), texts, frameon=False, fontsize=FONT_SIZE, **placement)


def colour_bar(ax: Axes, image: Any, text: str) -> None:
    """Add a colour bar whose size does not grow with the figure."""
    shrink = min(1, 170 / points_of(ax)[1])
    clipped = np.abs(image.get_array()).max() > image.norm.vmax
    bar = ax.figure.colorbar(
        image,
        ax=ax,
        shrink=shrink,
        aspect=16,
        pad=0.02,
        anchor=(0, 1),
        extend="both" if clipped else "neither",
    )
    bar.set_label(literal(text), fontsize=FONT_SIZE)
    bar.ax.tick_params(labelsize=FONT_SIZE)


def say_empty(ax: Axes, text: str) -> Axes:
    ax.text(0.5, 0.5, literal(text), ha="center", va="center", color=GREY, transform=ax.transAxes)
    ax.set_axis_off()
    return ax


def _widen(part: Artist, points: float) -> None:
    if (figure := figure_of(part)).get_gid() == _OWN:
        figure.set_figwidth(figure.get_figwidth() + points / POINTS_PER_INCH)


def _fitting(points: float, count: int) -> float:
    return min(FONT_SIZE, 0.95 * points / max(count, 1))


def _new_figure(size: Inches) -> Figure:
    if _detached.get():
        return _EditableFigure(size, layout="constrained")
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, layout="constrained", FigureClass=_EditableFigure)
