"""Are the error bars honest? Run with `make coverage`.

First, how often mean ± 2 SE covers the truth over many seeds. The truth of a cell is the plain mean of all the rows of
all its seeds and both designs, or where the reference has the cell, its value from there. Then the default sampler
against the whole reference.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import simulate
from simulate.runner.block import run_block
from simulate.runner.executors import allowed_cores, executor
from simulate.runner.progress import Progress
from simulate.running import plan

REFERENCE = pd.read_csv(Path(__file__).parents[1] / "tests/reference/finite_n.csv", index_col=["dim", "distance", "n"])
MEASURES = ["two_n_G", "two_n_T"]

# dim, distance, n, and for each design a target that takes several hundred replications.
CELLS = [
    (4, 2, 1000, {"sobol": 0.004, "independent": 0.15}),
    (2, 0, 30, {"sobol": 0.01, "independent": 0.12}),
    (4, 2, 5, {"sobol": 0.05, "independent": 0.1}),
    (6, 2, 3, {"independent": 0.1}),
]
FIXED = (20, 100, 320)


def one_seed(dim, distance, n, design, target, seed):
    """The outcome under each stopping rule, from the same rows."""
    (cell,) = plan(
        {"sampler": "exact", "design": design, "seed": seed, "n": n}, None, {"dim": dim, "distance": distance}
    ).cells
    rules = {f"{count} replications": Progress(cell, count, None) for count in FIXED}
    rules["target_se"] = Progress(cell, 10**6, target)
    while waiting := [progress for progress in rules.values() if progress.outcome is None]:
        block = run_block(cell, waiting[0].count, cell.block_size)
        for progress in waiting:
            start, size = progress.claim()
            progress.add(start, block.first(size))
    return [
        {"dim": dim, "distance": distance, "n": n, "design": design, "rule": rule, "measure": measure}
        | {"fits": outcome.replications}
        | {key: values[k] for key, values in outcome.means._asdict().items()}
        for rule, outcome in ((rule, progress.outcome) for rule, progress in rules.items())
        for k, measure in enumerate(MEASURES)
    ]


def coverage(seeds):
    jobs = [(*cell, design, target) for *cell, targets in CELLS for design, target in targets.items()]
    with executor(allowed_cores()) as pool:
        futures = [pool.submit(one_seed, *job, seed) for job in jobs for seed in range(seeds)]
        table = pd.DataFrame([row for future in futures for row in future.result()])
    cell = ["dim", "distance", "n"]
    pooled = table[table["rule"] == f"{FIXED[-1]} replications"]
    truth = {}
    for (*key, measure), rows in pooled.groupby([*cell, "measure"]):
        best = rows[rows["design"] == rows["design"].max()]
        truth[(*key, measure)] = best["mean"].mean()
    table["truth"] = [truth[key] for key in zip(*(table[name] for name in [*cell, "measure"]), strict=True)]
    table["covered"] = 100 * ((table["mean"] - table["truth"]).abs() <= 2 * table["se"])
    shares = table.pivot_table("covered", [*cell, "design"], ["rule", "measure"], sort=False)
    print(f"Percent of {seeds} seeds where mean ± 2 SE covers the truth\n{shares.round(1).to_string()}\n")
    print(table[table["rule"] == "target_se"].groupby([*cell, "design"], sort=False)["fits"].median().to_string())
    print({key: round(value, 4) for key, value in truth.items()})
    return bool(((shares >= 90) & (shares <= 99)).all(axis=None))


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
    sys.exit(0 if all([coverage(int(sys.argv[1]) if sys.argv[1:] else 200), reference()]) else 1)
