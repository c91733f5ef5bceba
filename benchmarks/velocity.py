"""Velocities and proteins against the truth, as in the paper's Figure 5."""

import numpy as np
import pandas as pd

import burstflow as bf
from benchmarks.published import SMALL_NETWORKS
from benchmarks.scoring import show, verdict, weighted_cosine


def velocity(calibrate: bool = True, replicates: int = 5) -> None:
    """Weighted cosine between inferred velocities and those of each cell's true hidden state."""
    rows = []
    for name in SMALL_NETWORKS:
        truth = bf.datasets.benchmark_network(name)
        kinetics = truth.kinetics()
        peak_count = (kinetics["peak_shape"] * kinetics["burst_size"]).to_numpy()
        for seed in range(replicates):
            data = bf.datasets.time_course(truth, rng=seed)
            found, true = bf.fit(data, calibrate=calibrate).to_adata().layers, data.layers
            mrna = kinetics["d0"].to_numpy() * (peak_count * true["activity"] - true["mrna"])
            protein = kinetics["d1"].to_numpy() * (true["activity"] - true["protein"])
            rows.append(
                {
                    "network": name,
                    "mRNA velocity": weighted_cosine(found["velocity"], mrna),
                    "protein velocity": weighted_cosine(found["protein_velocity"], protein),
                    "protein correlation": np.corrcoef(
                        found["protein"].ravel(), true["protein"].ravel()
                    )[0, 1],
                    "modes right": (found["mode"] == true["mode"]).mean(),
                }
            )
    table = pd.DataFrame(rows).groupby("network", sort=False).mean()
    show("Against the true hidden state", table)
    verdict("lowest mRNA cosine", table["mRNA velocity"].min(), at_least=0.8)
    verdict("lowest protein cosine", table["protein velocity"].min(), at_least=0.75)
