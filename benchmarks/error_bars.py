"""Are the error bars honest? Run with `make error_bars`.

First, how often mean ± 2 SE covers the truth over many seeds. A cell's truth is the mean over all its seeds, which is
14 times more precise than any one; the means of the two designs must agree. Then the default sampler against the
reference values.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import simulate
from simulate.experiment.plan import plan
from simulate.runner.block import run_block
from simulate.runner.executors import executor, worker_count
from simulate.runner.tracker import Tracker

REFERENCE = pd.read_csv(Path(__file__).parents[1] / "tests/reference/finite_n.csv", index_col=["dim", "distance", "n"])
MEASURES = ["two_n_G", "two_n_T"]

# dim, distance, n, and for each design a target that takes several hundred replications.
CELLS = [
    (4, 2, 1000, {"sobol": 0.003, "independent": 0.15}),
    (3, 5, 1000, {"sobol": 0.004, "independent": 0.15}),  # the singularity is felt only in the tails of g
    (2, 0, 30, {"sobol": 0.008, "independent": 0.1}),
    (4, 2, 5, {"sobol": 0.035, "independent": 0.1}),
    (6, 2, 3, {"independent": 0.1}),
]
FIXED = (100, 320)
TINY = 20  # shown, but not held to 90%: no standard error of so few skewed rows reaches it


def one_seed(dim, distance, n, design, target, seed):
    """The outcome under each stopping rule, from the same rows."""
    (cell,) = plan(
        {"sampler": "exact", "design": design, "seed": seed, "n": n}, None, {"dim": dim, "distance": distance}
    ).cells
    rules = {f"{count} replications": Tracker(cell, count, None) for count in (TINY, *FIXED)}
    rules["target_se"] = Tracker(cell, 10**6, target)
    while waiting := [progress for progress in rules.values() if progress.outcome is None]:
        block = run_block(cell, waiting[0].count, cell.block_size)
        for progress in waiting:
            start, size = progress.claim()
            progress.add(start, block.first(size))
    return [
        {"dim": dim, "distance": distance, "n": n, "design": design, "rule": rule, "measure": measure}
        | {key: values[k] for key, values in outcome.means._asdict().items()}
        for rule, outcome in ((rule, progress.outcome) for rule, progress in rules.items())
        for k, measure in enumerate(MEASURES)
    ]


def coverage(seeds):
    jobs = [(*cell, design, target) for *cell, targets in CELLS for design, target in targets.items()]
    with executor(worker_count()) as pool:
        futures = [pool.submit(one_seed, *job, seed) for job in jobs for seed in range(seeds)]
        table = pd.DataFrame([row for future in futures for row in future.result()])
    cell = ["dim", "distance", "n"]
    longest = table[table["rule"] == f"{FIXED[-1]} replications"]
    pooled = longest.groupby([*cell, "measure", "design"])["mean"].agg(["mean", "sem"])
    truth = pooled.sort_values("sem")["mean"].groupby([*cell, "measure"]).first().rename("truth")
    table = table.join(truth, on=[*cell, "measure"])
    table["covered"] = 100 * ((table["mean"] - table["truth"]).abs() <= 2 * table["se"])
    shares = table.pivot_table("covered", [*cell, "design"], ["rule", "measure"], sort=False)
    print(f"Percent of {seeds} seeds where mean ± 2 SE covers the truth\n{shares.round(1).to_string()}\n")
    sobol, independent = (pooled.xs(design, level="design") for design in ("sobol", "independent"))
    gaps = ((sobol["mean"] - independent["mean"]) / (sobol["sem"] ** 2 + independent["sem"] ** 2) ** 0.5).dropna()
    print(f"The two designs' means differ by at most {gaps.abs().max():.1f} standard errors.")
    held = shares.drop(columns=f"{TINY} replications", level="rule")
    return bool(((held >= 90) & (held <= 99)).all(axis=None) and (gaps.abs() < 4).all())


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
