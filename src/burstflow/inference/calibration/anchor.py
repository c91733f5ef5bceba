"""Values from the mixture and from the user. Calibration's unknowns are departures from these."""

import equinox as eqx
import numpy as np
from jaxtyping import Bool, Float

from burstflow.arrays import Array
from burstflow.inference.beliefs import Beliefs, EdgeBeliefs
from burstflow.inference.calibration.features import Features, choose_features
from burstflow.inference.growth import fit_growth
from burstflow.inference.mixture import Mixture
from burstflow.inference.panel import Panel
from burstflow.model.growth import Growth


class Anchor(eqx.Module):
    mrna_decay: Float[Array, " genes"]
    protein_decay: Float[Array, " genes"]
    peak_shape: Float[Array, " genes"]
    peak_count: Float[Array, " genes"]
    levels: Float[Array, "modes genes"]
    centre: Float[Array, " sources"]
    """Each source's mean level. Measuring from it frees the weights from the basal logits."""
    mean_logit: Float[Array, "layers genes"]
    own_basal: Bool[Array, " samples"]
    edges: EdgeBeliefs
    growth: Growth | None
    features: Features


def make_anchor(
    mixture: Mixture, beliefs: Beliefs, panel: Panel, own_basal: Bool[np.ndarray, " samples"]
) -> Anchor:
    # Few cells are ever fully active, so the mixture's active mode falls short of the peak.
    peak_count = np.maximum(mixture.burst_size * np.maximum(mixture.shapes[-1], 1.5), 0.3)
    later = ~panel.is_first
    activity = np.clip(mixture.mean_count[later].mean(axis=0) / peak_count, 0.01, 0.95)
    shares = mixture.shares[later].mean(axis=0) + 0.01
    has_two_modes = mixture.levels[1] == 1
    odds = np.where(has_two_modes, activity / (1 - activity), shares[1:] / shares[0])
    return Anchor(
        mrna_decay=beliefs.mrna_decay,
        protein_decay=beliefs.protein_decay,
        peak_shape=np.maximum(mixture.shapes[-1], 2),
        peak_count=peak_count,
        levels=mixture.levels,
        centre=np.concatenate([panel.conditions.stimulus[later].mean(axis=0), activity]),
        mean_logit=np.log(odds),
        own_basal=own_basal,
        edges=beliefs.edges,
        growth=fit_growth(panel, peak_count),
        features=choose_features(peak_count, mixture.levels),
    )
