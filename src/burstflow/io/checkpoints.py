"""Keeping each finished unit of a long job, so that a second run need not repeat it."""

from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import jax
import joblib
import numpy as np

from burstflow.errors import OutputError
from burstflow.io.outputs import write_outputs
from burstflow.parallel import UnitMap


def resuming(units: UnitMap, folder: Path, inputs: object) -> UnitMap:
    """Wrap `units` so that each finished unit is saved in `folder`, and read back on a later run.

    The units must follow from `inputs` alone, and each return a list of arrays. The job then asks
    for the same units in the same order every time, so each is named by its position.
    """
    # A GPU's units hold several runs each, so they do not match a CPU's.
    job = joblib.hash((inputs, version("burstflow"), version("jaxlib"), jax.default_backend()))
    if any(job not in path.name for path in folder.glob("unit-*.npz")):
        raise OutputError(
            f"{folder} holds an unfinished run with other data, settings, versions or device, so "
            "it cannot be resumed. Delete that folder to start afresh, or choose another output."
        )
    positions = count()

    def run(work: Callable[[Any], Any], tasks: Iterable[Any]) -> Iterator[Any]:
        paths = {folder / f"unit-{job}-{next(positions)}.npz": task for task in tasks}
        saved = {path: _load(path) for path in paths}
        fresh = units(work, (task for path, task in paths.items() if saved[path] is None))
        for path, arrays in saved.items():
            yield _save(next(fresh), path) if arrays is None else arrays
        yield from fresh  # It yields nothing more, but releases its threads only when it ends.

    return run


def _save(arrays: list[np.ndarray], path: Path) -> list[np.ndarray]:
    write_outputs({path: lambda draft: np.savez(draft, *arrays)}, overwrite=True)
    return arrays


def _load(path: Path) -> list[np.ndarray] | None:
    """Give None for a unit that is missing or damaged, as after a power cut."""
    try:
        with path.open("rb") as file:
            return list(np.load(file).values()) or None
    except OSError, EOFError, ValueError, BadZipFile:
        return None
