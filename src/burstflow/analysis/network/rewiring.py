"""The edges that differ between conditions."""

import numpy as np
import pandas as pd

from burstflow.analysis.network.edges import pair_table, uncertainty
from burstflow.analysis.network.probability import CONFIDENT_PROBABILITY, edge_probabilities
from burstflow.analysis.network.weights import member_weights
from burstflow.errors import InputError
from burstflow.model.system import System


def rewiring_table(system: System, sample: int = 0) -> pd.DataFrame:
    """List every directed pair for each condition but this sample's, in order of score."""
    if len(first_samples := system.networks) < 2:
        raise InputError(
            "This model has one network. To compare conditions, fit it with --network-key "
            "(network_key=)."
        )
    weights = {name: member_weights(system.for_sample(at)) for name, at in first_samples.items()}
    reference, tables = system.samples[sample].network, []
    for name in [name for name in weights if name != reference]:
        differences = weights[name] - weights[reference]
        difference = differences.mean(axis=0)
        columns = uncertainty(differences, differences * np.sign(difference))
        probability = edge_probabilities(columns["score"], columns["stability"])
        table = pair_table(
            system,
            {
                "reference_weight": weights[reference].mean(axis=0),
                "weight": weights[name].mean(axis=0),
                "difference": difference,
                **columns,
                "probability": probability,
                "confident": probability >= CONFIDENT_PROBABILITY,
            },
        )
        tables.append(table.assign(condition=name, reference=reference))
    return pd.concat(tables).sort_values("score", ascending=False, kind="stable", ignore_index=True)
