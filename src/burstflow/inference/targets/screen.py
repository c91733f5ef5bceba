"""A cheap linear test that spares most genes the real fit."""

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import linalg, sparse, stats

_FALSE_DISCOVERIES = 0.05
# Proteins rise and fall together, so a few components carry nearly all that they say.
_SMALLEST_COMPONENT = 0.03


def may_respond(
    counts: sparse.csr_array,
    inputs: Float[np.ndarray, "sources cells"],
    depth: Float[np.ndarray, " cells"],
    sample: Int[np.ndarray, " cells"],
) -> Bool[np.ndarray, " genes"]:
    """Whether `count / depth` follows one source, or several together, within the samples."""
    root = np.sqrt(depth.astype(float))[:, None]
    batches = linalg.orth((sample[:, None] == np.unique(sample)) * root)
    design = inputs.T * root
    design -= batches @ (batches.T @ design)
    alone = design / np.maximum(np.linalg.norm(design, axis=0), 1e-6)
    together = linalg.orth(alone, _SMALLEST_COMPONENT)

    scaled = sparse.csr_array(counts.multiply(1 / root)).T
    scatter = scaled.power(2).sum(axis=1) - ((scaled @ batches) ** 2).sum(axis=1)
    variance = np.maximum(scatter, 1e-9) / len(depth)
    by_one = stats.chi2.sf(((scaled @ alone) ** 2).max(axis=1) / variance, 1) * len(inputs)
    by_all = stats.chi2.sf(
        ((scaled @ together) ** 2).sum(axis=1) / variance, max(together.shape[1], 1)
    )
    p_value = np.minimum(2 * np.minimum(by_one, by_all), 1)
    return np.asarray(stats.false_discovery_control(p_value) <= _FALSE_DISCOVERIES)
