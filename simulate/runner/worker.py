"""The state that a worker process needs: one thread, no chatter, and no life after its parent's."""

import logging
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable
from functools import cache

ENVIRONMENT = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON")} | {
    "PYTENSOR_FLAGS": os.environ.get("PYTENSOR_FLAGS", "").removesuffix(",floatX=float64") + ",floatX=float64",
    "PJRT_NPROC": "1",  # XLA's threads
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # or the first worker would take most of a GPU's memory
    # loky replaces a worker that has grown by so much. At its default, one own model would be prepared twice.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "8e8",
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


def task[T](function: Callable[..., T], *arguments: object) -> T:
    """Run one at a time, since PyTensor is not thread-safe.

    What libraries warn of shows in a row's status. Python's -W and PYTHONWARNINGS bring the warnings back.
    """
    with _LOCK, warnings.catch_warnings():
        _settle_in()
        warnings.filterwarnings("ignore", "PyTensor could not link to a BLAS" if sys.warnoptions else "")
        return function(*arguments)


@cache
def _settle_in() -> None:
    """Also for workers that others started, such as Dask's."""
    from threadpoolctl import threadpool_limits

    os.environ.update(ENVIRONMENT)
    threadpool_limits(1)
    for name in ("pymc", "pytensor", "jax", "arviz_stats", "absl"):
        logging.getLogger(name).addFilter(lambda record: record.levelno >= logging.ERROR)
        logging.getLogger(name).setLevel(logging.ERROR)
