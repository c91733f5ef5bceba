"""Finding the raw counts in an AnnData."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import anndata as ad
import numpy as np
import pandas as pd
from scipy import sparse

from burstflow.errors import InputError
from burstflow.io.names import locate

Matrix: TypeAlias = np.ndarray | sparse.csr_array

_COUNTS_NAME = re.compile(r"count|^raw|^umis?$", re.IGNORECASE)
_NOT_RAW_COUNTS = re.compile(
    r"unspliced|ambiguous|nascent|imput|denois|norm|scaled|sct", re.IGNORECASE
)
_LARGEST_COUNT = 2**24  # Single precision holds whole numbers up to here.
_VALUES_PER_CHECK = 2**22


@dataclass(frozen=True)
class Counts:
    matrix: Matrix
    var: pd.DataFrame
    place: str
    """Where they were found, as the user would write it."""


def find_counts(adata: ad.AnnData, layer: str | None) -> Counts:
    """The named layer, or else the first likely place whose values are all counts."""
    faults = []
    for place, stored, var in _places(adata, layer):
        matrix = _in_memory(stored)
        if (fault := _fault(matrix)) is None:
            return Counts(matrix, var, place)
        faults.append(f"{place} has {fault}")
    raise InputError(
        f"Found no raw counts: {'; '.join(faults) or 'the data have no matrix'}. The model needs "
        "whole, unnormalised counts; name the layer that holds them with --layer (layer=)."
    )


def _places(adata: ad.AnnData, layer: str | None) -> Iterator[tuple[str, object, pd.DataFrame]]:
    layers = list(adata.layers)
    if layer not in (None, "X"):
        locate(layer, layers, "layer")
        yield f"layers[{layer!r}]", adata.layers[layer], adata.var
        return
    named = [
        name for name in layers if _COUNTS_NAME.search(name) and not _NOT_RAW_COUNTS.search(name)
    ]
    named.sort(key=lambda name: (name != "counts_raw", name != "counts", name))
    if layer is None:
        yield from ((f"layers[{name!r}]", adata.layers[name], adata.var) for name in named)
    if adata.X is not None:
        yield "X", adata.X, adata.var
    if layer is None and adata.raw is not None:
        # Choosing genes leaves `.raw` as wide as it was.
        kept = adata.raw.var_names.isin(adata.var_names)
        if adata.var_names.isin(adata.raw.var_names).all():
            yield "raw.X", _in_memory(adata.raw.X)[:, kept], adata.raw.var[kept]


def _in_memory(stored: object) -> Matrix:
    if isinstance(stored, ad.abc.CSRDataset | ad.abc.CSCDataset):
        stored = stored.to_memory()
    return sparse.csr_array(stored) if sparse.issparse(stored) else np.asarray(stored)


def _fault(matrix: Matrix) -> str | None:
    values = matrix.ravel(order="K") if isinstance(matrix, np.ndarray) else matrix.data
    if values.dtype.kind not in "iuf":
        return f"values of type {values.dtype}"
    for start in range(0, len(values), _VALUES_PER_CHECK):
        part = values[start : start + _VALUES_PER_CHECK]
        if not np.isfinite(part).all():
            return "missing (NaN) or infinite values"
        if part.min() < 0:
            return "negative values"
        if (part != np.round(part)).any():
            return "fractional values"
        if float(part.max()) > _LARGEST_COUNT:
            return f"values above the limit of {_LARGEST_COUNT:,}"
    return None
