"""The given growth rates: as masses for transport, and as a rule for simulated cells."""

import numpy as np
from jaxtyping import Float

from burstflow.arrays import Array
from burstflow.inference.calibration.features import feature_scale
from burstflow.inference.panel import Panel
from burstflow.model.growth import Growth

_RIDGE = 0.002
# However fast a cell dies, it keeps enough mass for transport to find it a descendant.
_SMALLEST_LOG_MASS = -8.0


def grown_mass(log_growth: Float[Array, " cells"]) -> Float[Array, " cells"]:
    """Each source's share of the mass that transport carries."""
    relative = (log_growth - log_growth.max()).clip(_SMALLEST_LOG_MASS)
    mass = log_growth.__array_namespace__().exp(relative)
    return mass / mass.sum()


def fit_growth(panel: Panel, peak_count: Float[Array, " genes"]) -> Growth | None:
    """Regress the rates, within each snapshot, on calibration's bounded feature of each count.

    That feature's mean, given a cell's mRNA, is the saturating function that `Growth` weighs.
    None if the rates do not differ within any snapshot, for then they change no composition.
    """
    present, rate = np.asarray(panel.present), np.asarray(panel.growth_rate)
    if not np.ptp(rate, axis=1).any():
        return None
    scale = feature_scale(peak_count)
    features = 1 - (1 - scale[:, None]) ** (panel.counts / panel.depth[:, None])
    values = np.concatenate([features, rate[:, None]], axis=1).swapaxes(0, 1)
    centred = (values - values.mean(axis=2, where=present, keepdims=True))[:, present]
    products = centred @ centred.T / present.sum()
    weights = np.linalg.solve(products[:-1, :-1] + _RIDGE * np.eye(len(scale)), products[:-1, -1])
    return Growth(weights.astype(np.float32), scale * peak_count)
