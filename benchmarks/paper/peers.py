"""Other methods. Those with a maintained Python package are run; the rest are quoted."""

import anndata as ad
import numpy as np
import pandas as pd

QUOTED = ["CardamomOT", "ReferenceFitting", "GENIE3", "SINCERITIES", "PIDC"]


def _edges(weights: np.ndarray, data: ad.AnnData) -> pd.DataFrame:
    """From a square matrix with regulators in rows, and the stimulus first."""
    pairs = pd.MultiIndex.from_product(
        [["stimulus", *data.var_names], data.var_names], names=["source", "target"]
    )
    scores = np.abs(np.nan_to_num(weights[:, 1:])).ravel()
    return pd.DataFrame({"score": scores, "confident": False}, pairs).reset_index()


def pearson(data: ad.AnnData) -> pd.DataFrame:
    return _edges(np.corrcoef(np.column_stack([data.obs["time"] > 0, data.X]).T), data)


def cardamom(data: ad.AnnData) -> pd.DataFrame:
    from cardamom import NetworkModel

    model = NetworkModel(data.n_vars)
    model.fit(np.column_stack([data.obs["time"], data.X]).astype(int))
    return _edges(model.inter, data)
