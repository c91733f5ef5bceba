"""Keeping each finished unit of a long job, so that a second run need not repeat it."""

from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from burstflow.errors import OutputError
from burstflow.io.outputs import write_outputs
from burstflow.parallel import UnitMap


def resuming(units: UnitMap, folder: Path, inputs: object) -> UnitMap:
    """For a job whose units follow from `inputs` alone, and each give a list of arrays.

    Such a job asks for the same units in the same order each time, so their places name them.
    """
    job = joblib.hash((inputs, version("burstflow"), version("jaxlib")))
    if any(job not in path.name for path in folder.glob("unit-*.npz")):
        raise OutputError(
            f"{folder} holds an unfinished run with other data, settings or versions, so it "
            "cannot be resumed. Delete that folder to start afresh, or choose another output."
        )
    places = count()

    def run(work: Callable[[Any], Any], tasks: Iterable[Any]) -> Iterator[Any]:
        paths = {folder / f"unit-{job}-{next(places)}.npz": task for task in tasks}
        wanted = {path: task for path, task in paths.items() if not path.exists()}
        fresh = units(work, wanted.values())
        for path in paths:
            yield _keep(next(fresh), path) if path in wanted else _recall(path)
        yield from fresh  # It has nothing left, but lets go of its threads only at its end.

    return run


def _keep(arrays: list[np.ndarray], path: Path) -> list[np.ndarray]:
    write_outputs({path: lambda draft: np.savez(draft, *arrays)}, overwrite=True)
    return arrays


def _recall(path: Path) -> list[np.ndarray]:
    with np.load(path) as stored:
        return list(stored.values())
