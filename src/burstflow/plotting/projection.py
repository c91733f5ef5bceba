"""Cells and their velocities in two dimensions."""

from typing import Literal, get_args

import anndata as ad
import numpy as np
import pandas as pd
from jaxtyping import Float
from scipy.spatial.distance import cdist

from burstflow.analysis.cells.annotation import match_names
from burstflow.errors import InputError
from burstflow.names import locate

Method = Literal["umap", "phate", "pca"]
Features = Float[np.ndarray, "cells features"]
Plane = Float[np.ndarray, "cells 2"]

_NEIGHBOURS = 50
_RIDGE = 0.01
_GRID = 40
# A streamline is drawn only where about this many cells lie near.
_FEWEST_NEAR = 1.5


def check_method(method: str) -> None:
    """Refuse a method that `embed` does not compute."""
    if method.startswith("X_"):
        raise InputError(f"To draw on obsm[{method!r}], pass the AnnData that has it as adata=.")
    locate(method, get_args(Method), "method")


def own_plane(method: str, adata: ad.AnnData, cells: np.ndarray) -> Plane:
    """Look up these cells in the user's embedding, with NaN for any that it lacks."""
    key = method if method in adata.obsm or f"X_{method}" not in adata.obsm else f"X_{method}"
    locate(key, list(adata.obsm), "embedding in obsm")
    if (plane := np.asarray(adata.obsm[key], float)).ndim != 2 or plane.shape[1] < 2:
        raise InputError(f"obsm[{key!r}] needs two or more columns to be drawn on.")
    positions = match_names(pd.Index(cells), adata.obs_names, "cells")
    return np.where(positions[:, None] < 0, np.nan, plane[positions, :2])


def place_beside(features: Features, known: Features, plane: Plane) -> Plane:
    """Put each cell where the known cell that is most like it lies."""
    return np.asarray(plane[cdist(features, known).argmin(axis=1)])


def embed(features: Features, method: str, seed: int) -> Plane:
    seed %= 2**32
    if method == "umap":
        from umap import UMAP

        umap = UMAP(min_dist=0.4, random_state=seed, n_jobs=1, compatibility_layout=True)
        return np.asarray(umap.fit_transform(features))
    if method == "phate":
        try:
            from phate import PHATE
        except ImportError as error:
            raise InputError("PHATE is an extra. Add it with: pip install phate") from error
        return np.asarray(PHATE(random_state=seed, verbose=0).fit_transform(features))
    # A column of zeros gives a single gene its second axis.
    centred = np.pad(features - features.mean(axis=0), [(0, 0), (0, 1)])
    return np.asarray(centred @ np.linalg.eigh(centred.T @ centred)[1][:, :-3:-1])


def project_velocities(features: Features, velocities: Features, plane: Plane) -> Plane:
    """Carry velocities into the plane, with no derivative of the embedding.

    Ridge regression writes each velocity as a linear combination of the steps to the cell's
    neighbours. The result is the same combination of those steps in the plane.
    """
    near = np.argsort(cdist(features, features), axis=1)[:, 1 : _NEIGHBOURS + 1]
    steps = (features[near] - features[:, None]).astype(float)
    gram = steps @ steps.swapaxes(1, 2)
    ridge = _RIDGE * np.einsum("cnn->c", gram) / near.shape[1] + 1e-12
    gram += ridge[:, None, None] * np.eye(near.shape[1])
    mix = np.linalg.solve(gram, steps @ velocities[..., None])
    return np.asarray((mix * (plane[near] - plane[:, None])).sum(axis=1))


def smooth_field(plane: Plane, arrows: Plane) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give a grid's x and y, and the mean arrow near each point, or NaN far from all cells."""
    low, size = plane.min(axis=0), np.maximum(np.ptp(plane, axis=0), 1e-6).astype(float)
    ticks = np.linspace(0, 1, _GRID)
    grid = np.stack(np.meshgrid(ticks, ticks), axis=-1).reshape(-1, 2)
    weights = np.exp(-0.5 * (cdist(grid, (plane - low) / size) * _GRID / 1.2) ** 2)
    near = weights.sum(axis=1, keepdims=True)
    field = weights @ arrows / np.where(near > _FEWEST_NEAR, near, np.nan)
    return low[0] + size[0] * ticks, low[1] + size[1] * ticks, field.T.reshape(2, _GRID, _GRID)
