"""Every model, sampler and command on small and large inputs. Run with `make timings`, or name the parts to run."""

import itertools
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from watch import watch

import simulate
from simulate.experiment.plan import plan
from simulate.inference import SAMPLERS
from simulate.runner.block import run_block
from simulate.runner.executors import executor, worker_count

OWN = f"{Path(__file__).parents[1] / 'experiments/own_model.py'}:Sine"
MODELS = [
    ("scaled-linear", {"dim": 5, "distance": 3, "prior": "box", "basis": "fourier"}),
    ("regular-linear", {"dim": 7, "distance": 3}),
    ("scaled-polynomial", {"degree": 4, "a0": 3}),
    ("scaled-tanh", {"a0": 3, "b0": 1}),
    ("linear-network", {"widths": [4, 2, 4], "true_rank": 1}),
    ("tanh-network", {"hidden": 3}),
    ("normal-mixture", {"free_means": 2}),
    (OWN, {}),
]


def milliseconds(cell):
    """Processor time for a whole fit, from the dataset to the row, once compiled."""
    run_block(cell, 0, 1)
    fits, start = 0, time.process_time()
    while time.process_time() - start < 0.5:
        count = min(max(fits, 1), cell.block_size)
        run_block(cell, fits, count)
        fits += count
    return 1e3 * (time.process_time() - start) / fits


def per_fit(jobs, index):
    """`jobs` are lists of cells; each list stays on one worker, which compiles once for it."""
    with executor(worker_count()) as pool:
        futures = [pool.submit(lambda cells: list(map(milliseconds, cells)), cells) for cells in jobs]
        rows = [
            {"model": Path(cell.name).name, **cell.model.parameters(), "sampler": cell.sampler, "n": cell.n, "ms": ms}
            for cells, future in zip(jobs, futures, strict=True)
            for cell, ms in zip(cells, future.result(), strict=True)
        ]
    table = pd.DataFrame(rows).pivot_table("ms", index, ["sampler", "n"], sort=False)
    print(table.to_string(float_format="{:,.1f}".format, na_rep=""), end="\n\n", flush=True)


def sizes():
    jobs = []
    for sampler, dim in itertools.product(SAMPLERS, [2, 8, 50]):
        n = [10, 1000] if sampler == "pymc" else [10, 1000, 1_000_000]  # the literal model visits every point
        jobs.append(plan({"sampler": sampler, "n": n}, None, {"dim": dim, "distance": 3}).cells)
    per_fit(jobs, ["dim"])


def models():
    jobs = []
    for sampler, (name, parameters) in itertools.product(SAMPLERS, MODELS):
        if not SAMPLERS[sampler].closed_form or plan({"n": 70}, name, parameters).cells[0].target.quadrature():
            n = [70] if sampler == "pymc" else [70, 7000]
            jobs.append(plan({"sampler": sampler, "n": n}, name, parameters).cells)
    per_fit(jobs, ["model"])


def commands():
    def show(label, function, *arguments, **options):
        start = time.perf_counter()
        function(*arguments, **options)
        print(f"{time.perf_counter() - start:7.3f} s  {label}", flush=True)

    def command(text):
        line = [sys.executable, "-m", "simulate", *text.split()]
        show(f"simulate {text}", subprocess.run, line, cwd=folder, capture_output=True, check=True)

    with tempfile.TemporaryDirectory() as folder:
        command("--help")
        for flags in ["--dim 2:11 --distance 0:4.9:0.1", "--dim 1:1000 --distance 0:99", "--model scaled-tanh"]:
            command(f"theory {flags}")
        show("theory.theorem2, 100,000 values", simulate.theory.theorem2, 7, np.linspace(0, 50, 100_000))
        show("theory.theorem1", simulate.theory.theorem1, np.sin, lambda b: np.ones(len(b)), [(1, 2)] * 2, 1, [1, 2])
        watch("--dim 5 --n 10 --replications 1")  # fills the cache
        runs = {
            "small": "--dim 5 --distance 3 --n 700",
            "usual": "--dim 5 --distance 1,3,6 --n 70,700,7000",
            "tenfold": "--dim 5 --distance 0.5:15:0.5 --n 70,700,7000",
        }
        for out, flags in runs.items():
            command(f"run {flags} --out {out}")
            command(f"run {flags} --out {out}")
            command(f"report {out}")
            show("load, with replications", lambda path: simulate.load(path).replications, Path(folder, out))
        command("replay usual --cell 0 --replication 5 --out first")
        command("replay usual --cell 2 --replication 5 --out second")
        show("run, as small", simulate.run, dim=5, distance=3, n=700, out=Path(folder, "python"), progress=False)
        show("replay, as first", simulate.replay, Path(folder, "usual"), 0, 5)
        command("run --dim 5 --distance 3 --n 700 --method bayes,variational,map,ml --criteria --out learners")
        for n in (100, 100_000):
            command(f"run --model {OWN} --n {n} --replications 32 --out own-{n}")
        command("replay own-100000 --cell 0 --replication 5 --out third")
        command(f"coefficient --model {OWN} --out few")
        network = {"model": "linear-network", "widths": [4, 3, 4], "out": Path(folder, "many"), "progress": False}
        show("coefficient, 24 parameters", simulate.coefficient, **network)


def scaling():
    flags = "--dim 4 --distance 2 --n 1000"
    watch(f"{flags} --replications 1")  # fills the cache
    for replications, workers in [(1024, 2), (16_384, 1), (16_384, 2), (100_000, 2)]:
        run = watch(f"{flags} --replications {replications} --workers {workers}")
        memory = f"worker {run.worker_megabytes:.0f} MB, main {run.main_megabytes:.0f} MB"
        print(f"{replications:,} fits on {workers}: {run.seconds:.1f} s, {memory}", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sizes, models, commands, scaling)}
    for name in sys.argv[1:] or parts:
        parts[name]()
