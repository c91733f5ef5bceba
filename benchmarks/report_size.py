"""The report's size and cost, for 100 genes, as the cells grow a hundredfold."""

import tempfile
import time
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd

import burstflow as bf
from benchmarks.scoring import show, verdict

_CELLS = 2_500, 250_000


def _sequenced_again(course: ad.AnnData, n_cells: int) -> ad.AnnData:
    """New counts from the same hidden mRNA, since so many exact cells would take long."""
    rng = np.random.default_rng(0)
    chosen = rng.integers(course.n_obs, size=n_cells)
    obs = course.obs.iloc[chosen][["time"]].set_axis(np.arange(n_cells).astype(str))
    counts = rng.poisson(course.layers["mrna"][chosen]).astype(np.int32)
    return ad.AnnData(counts, obs=obs, var=course.var)


def report_size() -> None:
    """Write the report of an uncalibrated fit, at 2,500 cells and at 250,000."""
    course, rows = bf.datasets.time_course(bf.datasets.random_tree(100), n_cells=250), {}
    for n_cells in _CELLS:
        model = bf.fit(_sequenced_again(course, n_cells), calibrate=False)
        with tempfile.TemporaryDirectory() as folder:
            start, cpu = time.perf_counter(), time.process_time()
            path = bf.report(model, Path(folder) / "report.html")
            rows[f"{n_cells:,} cells"] = {
                "megabytes": path.stat().st_size / 1e6,
                "seconds": time.perf_counter() - start,
                "CPU seconds": time.process_time() - cpu,
            }
    table = pd.DataFrame(rows).T
    show("The report for 100 genes; the first also compiles", table)
    verdict("megabytes", table["megabytes"].max(), at_most=15)
