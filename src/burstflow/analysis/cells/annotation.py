"""Writing a fit's results into the user's own AnnData, matched by name."""

from collections.abc import Mapping
from typing import Any

import anndata as ad
import numpy as np
import pandas as pd
from jaxtyping import Int
from scipy import sparse

from burstflow.errors import InputError
from burstflow.names import listing

_LAYERS = ("protein", "activity", "velocity", "protein_velocity")


def match_names(wanted: pd.Index, among: pd.Index, what: str) -> Int[np.ndarray, " wanted"]:
    """Give each wanted name's position, or -1. Repeated names match only in an identical list."""
    if wanted.equals(among):
        return np.arange(len(wanted))
    shared = wanted.intersection(among)
    if shared.empty:
        raise InputError(
            f"The AnnData and the model have no {what} in common: {listing(wanted[:3])} in one, "
            f"and {listing(among[:3])} in the other."
        )
    repeated = shared.intersection(wanted[wanted.duplicated()].union(among[among.duplicated()]))
    if len(repeated):
        raise InputError(
            f"Several {what} share a name, such as {repeated[0]!r}, so they cannot be matched. "
            f"Give all the {what} that were fitted, in their order, or make the names unique and "
            "fit again."
        )
    is_first = ~among.duplicated()
    positions = among[is_first].get_indexer(wanted)
    return np.where(positions < 0, -1, np.flatnonzero(is_first)[positions])


def annotate(
    adata: ad.AnnData,
    genes: pd.Index,
    fitted: ad.AnnData,
    edges: pd.DataFrame,
    prefix: str,
    overwrite: bool,
) -> None:
    """Copy from the model's own AnnData. Nothing is written unless everything can be.

    `genes` names the user's genes as a fit would, which is by symbol where the index has ids.
    """
    results = _results(adata, genes, fitted, edges)
    places = {slot: getattr(adata, slot) for slot in results}
    taken = [
        f"{slot}[{prefix + key!r}]"
        for slot, values in results.items()
        for key in values
        if prefix + key in places[slot]
    ]
    if taken and not overwrite:
        raise InputError(
            f"The AnnData already has {listing(taken)}. Pass another prefix=, or overwrite=True."
        )
    for slot, values in results.items():
        for key, value in values.items():
            places[slot][prefix + key] = value


def _results(
    adata: ad.AnnData, names: pd.Index, fitted: ad.AnnData, edges: pd.DataFrame
) -> dict[str, Mapping[str, Any]]:
    """Arrange the results by the user's cells and genes, with NaN for those not fitted."""
    cells = match_names(adata.obs_names, fitted.obs_names, "cells")
    genes = match_names(names, fitted.var_names, "genes")

    def by_cell(values: Any, columns: Any) -> pd.DataFrame:
        frame = pd.DataFrame(np.asarray(values), columns=list(columns))
        return frame.reindex(cells).set_axis(adata.obs_names)

    fates = by_cell(fitted.obsm["fates"], fitted.uns["fate_names"])
    kinetics = pd.DataFrame(fitted.var)[["d0", "d1"]].reset_index(drop=True).reindex(genes)
    found = np.flatnonzero(cells >= 0)
    pick = sparse.csr_matrix(
        (np.ones(len(found)), (found, cells[found])), (len(cells), len(fitted))
    )
    return {
        # A slash would nest a column's key when the file is saved.
        "obs": {f"fate_{name}".replace("/", "_"): fates[name].to_numpy() for name in fates},
        "obsm": {name: by_cell(fitted.layers[name], fitted.var_names) for name in _LAYERS},
        "obsp": {"coupling": pick @ fitted.obsp["coupling"] @ pick.T},
        "var": {"in_network": genes >= 0} | {name: kinetics[name].to_numpy() for name in kinetics},
        "uns": {"edges": edges},
    }
