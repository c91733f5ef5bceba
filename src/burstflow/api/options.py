"""The two options that most calls share: `rng` and `progress`."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral

import numpy as np
import rich.console
import rich.progress

from burstflow.errors import InputError
from burstflow.progress import Progress, silent

Seed = int | np.random.Generator | None


def seed_from(rng: Seed) -> int:
    """One number that repeats the run. None asks for a fresh one."""
    if rng is None or isinstance(rng, np.random.Generator):
        return int(np.random.default_rng(rng).integers(2**31))
    if not isinstance(rng, Integral) or not 0 <= rng < 2**63:
        raise InputError(
            f"The seed must be a whole number, 0 or more, or a NumPy Generator; got {rng!r}."
        )
    return int(rng)


def generator_from(rng: Seed) -> np.random.Generator:
    return np.random.default_rng(seed_from(rng))


@contextmanager
def reporting(progress: bool | Progress) -> Iterator[Progress]:
    """For True, a bar that shows in a terminal or a notebook and then goes away."""
    if callable(progress):
        yield progress
        return
    console = rich.console.Console(stderr=True)
    if not (progress and (console.is_terminal or console.is_jupyter)):
        yield silent
        return
    columns = "{task.description}", rich.progress.BarColumn(), rich.progress.TimeElapsedColumn()
    with rich.progress.Progress(*columns, console=console, transient=True) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda stage, done, total: bar.update(
            task, description=stage, completed=done, total=total
        )
