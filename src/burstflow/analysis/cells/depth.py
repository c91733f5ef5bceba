"""Thinning counts, so that times which were sequenced to different depths can be compared."""

import numpy as np
from jaxtyping import Float, Int

from burstflow.arrays import nearest_index
from burstflow.inference.record import Fit


def depth_by_time(fit: Fit) -> Float[np.ndarray, " times"]:
    """Give each time's mean depth, with the part that was stated and the part that was fitted."""
    return np.array([fit.hidden.depth[span].mean() for span in fit.course.spans], float)


def at_equal_depth(
    fit: Fit,
    counts: Int[np.ndarray, "cells genes"],
    times: Float[np.ndarray, " cells"],
    rng: np.random.Generator,
) -> Int[np.ndarray, "cells genes"]:
    """Drop molecules at random, as if every time had been sequenced like the shallowest."""
    depth = depth_by_time(fit)
    kept = depth.min() / depth[nearest_index(times, fit.course.clock.times)]
    return rng.binomial(counts, kept[:, None]).astype(np.int32)
