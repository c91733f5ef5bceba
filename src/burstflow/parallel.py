"""Running independent tasks on the cores that this process may use."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from contextvars import ContextVar
from functools import cache
from itertools import batched
from threading import Event
from typing import Protocol

import jax
import joblib
from threadpoolctl import ThreadpoolController

from burstflow.arrays import single_precision

_TASKS_PER_CORE = 2
# A signal for each map that the current thread works for. Maps may be nested.
_abandoned: ContextVar[tuple[Event, ...]] = ContextVar("abandoned", default=())


class UnitMap(Protocol):
    """A function that runs the tasks of a long job as `thread_map` does.

    It may use a cluster, or read finished tasks from disk. So `work` must be importable and pure,
    and it must be possible to pickle the tasks.
    """

    def __call__[Task, Result](
        self, work: Callable[[Task], Result], tasks: Iterable[Task], /
    ) -> Iterator[Result]: ...


def allowed_cores() -> int:
    """Count the cores that the affinity mask and a container's quota allow."""
    return int(joblib.cpu_count())


def batch_width(wanted: int) -> int:
    """Count the tasks to compute as one array. A GPU needs many, and a CPU's cache holds one."""
    return 1 if jax.default_backend() == "cpu" else wanted


def over_batch[Result](function: Callable[..., Result], *stacked: object) -> Result:
    """Map over a leading axis in compiled code. A batch of one compiles as if there were none."""
    if len(jax.tree.leaves(stacked)[0]) > 1:
        return jax.vmap(function)(*stacked)
    result = function(*jax.tree.map(lambda array: array[0], stacked))
    return jax.tree.map(lambda array: array[None], result)


def filled_batches[Task](tasks: Sequence[Task], width: int) -> list[list[Task]]:
    """Split the tasks into batches of one width, which is reached by repeating the last task."""
    return [
        [*batch, *batch[-1:] * (width - len(batch))]
        for batch in batched(tasks, width, strict=False)
    ]


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def one_blas_thread() -> AbstractContextManager[object]:
    """Limit BLAS to one thread within a `with` block.

    The matrices here are small, so more threads only spin. On a busy machine they can make the work
    a hundred times slower.
    """
    return _thread_pools().limit(limits=1)


def thread_map[Task, Result](
    work: Callable[[Task], Result], tasks: Iterable[Task]
) -> Iterator[Result]:
    """Yield `work(task)` in the order of the tasks.

    Threads are enough because compiled JAX code releases the interpreter lock. `work` must wait
    for its arrays (`jax.device_get`), or its thread moves on before the core is free.
    """
    abandoned, n_cores = Event(), allowed_cores()
    signals = (*_abandoned.get(), abandoned)

    @single_precision
    def run(task: Task) -> Result:
        _abandoned.set(signals)
        return work(task)

    with one_blas_thread():
        # Unlike `pool.map`, this takes tasks only as they are needed, since they may be large.
        pool, waiting = ThreadPoolExecutor(n_cores), deque[Future[Result]]()
        try:
            for task in tasks:
                waiting.append(pool.submit(run, task))
                if len(waiting) == _TASKS_PER_CORE * n_cores:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
            pool.shutdown()
        finally:
            abandoned.set()
            pool.shutdown(wait=False, cancel_futures=True)


def stop_if_abandoned() -> None:
    """End a task of `thread_map` whose result is no longer wanted. Ctrl-C reaches no thread."""
    if any(signal.is_set() for signal in _abandoned.get()):
        raise CancelledError
