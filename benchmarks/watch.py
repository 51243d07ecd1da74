"""Run the command as a user would, and watch it from outside."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import psutil


class Watched(NamedTuple):
    seconds: float
    processor_seconds: float
    first_block: float
    worker_megabytes: float
    main_megabytes: float
    summary: pd.DataFrame


def _used_by_children():
    """A child counts once it has been waited for, together with the workers that it has waited for."""
    return os.times().children_user + os.times().children_system


def watch(flags, cache=None, source=None):
    """Time `simulate run` in a new folder. `source` is a folder with another copy of the package."""
    environment = os.environ | ({"SIMULATE_CACHE": str(cache)} if cache else {})
    with tempfile.TemporaryDirectory() as out:
        start, first_block, worker, main = time.perf_counter(), None, 0, 0
        used = _used_by_children()
        command = [sys.executable, "-m", "simulate", "run", *flags.split(), "--out", out]
        process = psutil.Popen(
            command, cwd=source, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        while process.poll() is None:
            if first_block is None and any(Path(out).glob("blocks/*/*.npz")):
                first_block = time.perf_counter() - start
            with suppress(psutil.Error):
                main = max(main, process.memory_info().rss)
                worker = max([worker, *(child.memory_info().rss for child in process.children())])
            time.sleep(0.05 if first_block is None else 0.2)
        seconds = time.perf_counter() - start
        if process.returncode:
            raise SystemExit(f"simulate run {flags} exited with {process.returncode}")
        return Watched(
            seconds,
            _used_by_children() - used,
            first_block,
            worker / 1e6,
            main / 1e6,
            pd.read_csv(Path(out, "summary.csv")),
        )
