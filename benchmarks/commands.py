"""The command line, timed as a whole process."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float
    stages: dict[str, float]
    """The seconds from each stage's announcement to the next."""


def run_command(*words: object, cache: Path, module: str = "burstflow", **environment: str) -> Cost:
    """`cache` holds compiled code: an empty folder makes the run cold."""
    line = [sys.executable, "-m", module, *map(str, words)]
    settings = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(cache), **environment}
    stages, stage, said = {}, "Starting and reading", ""
    start = since = time.perf_counter()
    with subprocess.Popen(
        line, env=settings, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        for said in process.stderr:
            if said.endswith("...\n"):
                stages[stage] = stages.get(stage, 0) + (now := time.perf_counter()) - since
                stage, since = said.removesuffix("...\n"), now
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{' '.join(line)} failed: {said}")
    stages[stage] = stages.get(stage, 0) + (now := time.perf_counter()) - since
    return Cost(now - start, usage.ru_maxrss / 2**20, stages)
