"""The options and the folder by which a long command runs on a cluster, and resumes."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Option

Scheduler = Annotated[
    str | None, Option("--cluster", help="Run on this dask scheduler's workers.", metavar="ADDRESS")
]


@contextmanager
def checkpoint_in(out: Path, command: str) -> Iterator[Path]:
    """A folder for finished units, which stays only if the command does not reach its end."""
    folder = out / f"unfinished-{command}"
    yield folder
    shutil.rmtree(folder, ignore_errors=True)
