import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings

from simulate.api.run import plan
from simulate.runner.block import run_block
from simulate.runner.progress import Progress

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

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
    progress = Progress(cell, cap, target_se)
    while progress.outcome is None:
        start, size = progress.claim()
        progress.add(start, run_block(cell, start, size))
    return progress.outcome


def estimate(outcome, measure):
    k = outcome.names.index(measure)
    return outcome.means.mean[k], outcome.means.se[k]


@pytest.fixture(scope="session")
def finite_n():
    return pd.read_csv(REFERENCE / "finite_n.csv", index_col=["dim", "distance", "n"])
