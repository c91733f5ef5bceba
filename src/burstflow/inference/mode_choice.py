"""How many modes each gene has."""

import jax
import numpy as np
from jaxtyping import Bool, Int

from burstflow.inference.mixture import Mixture, refine_mixture, start_mixture
from burstflow.inference.panel import Panel

# Overlapping modes mimic a heavy tail, or cells on their way between two modes. So neighbours must
# lie this many standard deviations apart, and each must hold this share of the cells at some time.
_SEPARATION = 2.5
_SMALLEST_SHARE = 0.2
# With many cells any misfit is significant, so a mode must also gain this much for each cell.
_GAIN_PER_CELL = 0.02


def choose_modes(panel: Panel, most_modes: int) -> Mixture:
    """Give each gene two modes, and more where they are distinct and fit clearly better."""
    mixture, likelihood = jax.device_get(refine_mixture(start_mixture(panel), panel))
    n_cells = panel.present.sum()
    # Each mode has a shape, and a share in each row. This is what the BIC charges for those.
    charge = max((1 + len(panel.times)) * np.log(n_cells) / 2, _GAIN_PER_CELL * n_cells)
    for n_modes in range(3, most_modes + 1):
        richer, found = jax.device_get(refine_mixture(_spread_out(mixture, panel, n_modes), panel))
        better = (found > likelihood + charge) & _are_distinct(richer)
        if not better.any():
            break
        mixture, likelihood = _merge(mixture, richer, better), np.where(better, found, likelihood)
    return mixture


def refit_modes(panel: Panel, n_modes: Int[np.ndarray, " genes"]) -> Mixture:
    """With the number of each gene's modes already chosen."""
    mixture = jax.device_get(refine_mixture(start_mixture(panel), panel)[0])
    for count in range(3, n_modes.max() + 1):
        richer = jax.device_get(refine_mixture(_spread_out(mixture, panel, count), panel)[0])
        mixture = _merge(mixture, richer, n_modes == count)
    return mixture


def _spread_out(mixture: Mixture, panel: Panel, n_modes: int) -> Mixture:
    """A start with evenly spaced modes, on the square-root scale, where all are equally wide."""
    highest = np.quantile(panel.counts / panel.depth[:, None], 0.8, axis=2).max(axis=0)
    roots = 0.2 + 1.5 * np.arange(n_modes, dtype=np.float32)
    shapes = np.repeat(roots[:, None] ** 2, panel.n_genes, axis=1)
    shares = np.full((len(panel.times), *shapes.shape), 1 / n_modes, np.float32)
    burst_size = np.maximum(highest, 1).astype(np.float32) / shapes[-1]
    return Mixture(shapes, burst_size, shares, mixture.mean_count)


def _are_distinct(mixture: Mixture) -> Bool[np.ndarray, " genes"]:
    # The root of a count, in bursts, has this standard deviation in every mode.
    width = np.sqrt(1 + 1 / mixture.burst_size) / 2
    apart = np.diff(np.sqrt(mixture.shapes), axis=0) > _SEPARATION * width
    return np.asarray(
        apart.all(axis=0) & (mixture.shares.max(axis=0) > _SMALLEST_SHARE).all(axis=0)
    )


def _merge(simpler: Mixture, richer: Mixture, chosen: Bool[np.ndarray, " genes"]) -> Mixture:
    shapes = np.pad(simpler.shapes, [(0, 1), (0, 0)], "edge")
    shares = np.pad(simpler.shares, [(0, 0), (0, 1), (0, 0)])
    padded = Mixture(shapes, simpler.burst_size, shares, simpler.mean_count)
    return jax.tree.map(lambda old, new: np.where(chosen, new, old), padded, richer)
