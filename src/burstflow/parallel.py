"""Independent pieces of compiled work, spread over the cores that this process may use."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")


def allowed_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def thread_map(work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
    """Yield `work(task)` in the order of the tasks.

    Threads are enough because compiled JAX code releases the interpreter lock. `work` must wait
    for its arrays (`jax.device_get`), or its thread moves on before the core is free.
    """
    with ThreadPoolExecutor(allowed_cores()) as pool:
        yield from pool.map(work, tasks)
