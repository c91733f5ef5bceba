"""Running a job's units on a dask cluster."""

import pickle
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from typing import Any

from burstflow.arrays import single_precision
from burstflow.devices import share_gpu_memory
from burstflow.errors import FitError, InputError
from burstflow.parallel import UnitMap

Cluster = Any
"""A dask.distributed `Client`, a cluster, or the address of a scheduler."""

_CONNECTION_SECONDS = 10
_PATIENCE_SECONDS = 5.0
# A unit's result depends on these packages.
_PACKAGES = ("burstflow", "jax", "jaxlib", "numpy")


@contextmanager
def cluster_units(cluster: Cluster) -> Iterator[UnitMap]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("A cluster needs dask: install burstflow's `cluster` extra.") from error
    if isinstance(cluster, Client):
        yield partial(_cluster_map, cluster)
        return
    try:
        client = Client(cluster, timeout=_CONNECTION_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"No dask scheduler answers at {cluster}: {error}") from error
    try:
        yield partial(_cluster_map, client)
    finally:
        client.close()


def _cluster_map(client: Any, work: Callable[[Any], Any], tasks: Iterable[Any]) -> Iterator[Any]:
    import cloudpickle

    # Each unit carries its own inputs, so the scheduler can run it again if its worker dies.
    versions = _versions()
    futures = [
        client.submit(_call, cloudpickle.dumps(partial(work, task)), versions, pure=False)
        for task in tasks
    ]
    try:
        for future in futures:
            yield _result(client, future)
    finally:
        client.cancel(futures)


def _result(client: Any, future: Any) -> Any:
    """Wait for a unit. A cluster may still be starting its workers, so having none is no error."""
    from distributed import KilledWorker

    has_warned = False
    while True:
        try:
            return future.result(timeout=_PATIENCE_SECONDS)
        except TimeoutError:
            if future.status == "error":
                raise
        except KilledWorker as error:
            raise FitError(
                "A unit of work was tried on several of the cluster's workers, and each of them "
                "died. They may be short of memory: see their logs, or run without the cluster."
            ) from error
        if not has_warned and not client.nthreads():
            has_warned = True
            warnings.warn(
                f"The dask cluster at {client.scheduler.address} has no workers, so this waits for "
                "one. Start some, or interrupt and run without the cluster.",
                stacklevel=2,
            )


def _versions() -> list[str]:
    return [f"{name} {version(name)}" for name in _PACKAGES]


@single_precision
def _call(unit: bytes, wanted: list[str]) -> Any:
    """Run a pickled unit. It is opened last, since its arrays may start the worker's GPU."""
    if differing := [pair for pair in zip(_versions(), wanted, strict=True) if pair[0] != pair[1]]:
        theirs, ours = (", ".join(side) for side in zip(*differing, strict=True))
        raise InputError(
            f"A worker of the cluster has {theirs}, and this process has {ours}. Install the same "
            "versions on both, since the result depends on them."
        )
    share_gpu_memory()
    return pickle.loads(unit)()
