import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from simulate.experiment.plan import plan
from simulate.runner import worker
from simulate.runner.block import run_block
from simulate.runner.tracker import Tracker

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

# Fits in this process then have one thread, as on a worker.
os.environ.update(worker.ENVIRONMENT)
threadpool_limits(1)
# Workers and commands then raise the warnings that they would hide, as the tests' own process does.
os.environ["PYTHONWARNINGS"] = "error::RuntimeWarning,error::UserWarning"

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "tests" / "reference"
COMMAND = [sys.executable, "-m", "simulate"]
TABLES = ["summary.csv", "replications.csv", "limits.csv"]


def command(*arguments, cwd=None, **options):
    """Run `simulate`. A string is split at its spaces; a path stays whole."""
    return subprocess.run(
        [*COMMAND, *words(*arguments)], capture_output=True, text=True, cwd=cwd, timeout=300, **options
    )


def words(*arguments):
    return [word for argument in arguments for word in (argument.split() if isinstance(argument, str) else [argument])]


def tables(folder):
    return {name: (folder / name).read_bytes() for name in TABLES}


def cell_of(model=None, **settings):
    (cell,) = plan({}, model, settings).cells
    return cell


def outcome_of(cell, cap, target_se=None):
    """Run a cell in this process."""
    progress = Tracker(cell, cap, target_se)
    while progress.outcome is None:
        start, size = progress.claim()
        progress.add(start, run_block(cell, start, size))
    return progress.outcome


def rows_of(cell, count):
    """The first replications of a cell, fitted in this process."""
    starts = range(0, count, cell.block_size)
    return pd.DataFrame(np.concatenate([run_block(cell, k, min(cell.block_size, count - k)).rows for k in starts]))


def assert_mean(values, expected, slack=0.0):
    """Within four standard errors, beside any error that `expected` has."""
    values = np.asarray(values)
    assert abs(values.mean() - expected) < 4 * values.std(ddof=1) / np.sqrt(len(values)) + slack


def estimate(outcome, measure):
    k = outcome.names.index(measure)
    return outcome.means.mean[k], outcome.means.se[k]


@pytest.fixture(scope="session")
def finite_n():
    return pd.read_csv(REFERENCE / "finite_n.csv", index_col=["dim", "distance", "n"])
