"""Where blocks run: a pool of processes on this machine, or a Dask cluster."""

import os
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Future
from contextlib import ExitStack, contextmanager, suppress
from numbers import Integral
from typing import Any, Protocol, cast

from simulate.errors import InputError, RunError, one_line
from simulate.runner import worker
from simulate.storage.versions import changes, library_versions


class Executor(Protocol):
    @property
    def workers(self) -> int: ...

    def submit[T](self, function: Callable[..., T], /, *arguments: Any) -> Future[T]: ...

    def lost(self, error: BaseException) -> bool:
        """Whether a task ended because its worker did, and so may be submitted again."""


class Pool:
    """Processes start with the first task. Even one worker is a process of its own, so that it can be stopped at
    once, has the same threads as any other, and leaves the caller's JAX as it was."""

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._pool: Any = None

    def submit[T](self, function: Callable[..., T], /, *arguments: Any) -> Future[T]:
        import loky

        if self._pool is not None:
            with suppress(BrokenExecutor):
                return cast(Future[T], self._pool.submit(worker.task, function, *arguments))
        self.close()
        self._pool = loky.ProcessPoolExecutor(
            self.workers, initializer=worker.adopt, initargs=(os.getpid(),), env=worker.ENVIRONMENT
        )
        return cast(Future[T], self._pool.submit(worker.task, function, *arguments))

    def lost(self, error: BaseException) -> bool:
        return isinstance(error, BrokenExecutor)

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client, self._executor = client, client.get_executor(pure=False)

    @property
    def workers(self) -> int:
        """Asked anew each time, since a cluster's workers come and go."""
        with _reaching_the_scheduler():
            return max(len(self._client.nthreads()), 1)

    def submit[T](self, function: Callable[..., T], /, *arguments: Any) -> Future[T]:
        with _reaching_the_scheduler():
            return cast(Future[T], self._executor.submit(_with_versions, library_versions(), function, *arguments))

    def lost(self, error: BaseException) -> bool:
        from distributed import KilledWorker

        return isinstance(error, KilledWorker)

    def close(self) -> None:
        with suppress(Exception):  # with the scheduler gone, there is nothing left to cancel
            self._executor.shutdown(wait=False)


@contextmanager
def _reaching_the_scheduler() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise RunError(f"lost the scheduler ({one_line(error)})") from error


def _with_versions[T](expected: dict[str, str], function: Callable[..., T], *arguments: Any) -> T:
    if changed := changes(library_versions(), expected):
        raise RunError(f"a worker has other versions: {changed}")
    return worker.task(function, *arguments)


def result_of[T](future: Future[T], otherwise: str) -> T:
    try:
        return future.result()
    except InputError as error:
        raise InputError(str(error)) from None
    except (Exception, CancelledError) as error:
        raise RunError(f"{otherwise} ({one_line(error)})") from error


def worker_count(asked: int | None = None) -> int:
    """By default, the cores that this process is allowed."""
    import loky

    if asked is not None and (not isinstance(asked, Integral) or asked < 1):
        raise InputError(f"workers = {asked!r} is not valid; allowed: a whole number from 1 up")
    return int(asked or loky.cpu_count())


@contextmanager
def executor(workers: int, scheduler: Any = None) -> Iterator[Executor]:
    """`scheduler` is a Dask scheduler's address or a client; without one, a pool of `workers` processes."""
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        # loky replaces a worker whose memory has grown, as it does with each model that it compiles, and says so.
        warnings.filterwarnings("ignore", "A worker (stopped|was restarted) while")
        if isinstance(scheduler, str):
            scheduler = stack.enter_context(_connect(scheduler))
        elif scheduler is not None and not hasattr(scheduler, "get_executor"):
            raise InputError(f"scheduler = {scheduler!r} is not valid; allowed: an address, or a distributed.Client")
        chosen = Pool(workers) if scheduler is None else Cluster(scheduler)
        stack.callback(chosen.close)
        yield chosen


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('a scheduler needs Dask: install the extra, as in pip install ".[dask]"') from None
    try:
        return Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach the scheduler {address!r} ({one_line(error)})") from None
