"""The network as a table."""

import numpy as np
import pandas as pd
from jaxtyping import Float

from burstflow.model.system import System


def member_weights(system: System) -> Float[np.ndarray, "members sources targets"]:
    """Each member's weights, with the stimuli as the first sources."""
    network = system.ensemble.parameters.network
    return np.concatenate([network.stimulus_weights, network.weights], axis=-2)[:, -1].astype(float)


def edge_table(system: System) -> pd.DataFrame:
    """Every directed pair once, best first."""
    weight = member_weights(system).mean(axis=0).ravel()
    pairs = pd.MultiIndex.from_product(
        [system.stimuli + system.genes, system.genes], names=["source", "target"]
    )
    table = pd.DataFrame({"weight": weight, "score": np.abs(weight), "confident": False}, pairs)
    return table.reset_index().sort_values(
        "score", ascending=False, kind="stable", ignore_index=True
    )
