"""Every part, in the paper's order."""

from benchmarks.paper.accuracy import accuracy
from benchmarks.paper.charts import FOLDER, Out
from benchmarks.paper.loop import loop
from benchmarks.paper.mixture import mixture
from benchmarks.paper.real import real
from benchmarks.paper.reprogramming import reprogramming
from benchmarks.paper.robustness import robustness
from benchmarks.paper.trajectories import trajectories

PARTS = mixture, accuracy, robustness, loop, trajectories, real, reprogramming


def paper(out: Out = FOLDER) -> None:
    """Rebuild all of the paper's figures: about an hour on two cores."""
    for part in PARTS:
        part(out=out)
