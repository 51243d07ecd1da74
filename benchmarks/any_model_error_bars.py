"""Are the means and the error bars of the general path honest? Run with `make error_bars`.

Each cell is run to `target_se = 0.01` on each of the seeds, and every dataset also gets its exact posterior by
quadrature. The rows less the exact values have the mean zero if NUTS, the skeleton and the measures have no bias, and
the controls have the mean zero if the design has none. A trial is a run on rows drawn at random from those of one
seed, which share their pilot, and its truth is the estimate from all of those.
"""

import itertools
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from simulate.estimation.design import draw
from simulate.estimation.means import Tally
from simulate.experiment.plan import plan
from simulate.runner.block import run_block
from simulate.runner.executors import executor, worker_count
from simulate.runner.tracker import Tracker

TESTS = Path(__file__).parents[1] / "tests"
MEASURES = ["two_n_G", "two_n_T"]

# These were written down before they were first run.
MODELS = {
    "mixture": ("normal-mixture", {}),
    "tanh_unit": ("tanh-network", {"hidden": 1}),
    "outlier": (f"{TESTS}/own_models.py:Outlier", {}),
    "growth": (f"{TESTS}/own_models.py:Growth", {}),
}
CELLS = [*itertools.product(["mixture", "tanh_unit", "outlier"], (30, 3000)), ("growth", 400), ("growth", 1500)]
SEEDS, TARGET = (2017, 2018), 0.01
TRIALS, COUNTS = 1000, (64, 256)


def run(name, n, seed):
    """The means, and then the rows, the exact values and the controls."""
    sys.path.append(str(TESTS))
    import exact_posteriors

    (cell,) = plan({"n": n, "seed": seed}, *MODELS[name]).cells
    tracker, blocks = Tracker(cell, 10**6, TARGET), []
    while tracker.outcome is None:
        start, size = tracker.claim()
        blocks.append(run_block(cell, start, size))
        tracker.add(start, blocks[-1])
    datasets = (draw(cell.model, n, cell.design, cell.seeds, k)[0] for k in range(tracker.count))
    exact = pd.DataFrame([getattr(exact_posteriors, name)(one.x, one.y) for one in datasets])
    rows = pd.DataFrame(np.concatenate([block.rows for block in blocks]))
    return tracker.outcome.means, rows, exact, np.concatenate([block.controls for block in blocks])


def means_of(values, controls):
    tally = Tally(np.ones(len(MEASURES), dtype=bool), has_rare_rows=True)
    tally.add(values, controls)
    return tally.means()


def covered(values, controls, count):
    truth, rng = means_of(values, controls).mean, np.random.default_rng(0)
    trials = (means_of(values[drawn], controls[drawn]) for drawn in rng.integers(len(values), size=(TRIALS, count)))
    return 100 * np.mean([abs(trial.mean - truth) <= 2 * trial.se for trial in trials], axis=0)


def judge(runs):
    rows, exact = (pd.concat([run[k] for run in runs], ignore_index=True) for k in (1, 2))
    gaps, controls = (rows - exact)[MEASURES], np.concatenate([run[3] for run in runs])
    # Each run is held to the exact posteriors of the other seed's datasets.
    references = [means_of(run[2][MEASURES].to_numpy(), run[3]) for run in reversed(runs)]
    scores = [
        (run[0].mean[:2] - other.mean) / np.hypot(run[0].se[:2], other.se)
        for run, other in zip(runs, references, strict=True)
    ]
    found = {"rows": len(rows), "failed": (rows["status"] != "ok").sum(), "diverged %": rows["divergences"].mean() / 10}
    found |= {
        "worst z": np.abs(scores).max(),
        "controls' z": np.abs(controls.mean(0) / controls.std(0) * len(rows) ** 0.5).max(initial=0),
        "bias z": (gaps.mean() / gaps.sem()).abs().max(),
    }
    for name in MEASURES:
        found |= {f"{name} bias": gaps[name].mean(), f"{name} ±": gaps[name].sem()}
    for count in COUNTS:
        shares = np.mean([covered(run[1][MEASURES].to_numpy(), run[3], count) for run in runs], axis=0)
        found |= {f"{name} covered at {count}": share for name, share in zip(MEASURES, shares, strict=True)}
    return found


def main(workers=None):
    with executor(worker_count(workers)) as pool:
        futures = {(name, n): [pool.submit(run, name, n, seed) for seed in SEEDS] for name, n in CELLS}
        table = pd.DataFrame({cell: judge([future.result() for future in runs]) for cell, runs in futures.items()})
    print(table.round(4).to_string())
    covered, scores = table.filter(like="covered", axis=0), table.filter(like=" z", axis=0)
    return bool(((covered >= 92) & (covered <= 99)).all(axis=None) and (scores <= 4).all(axis=None))


if __name__ == "__main__":
    sys.exit(0 if main(*map(int, sys.argv[1:])) else 1)
