"""How many cells a snapshot may count as, given how closely the model fits.

No model is exactly right. If every cell counted in full, enough of them would turn the smallest
misfit into confident edges. So cells count until the misfit, summed over them, is a set multiple
of what sampling alone would give.
"""

import numpy as np

from burstflow.data.groups import GroupedCells
from burstflow.inference.calibration.moments import Features
from burstflow.inference.calibration.observed import ObservedMoments, even_weights, observe_moments
from burstflow.inference.calibration.relatives import observe_clones
from burstflow.inference.padded import PaddedCells, sample_padded
from burstflow.inference.tuning import TUNING

# Beyond this, the noise of the simulation outweighs that of the data.
_MOST_EFFECTIVE_CELLS = 4096
_FEWEST_SAMPLED = 2048


def sample_for(cells: GroupedCells, most_cells: float, rng: np.random.Generator) -> PaddedCells:
    """Sample enough cells of each snapshot that more would barely change what is fitted."""
    return sample_padded(cells, int(max(_FEWEST_SAMPLED, 2 * most_cells)), rng)


def observe_up_to(
    cells: GroupedCells, most_cells: float, features: Features, rng: np.random.Generator
) -> ObservedMoments:
    """Measure the cells, and count each snapshot as at most `most_cells`."""
    padded = sample_for(cells, most_cells, rng)
    clones = observe_clones(cells, features, most_cells)
    return observe_moments(padded, even_weights(padded, most_cells), features, clones)


def most_effective_cells(training: GroupedCells, misfit: float) -> float:
    """Give the cap on a snapshot's cells, from a trial's `misfit`.

    Sampling `n` cells gives a squared error of `d / n`, so the training and the held-out cells
    differ by `d / (n h)`, where `n` counts the former and `h` is the held-out share. If the model's
    own squared error is `m`, the cap is `tolerance * d / m`.
    """
    sizes = np.concatenate([group.sizes[1:] for group in training.groups]).clip(max=_FEWEST_SAMPLED)
    typical_size = 1 / np.average(1 / sizes, weights=sizes.clip(max=TUNING.trusted_cells))
    cap = TUNING.misfit_tolerance * typical_size * TUNING.held_out_share / max(misfit, 1e-9)
    return float(np.clip(cap, TUNING.trusted_cells, _MOST_EFFECTIVE_CELLS))
