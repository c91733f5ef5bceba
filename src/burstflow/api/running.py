"""Where the units of a long job run, and whether they are kept: `cluster` and `checkpoint`."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from burstflow.errors import InputError
from burstflow.io.checkpoints import resuming
from burstflow.io.files import Location
from burstflow.io.records import to_tree
from burstflow.parallel import UnitMap, thread_map

Cluster = Any
"""A dask.distributed `Client`, a cluster, or the address of a scheduler."""

_CONNECTION_SECONDS = 10


@contextmanager
def running(
    cluster: Cluster | None, checkpoint: Location | None = None, inputs: tuple[object, ...] = ()
) -> Iterator[UnitMap]:
    """`inputs` are the records that the job's result depends on."""
    with ExitStack() as stack:
        units: UnitMap = thread_map
        if cluster is not None:
            units = partial(_cluster_map, _connect(cluster, stack))
        if checkpoint is not None:
            units = resuming(units, Path(checkpoint).expanduser(), list(map(to_tree, inputs)))
        yield units


def _connect(cluster: Cluster, stack: ExitStack) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("A cluster needs dask: install burstflow's `cluster` extra.") from error
    if isinstance(cluster, Client):
        return cluster
    try:
        client = Client(cluster, timeout=_CONNECTION_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"No dask scheduler answers at {cluster}: {error}") from error
    stack.callback(client.close)
    return client


def _cluster_map(client: Any, work: Callable[[Any], Any], tasks: Iterable[Any]) -> Iterator[Any]:
    # Each unit carries its own inputs, so the scheduler can run it again if its worker dies.
    futures = [client.submit(_call, partial(work, task), pure=False) for task in tasks]
    try:
        for future in futures:
            yield future.result()
    finally:
        client.cancel(futures)


def _call(unit: Callable[[], Any]) -> Any:
    """Dask would take a bare task apart, in search of its own objects."""
    return unit()
