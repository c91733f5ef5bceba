"""Time against the authors' code, scaled to this machine by the yardstick."""

import resource

import pandas as pd

import burstflow as bf
from benchmarks.published import simulated
from benchmarks.scoring import show, verdict
from benchmarks.yardstick import AUTHORS_SECONDS, YARDSTICK_SECONDS, harissa_seconds, seconds


def speed() -> None:
    """Time the paper's stages, cold and warm, beside the authors' code."""
    rows = {}
    for name in AUTHORS_SECONDS:
        data = bf.datasets.semrau() if name == "Semrau" else simulated(name, 1)
        cold, *warm = (seconds(bf.fit, data, calibrate=False, rng=seed) for seed in range(4))
        rows[name] = {"cold": cold, "warm": sorted(warm)[1]}
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20

    yardstick = harissa_seconds("Trees100")
    table = pd.DataFrame(rows).T
    table["authors"] = pd.Series(AUTHORS_SECONDS) * yardstick / YARDSTICK_SECONDS
    table["times faster"] = table["authors"] / table["warm"]
    show(f"The paper's stages, in seconds (yardstick: {yardstick:.1f} s)", table)
    verdict("smallest speed-up", table["times faster"].min(), at_least=20)
    verdict("peak memory in GB", gigabytes, at_most=2)
