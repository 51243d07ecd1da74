"""Are the error bars honest? Run with `make error_bars`, or name one part: `coverage` or `reference`.

`coverage` fits a large pool of datasets for each cell. A trial is a run of 64 of the pool's scrambles, drawn without
replacement, and its truth is the estimate from the whole pool. `reference` holds the default sampler to values that
were computed independently.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import simulate
from simulate.estimation.design import SCRAMBLES
from simulate.estimation.means import Tally
from simulate.experiment.plan import plan
from simulate.runner.block import run_block
from simulate.runner.executors import executor, worker_count
from simulate.runner.tracker import FLOOR, counted

REFERENCE = pd.read_csv(Path(__file__).parents[1] / "tests/reference/finite_n.csv", index_col=["dim", "distance", "n"])
MEASURES = ["two_n_G", "two_n_T"]

# These were written down before they were first run, and none was used in choosing the estimator. After a change to the
# estimator, choose new ones. At distances of 4 to 6, the singularity is felt only in the tails of the noise.
CELLS = [
    {"dim": 2, "distance": 5, "n": 500},
    {"dim": 3, "distance": 4.5, "n": 2000},
    {"dim": 6, "distance": 6, "n": 1000},
    {"dim": 4, "distance": 3, "n": 300},
    {"dim": 5, "distance": 1, "n": 50},
    {"dim": 2, "distance": 1, "n": 8},
    {"dim": 1, "distance": 2, "n": 300},
    {"dim": 3, "distance": 3, "n": 300, "sampler": "blackjax"},
    {"dim": 3, "distance": 1, "n": 100, "design": "independent"},
    {"a0": 3, "b0": [0.6, 0.8], "b_scales": [1, 0.5], "n": 300},
    {"model": "scaled-polynomial", "a0": 2, "n": 100},
]
SEEDS = range(1000, 1016)
POINTS = 16  # of each scramble
TRIALS = 3000
FIXED = (256, 1024)
STOPPED_NEAR = 512  # `target_se` is the standard error that so many replications would have


def pool_of(settings):
    """The measures and the controls, each as (scramble, point, column)."""
    values = {"sampler": "exact", **settings}
    model, measures, controls = values.pop("model", None), [], []
    for seed in SEEDS:
        (cell,) = plan({}, model, {**values, "seed": seed}).cells
        blocks = [run_block(cell, point * SCRAMBLES, SCRAMBLES) for point in range(POINTS)]
        measures.append(np.stack([counted(block, MEASURES) for block in blocks], axis=1))
        controls.append(np.stack([block.controls for block in blocks], axis=1))
    return np.concatenate(measures), np.concatenate(controls)


def trial(measures, controls, target, rng):
    """The count, the means and the standard errors at which each rule stops."""
    scrambles = rng.choice(len(measures), SCRAMBLES, replace=False)
    # Flipping the same bits in every index of a scramble gives points that are spread as evenly as its first ones.
    flips, tally, found = rng.integers(POINTS, size=SCRAMBLES), Tally(np.ones(len(MEASURES), dtype=bool)), {}
    for point in range(POINTS):
        tally.add(measures[scrambles, point ^ flips], controls[scrambles, point ^ flips])
        may_stop = tally.count >= FLOOR and "target_se" not in found
        if may_stop or tally.count in FIXED:
            means = tally.means()
            if tally.count in FIXED:
                found[tally.count] = tally.count, means
            if may_stop and (means.se.max() <= target or point == POINTS - 1):
                found["target_se"] = tally.count, means
    return found


def scores_of(settings):
    """A row for each trial, rule and measure, with the error in standard errors."""
    measures, controls = pool_of(settings)
    size, whole = len(measures) * POINTS, Tally(np.ones(len(MEASURES), dtype=bool))
    for point in range(POINTS):
        whole.add(measures[:, point], controls[:, point])
    truth, rng = whole.means(), np.random.default_rng(0)
    target = truth.se.max() * np.sqrt(size / STOPPED_NEAR)
    label = " ".join(f"{key}={value}" for key, value in settings.items())
    rows = [
        # A trial is part of the pool, which brings it closer to the truth by the finite population correction.
        (label, str(rule), measure, score / np.sqrt(1 - count / size))
        for _ in range(TRIALS)
        for rule, (count, means) in trial(measures, controls, target, rng).items()
        for measure, score in zip(MEASURES, abs(means.mean - truth.mean) / means.se, strict=True)
    ]
    return pd.DataFrame(rows, columns=["cell", "rule", "measure", "score"])


def coverage():
    with executor(worker_count()) as pool:
        table = pd.concat([future.result() for future in [pool.submit(scores_of, cell) for cell in CELLS]])
    table = table.assign(covered=100 * (table["score"] <= 2), missed=1000 * ~(table["score"] <= 3.5))
    covered, missed = (table.pivot_table(key, "cell", ["rule", "measure"], sort=False) for key in ("covered", "missed"))
    print(f"Percent of {TRIALS:,} trials in which mean ± 2 SE covers the truth\n{covered.round(1).to_string()}\n")
    print(f"Misses by 3.5 SE in 1,000 trials\n{missed.round(2).to_string()}")
    return bool(((covered >= 92) & (covered <= 99) & (missed < 1000 / 300)).all(axis=None))


def reference():
    tables = [{"dim": dim, "distance": distance} for dim, distance in REFERENCE.index.droplevel("n").unique()]
    with tempfile.TemporaryDirectory() as out:
        results = simulate.run(model=tables, n=REFERENCE.index.unique("n"), target_se=0.003, out=out)
    found = results.summary.set_index(["dim", "distance", "n"])
    for name in MEASURES:
        found[f"{name}_z"] = (found[name] - REFERENCE[name]) / np.hypot(found[f"{name}_se"], REFERENCE[f"{name}_se"])
    columns = ["replications", "failed", *(f"{name}{suffix}" for name in MEASURES for suffix in ("", "_se", "_z"))]
    print(f"\nThe default sampler against the reference\n{found[columns].round(4).to_string()}")
    return bool((found[[f"{name}_z" for name in MEASURES]].abs() <= 4).all(axis=None))


if __name__ == "__main__":
    parts = {"coverage": coverage, "reference": reference}
    passed = [parts[name]() for name in sys.argv[1:] or parts]
    sys.exit(0 if all(passed) else 1)
