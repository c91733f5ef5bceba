"""Embeddings of real and simulated cells, with their velocities and predicted shifts."""

from collections.abc import Sequence
from typing import Literal, Unpack, get_args

import anndata as ad
import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from burstflow.analysis.cells.cell_types import name_cells
from burstflow.analysis.cells.export import cell_velocities
from burstflow.analysis.perturbation.interventions import PerturbationOptions, make_plan
from burstflow.api.execution import Seed, seed_from
from burstflow.api.fitted import FittedModel
from burstflow.api.model import Model
from burstflow.names import locate
from burstflow.plotting import canvas, palette
from burstflow.plotting.comparison import Comparison, comparison_of, model_of, some_of_each
from burstflow.plotting.projection import (
    Features,
    Plane,
    check_method,
    embed,
    own_plane,
    place_beside,
    project_velocities,
    smooth_field,
)
from burstflow.plotting.requests import fitted_model

Colouring = Literal["time", "cell_type"]
Styles = dict[str, palette.Style]

_MOST_CELLS = 2000


def embedding(
    model: Model | Comparison,
    method: str = "umap",
    *,
    adata: ad.AnnData | None = None,
    color: Colouring | None = None,
    rng: Seed = 0,
    ax: canvas.Panels = None,
) -> Figure:
    """Plot the data, the mixture and the simulation side by side, on one joint embedding.

    Args:
        method: `"umap"`, `"phate"` or `"pca"`, which is by far the quickest. With `adata`, it
            is a key of its `obsm`, such as `"X_umap"`. A simulated cell is then drawn where the
            real cell that is most like it lies.
        adata: Your own cells, which are matched to the fitted ones by name.
        color: `"time"` or `"cell_type"`. By default, a row of panels for each.
    """
    own = _user_plane(model_of(model), method, adata)
    colourings = get_args(Colouring) if color is None else (color,)
    for colouring in colourings:
        locate(colouring, get_args(Colouring), "colouring")
    comparison = comparison_of(model).matched(_MOST_CELLS)
    sources, times = comparison.cells, comparison.first.times
    logs = np.concatenate([one.logs for one in sources.values()])
    if own is None:
        joint = embed(logs, method, seed_from(rng))
    else:
        real = own[comparison.first.origin]
        # A cell whose nearest real cell has no place is left out with it.
        others = place_beside(logs[len(real) :], logs[: len(real)], real)
        joint = np.concatenate([real, others])
    planes = dict(zip(sources, np.split(joint, len(sources)), strict=True))
    axes = iter(canvas.panels(ax, len(sources) * len(colourings), len(sources), (3, 3.1)))
    for colouring in colourings:
        if colouring == "time":
            styles = _time_styles(times, comparison.model.time_unit)
            groups = {name: np.searchsorted(times, one.time) for name, one in sources.items()}
        else:
            styles = _type_styles(comparison.classifier.types)
            groups = {name: comparison.types_of(name) for name in sources}
        for name, plane in planes.items():
            _scatter(panel := next(axes), plane, groups[name], styles, name.capitalize(), method)
            panel.update_datalim(joint[np.isfinite(joint).all(axis=1)])
            panel.autoscale_view()
        canvas.legend(panel, _key(styles))
    return canvas.figure_of(panel)


def velocity(
    model: Model,
    method: str = "pca",
    *,
    adata: ad.AnnData | None = None,
    space: Literal["protein", "mrna"] = "protein",
    color: Colouring = "time",
    rng: Seed = 0,
    ax: Axes | None = None,
) -> Axes:
    """Plot the real cells' velocities as streamlines over an embedding.

    Args:
        method: The embedding, as for `embedding`. UMAP tends to split proteins by time.
        space: Embed the hidden proteins, or the mRNA behind the counts.
        color: `"time"` or `"cell_type"`.
    """
    fitted = fitted_model(model, "Showing velocities")
    locate(space, ("protein", "mrna"), "space")
    own, moving = _user_plane(fitted, method, adata), cell_velocities(model.system, fitted.fit)
    levels, changes = (
        (fitted.fit.hidden.protein, moving.protein_velocity)
        if space == "protein"
        else (moving.mrna, moving.mrna_velocity)
    )
    # Scaling keeps any one gene from dominating. Logarithms would bias the mean velocity.
    scale = np.maximum(np.quantile(levels, 0.99, axis=1), 1)
    title = f"{'Protein' if space == 'protein' else 'mRNA'} velocity"
    ax, (x, y, field) = _cells_and_field(
        fitted, levels.T / scale, changes.T / scale, method, own, color, title, rng, ax
    )
    speed = np.nan_to_num(np.hypot(*field))
    if speed.any():
        width = 0.3 + 1.1 * np.minimum(speed / np.quantile(speed[speed > 0], 0.9), 1)
        ax.use_sticky_edges = False
        across, up = field
        ax.streamplot(x, y, across, up, 1.3, linewidth=width, color=palette.INK, arrowsize=0.8)
    return ax


def shifts(
    model: Model,
    method: str = "pca",
    *,
    adata: ad.AnnData | None = None,
    after: float | None = None,
    color: Colouring = "cell_type",
    rng: Seed = 0,
    ax: Axes | None = None,
    **perturbation: Unpack[PerturbationOptions],
) -> Axes:
    """Plot where a perturbation would push the real cells, as arrows over an embedding.

    The arrows leave out the targeted genes' own change. Their lengths are relative to the longest.

    Args:
        method: The embedding, as for `embedding`, with your own in `adata`.
        **perturbation: A perturbation, which acts for the time `after`, as for `model.shifts`.
    """
    fitted = fitted_model(model, "Showing shifts")
    own, course = _user_plane(fitted, method, adata), fitted.fit.course
    table = fitted.shifts(after=after, **perturbation)
    plan = make_plan(model.system, perturbation, np.inf)
    changes = course.cells.from_user_order(table[list(course.genes)].to_numpy())
    levels = np.log1p(cell_velocities(model.system, fitted.fit).mrna.T)
    changes = changes * ~plan.targeted(model.system)
    ax, (x, y, field) = _cells_and_field(
        fitted, levels, changes, method, own, color, f"Shift under {plan}", rng, ax
    )
    # Arrows need more room than streamlines, so every other point of the grid has one.
    x, y, field = x[::2], y[::2], field[:, ::2, ::2]
    spacing = np.array([x[1] - x[0], y[1] - y[0]])[:, None, None]
    if longest := np.nan_to_num(np.hypot(*field / spacing)).max():
        across, up = 1.4 * field / longest
        ax.quiver(
            x, y, across, up, angles="xy", scale_units="xy", scale=1, color=palette.INK, width=0.004
        )
    return ax


def _user_plane(model: Model, method: str, adata: ad.AnnData | None) -> Plane | None:
    """Give the real cells' places in the user's embedding, or None if one is to be computed."""
    if adata is None:
        check_method(method)
        return None
    cells = fitted_model(model, "Your own embedding").fit.course.cells
    return cells.from_user_order(own_plane(method, adata, cells.to_user_order(cells.name)))


def _cells_and_field(
    model: FittedModel,
    features: Features,
    arrows: Features,
    method: str,
    own: Plane | None,
    color: Colouring,
    title: str,
    rng: Seed,
    ax: Axes | None,
) -> tuple[Axes, tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Draw some of the real cells, and give their arrows as a field on the same plane."""
    locate(color, get_args(Colouring), "colouring")
    course, seed = model.fit.course, seed_from(rng)
    placed = np.arange(len(features)) if own is None else np.flatnonzero(np.isfinite(own).all(1))
    each = max(_MOST_CELLS // len(model.times), 1)
    chosen = placed[some_of_each(course.time_index[placed], each, np.random.default_rng(seed))]
    if color == "time":
        styles, groups = _time_styles(course.clock.times, model.time_unit), course.time_index
    else:
        types, groups = np.unique(name_cells(course, model.fit.settings.seed), return_inverse=True)
        styles = _type_styles(types.tolist())
    plane = embed(features[chosen], method, seed) if own is None else own[chosen]
    _scatter(ax := canvas.panel(ax, (4.6, 4.4)), plane, groups[chosen], styles, title, method)
    canvas.legend(ax, _key(styles))
    return ax, smooth_field(plane, project_velocities(features[chosen], arrows[chosen], plane))


def _time_styles(times: np.ndarray, unit: str) -> Styles:
    colours = colormaps[palette.ORDERED](np.linspace(0, 0.95, len(times)))
    return {
        f"{time:.10g} {unit}": palette.Style(to_hex(colour), "", "o")
        for time, colour in zip(times, colours, strict=True)
    }


def _type_styles(types: Sequence[str]) -> Styles:
    return {name: palette.category(index) for index, name in enumerate(types)}


def _scatter(
    ax: Axes, plane: Plane, groups: np.ndarray, styles: Styles, title: str, method: str
) -> None:
    """Draw the cells in their random order, so that no group is painted over the others."""
    colours, _, markers = np.array(list(styles.values()))[groups].T
    size = float(np.clip(12_000 / len(plane), 6, 25))
    for marker in np.unique(markers):
        own = markers == marker
        x, y = plane[own].T
        ax.scatter(x, y, size, colours[own], marker=marker, alpha=0.75, lw=0, rasterized=True)
    ax.set(xticks=[], yticks=[])
    axis = method.removeprefix("X_").upper().replace("PCA", "PC")
    canvas.label(ax, title, f"{axis} 1", f"{axis} 2")


def _key(styles: Styles) -> dict[str, Artist]:
    return {
        name: Line2D([], [], color=style.colour, marker=style.marker, linestyle="")
        for name, style in styles.items()
    }
