"""A fit's velocities and proteins, against each cell's true hidden state."""

import anndata as ad
import numpy as np

import burstflow as bf
from benchmarks.scoring import weighted_cosine


def score_hidden_state(model: bf.Model, truth: bf.Model, data: ad.AnnData) -> dict[str, float]:
    kinetics, found, true = truth.kinetics(), model.to_adata().layers, data.layers
    peak_count = (kinetics["peak_shape"] * kinetics["burst_size"]).to_numpy()
    mrna = kinetics["d0"].to_numpy() * (peak_count * true["activity"] - true["mrna"])
    protein = kinetics["d1"].to_numpy() * (true["activity"] - true["protein"])
    return {
        "mRNA velocity": weighted_cosine(found["velocity"], mrna),
        "protein velocity": weighted_cosine(found["protein_velocity"], protein),
        "protein correlation": np.corrcoef(found["protein"].ravel(), true["protein"].ravel())[0, 1],
    }
