"""How a command runs: its cache of compiled code, its progress, its cluster and its checkpoint."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Option

from burstflow.cache import cache_folder, forget_damaged_programs, trim_compiled
from burstflow.devices import share_gpu_memory
from burstflow.progress import Progress

Scheduler = Annotated[
    str | None, Option("--cluster", help="Run on this dask scheduler's workers.", metavar="ADDRESS")
]


def configure_process() -> None:
    """Cache compiled code, unless the user set that up. Call this before JAX is imported."""
    share_gpu_memory()
    if "JAX_COMPILATION_CACHE_DIR" in os.environ:
        return
    compiled = cache_folder() / "compiled"
    try:
        compiled.mkdir(parents=True, exist_ok=True)
    except OSError:
        return  # The cache only saves time, and a home folder may be read-only.
    if os.access(compiled, os.W_OK):
        trim_compiled(compiled)
        forget_damaged_programs(compiled)
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(compiled)
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.1")


def progress_display() -> bool | Progress:
    """Show the library's bar in a terminal, and a line for each stage in a log file."""
    if sys.stderr.isatty():
        return True
    announced: list[str] = []

    def announce(stage: str, done: int, total: int) -> None:
        if announced[-1:] != [stage]:
            announced.append(stage)
            print(f"{stage}...", file=sys.stderr, flush=True)

    return announce


@contextmanager
def checkpoint_in(out: Path, command: str) -> Iterator[Path]:
    """Yield a folder for finished units, which is kept only if the command does not finish."""
    folder = out / f"unfinished-{command}"
    yield folder
    shutil.rmtree(folder, ignore_errors=True)
