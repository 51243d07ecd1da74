"""Is the learning coefficient right, honest and quick? Run with `make error_bars`, or name the seeds.

Each model of the two experiments of small models gets the whole command to itself, on one core, with each seed.
"""

import itertools
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import simulate
from simulate.experiment.plan import plan

EXPERIMENTS = Path(__file__).parents[1] / "experiments"
NAMES, SEEDS = ("coefficients", "built-in-coefficients"), (101, 102, 103, 104, 105)


def measure(cell, seed):
    name = str(EXPERIMENTS / cell.name) if ":" in cell.name else cell.name
    with tempfile.TemporaryDirectory() as out:
        start, model = time.perf_counter(), {"name": name, **cell.model.parameters()}
        (row,) = simulate.coefficient(model=model, seed=seed, out=out, workers=1, progress=False).coefficients.iloc
    true, wrong_by = row["rlct_theory"], max(0.12, 0.12 * row["rlct_theory"])
    multiplicity = row["multiplicity_theory"] or float("nan")
    found = {
        "model": cell.description.removesuffix("n=1").strip(),
        "seed": seed,
        "error": round(row["rlct"] - true, 3),
        "verdict": row["verdict"],
        "rejects wrong values": true - wrong_by < row["rlct_low"] and row["rlct_high"] < true + wrong_by,
        "misses multiplicity": multiplicity < row["multiplicity_low"] or multiplicity > row["multiplicity_high"],
        "seconds": round(time.perf_counter() - start),
    }
    print(*found.values(), row["note"], sep=" | ", flush=True)
    return found


def main(seeds):
    cells = [cell for name in NAMES for cell in plan(EXPERIMENTS / f"{name}.toml", None, {"n": 1}).cells]
    table = pd.DataFrame(measure(cell, seed) for seed, cell in itertools.product(seeds, cells))
    print(table["verdict"].value_counts().to_string())
    print(table.groupby("model", sort=False)[["error", "seconds"]].agg(["min", "median", "max"]).to_string())
    misses = (table["verdict"] == "disagrees").sum(), table["misses multiplicity"].sum()
    return max(misses) <= 1 and table["rejects wrong values"].all()


if __name__ == "__main__":
    sys.exit(0 if main([int(seed) for seed in sys.argv[1:]] or SEEDS) else 1)
