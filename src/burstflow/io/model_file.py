"""The model file: one AnnData, with the real cells in its usual places and the rest in `uns`."""

import zlib
from dataclasses import dataclass
from typing import Any

import anndata as ad
import numpy as np

from burstflow.errors import InputError
from burstflow.inference.pipeline import Inference, Settings
from burstflow.io.course import TimeCourse
from burstflow.io.files import Location, read_h5ad
from burstflow.io.records import from_tree, to_tree
from burstflow.model.system import System
from burstflow.model.targets import Targets

FORMAT_VERSION = 1
_KEY = "burstflow"
_HIDDEN_LAYERS = ("protein", "activity", "mode")


@dataclass(frozen=True)
class OutsideGenes:
    """The measured genes that are not in the network, fitted as its targets."""

    explained: tuple[str, ...]
    fits: Targets | None
    """Of the explained genes, if there are any."""
    unexplained: tuple[str, ...]


@dataclass(frozen=True)
class Fit:
    """Where a fitted model came from, and what was learnt about its cells."""

    course: TimeCourse
    settings: Settings
    inference: Inference
    versions: tuple[str, ...]
    """Of the packages that the result depends on, as `name==version`."""
    device: str
    outside: OutsideGenes | None = None


def pack_model(adata: ad.AnnData, system: System, fit: Fit | None) -> ad.AnnData:
    """Add to the model's own AnnData all else that is needed to rebuild the model."""
    contents: dict[str, Any] = {"format_version": FORMAT_VERSION, "system": to_tree(system)}
    if fit is not None:
        contents["checksum"] = _checksum(adata)
        contents["fit"] = tree = to_tree(fit)
        # These are large, and the AnnData has them already.
        del tree["course"]["counts"], tree["course"]["cell_names"]
        for name in (*_HIDDEN_LAYERS, "coupling"):
            del tree["inference"]["hidden"][name]
    adata.uns[_KEY] = contents
    return adata


def read_model(location: Location) -> tuple[System, Fit | None]:
    adata = read_h5ad(location)
    if "format_version" not in adata.uns.get(_KEY, {}):
        raise InputError(f"{location} is not a burstflow model. Make one with `burstflow fit`.")
    contents = adata.uns[_KEY]
    if contents["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{location} has model format {contents['format_version']}, and this burstflow reads "
            f"up to format {FORMAT_VERSION}. Upgrade burstflow."
        )
    try:
        if "fit" in contents and contents["checksum"] != _checksum(adata):
            raise KeyError("its cells, genes or counts are not those fitted")
        system = from_tree(System, contents["system"])
        return system, _read_fit(adata, contents["fit"]) if "fit" in contents else None
    except (KeyError, IndexError) as error:
        raise InputError(
            f"{location} was changed after it was saved ({error}). Use the original, or fit again."
        ) from error


def _checksum(adata: ad.AnnData) -> int:
    names = "\n".join([*adata.obs_names, *adata.var_names]).encode()
    counts = np.ascontiguousarray(adata.X, "<f4").data if isinstance(adata.X, np.ndarray) else b""
    return zlib.crc32(counts, zlib.crc32(names))


def _read_fit(adata: ad.AnnData, tree: dict[str, Any]) -> Fit:
    course = tree["course"]
    cells, genes = np.argsort(course["cell_order"]), np.argsort(course["gene_order"])

    def canonical(matrix: np.ndarray) -> np.ndarray:
        return matrix[np.ix_(cells, genes)]

    course.update(counts=canonical(adata.X), cell_names=adata.obs_names.to_numpy(str)[cells])
    tree["inference"]["hidden"].update(
        {name: canonical(adata.layers[name]).T for name in _HIDDEN_LAYERS},
        coupling=adata.obsp["coupling"][cells][:, cells],
    )
    return from_tree(Fit, tree)
