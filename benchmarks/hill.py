"""Data from another model: Hill functions and Gaussian noise, with no bursts and no sigmoid."""

import anndata as ad
import numpy as np
import pandas as pd

import burstflow as bf

_STEP_HOURS = 0.25
_NOISE = 0.35


def hill_course(topology: bf.Model, n_cells: int, seed: int) -> ad.AnnData:
    """A gene is on when any of its activators is, if it has some, and none of its repressors."""
    rng, described = np.random.default_rng(seed), topology.to_adata()
    signs = np.sign(np.vstack([described.varm["stimulus_weight"].T, described.varp["weight"]]))
    mrna_decay, protein_decay = described.var[["d0", "d1"]].to_numpy().T
    threshold = rng.uniform(0.3, 0.6, (len(signs), 1))

    def production(protein: np.ndarray, stimulus: bool) -> np.ndarray:
        sources = np.column_stack([np.full(len(protein), stimulus), protein])
        log_unbound = -np.log1p((sources / threshold.T) ** 4)
        activated = np.where((signs > 0).any(axis=0), -np.expm1(log_unbound @ (signs > 0)), 1)
        return 0.02 + 0.98 * activated * np.exp(log_unbound @ (signs < 0))

    def snapshot(time: float) -> np.ndarray:
        mrna = protein = np.zeros((n_cells, described.n_vars))
        for now in np.arange(-96, time, _STEP_HOURS):
            made, turnover = production(protein, now >= 0), mrna_decay * _STEP_HOURS
            shock = _NOISE * np.sqrt((made + mrna) * turnover) * rng.standard_normal(mrna.shape)
            protein = protein + protein_decay * _STEP_HOURS * (mrna - protein)
            mrna = np.maximum(mrna + turnover * (made - mrna) + shock, 0)
        return rng.poisson(30 * mrna)

    obs = pd.DataFrame({"time": np.repeat(topology.times, n_cells)}).rename(index=str)
    return ad.AnnData(
        np.vstack([snapshot(time) for time in topology.times]),
        obs=obs,
        var=described.var[["d0", "d1"]],
        uns={"true_edges": topology.edges().query("weight != 0")},
    )
