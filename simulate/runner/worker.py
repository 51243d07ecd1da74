"""The state that a worker process needs: one thread, no chatter, and no life after its parent's."""

import logging
import os
import signal
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

ENVIRONMENT = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON")} | {
    "PYTENSOR_FLAGS": os.environ.get("PYTENSOR_FLAGS", "").removesuffix(",floatX=float64") + ",floatX=float64",
    "PJRT_NPROC": "1",  # XLA's threads
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # or the first worker would take most of a GPU's memory
    "TF_CPP_MIN_LOG_LEVEL": "3",
}

_LOCK = threading.Lock()


def adopt(parent: int) -> None:
    """Leave Ctrl-C to the parent, and exit when it is gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@cache
def _one_thread() -> None:
    """For workers that others started, such as Dask's."""
    from threadpoolctl import threadpool_limits

    os.environ.update(ENVIRONMENT)
    threadpool_limits(1)


@contextmanager
def quiet_and_alone() -> Iterator[None]:
    """PyTensor is not thread-safe; and what libraries warn of shows in a row's status."""
    with _LOCK, warnings.catch_warnings(action="ignore"):
        _one_thread()
        for name in ("pymc", "pytensor", "jax", "arviz_stats", "absl"):
            logging.getLogger(name).addFilter(_errors_only)
            logging.getLogger(name).setLevel(logging.ERROR)
        yield


def _errors_only(record: logging.LogRecord) -> bool:
    return record.levelno >= logging.ERROR
