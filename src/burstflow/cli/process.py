"""What the command line sets up for its own process: a cache of compiled code, and progress."""

import os
import sys

from burstflow.cache import cache_folder
from burstflow.progress import Progress


def configure_process() -> None:
    """Call before JAX is imported. The user's own settings win."""
    compiled = cache_folder() / "compiled"
    try:
        compiled.mkdir(parents=True, exist_ok=True)
    except OSError:
        return  # The cache only saves time, and a home folder may be read-only.
    if os.access(compiled, os.W_OK):
        os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(compiled))
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.1")


def progress_display() -> bool | Progress:
    """The library's bar in a terminal; in a log file, a line for each stage."""
    if sys.stderr.isatty():
        return True
    announced: list[str] = []

    def announce(stage: str, done: int, total: int) -> None:
        if announced[-1:] != [stage]:
            announced.append(stage)
            print(f"{stage}...", file=sys.stderr, flush=True)

    return announce
