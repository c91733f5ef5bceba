"""Comparing the counts of times that were sequenced to different depths."""

import numpy as np
from jaxtyping import Float, Int

from burstflow.arrays import nearest_index
from burstflow.inference.record import Fit
from burstflow.model.system import System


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


def scale_to_last_depth(
    system: System, hours: Float[np.ndarray, " times"]
) -> Float[np.ndarray, "times 1 1"]:
    """Give the factors that take simulated counts of these hours to the depth of the last.

    They scale the expected counts of paired runs, so that equal cells stay equal.
    """
    hidden = np.exp(system.ensemble.hidden_depth.log_mean).mean(axis=0)
    depth = (system.depths.mean(axis=1) * hidden)[system.clock.nearest(hours)]
    return np.asarray(depth[-1] / depth, np.float32)[:, None, None]
