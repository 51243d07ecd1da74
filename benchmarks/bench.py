"""The time to a standard error of 0.003, beside three peers, in one run on one core. Run with `make bench`.

The peers draw independent datasets and take plain means. They are lent this package's measures and are spared the
diagnostics, so that the ratios show sampling and design alone.
"""

import os
import tempfile
import time

import numpy as np
import pandas as pd
import peers
from watch import watch

from simulate.measures import evidence
from simulate.measures.pointwise import GROUPS
from simulate.models.base import Form
from simulate.runner.block import prepare, problem_of
from simulate.runner.worker import quiet_and_alone
from simulate.running import plan
from simulate.samplers import SAMPLERS
from simulate.samplers.base import Draws

DIM, DISTANCE, N, TARGET = 4, 2, 1000, 0.003
SEEDS = 5
PEERS = {
    "pm.sample loop": (peers.pm_sample_loop, 6, 1),
    "nutpie compiled once": (peers.nutpie_compiled_once, 256, 1),
    "BlackJAX by hand": (peers.blackjax_by_hand, 1024, 64),
}
(CELL,) = plan({"n": N}, None, {"dim": DIM, "distance": DISTANCE}).cells


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return result, time.perf_counter() - start


def effective_draws(w):
    """ArviZ's bulk ESS of the worst coordinate, averaged over fits."""
    from arviz_stats.base import array_stats

    return array_stats.ess(np.moveaxis(w.reshape(len(w), GROUPS, -1, DIM), 3, 1)).min(axis=1).mean()


def run_peer(make, fits, batch):
    """Compiling is left out of the times."""
    sample, rng = make(DIM), np.random.default_rng(0)

    def fit_batch():
        datasets = [CELL.model.draw(N, rng) for _ in range(batch)]
        w, sampling = timed(sample, [(dataset.gram, dataset.cross[:, 0]) for dataset in datasets])
        kept = [evidence(CELL.model, dataset, True, rng.bit_generator.seed_seq.spawn(1)[0]) for dataset in datasets]
        rows = [held.totals(Draws({"w": draws}, None), False).measures() for held, draws in zip(kept, w, strict=True)]
        return w, sampling, rows

    fit_batch()
    batches, seconds = timed(lambda: [fit_batch() for _ in range(fits // batch)])
    w, sampling, rows = zip(*batches, strict=True)
    found = {"ms per fit": 1e3 * seconds / fits, "sampling ms": 1e3 * sum(sampling) / fits}
    return found | {"ESS": effective_draws(np.concatenate(w))}, [row for batch in rows for row in batch]


def sample_alone(batches=16):
    fitter, size = SAMPLERS["blackjax"].compile(Form.of(CELL.model, N), CELL.effort), CELL.block_size
    problems = [problem_of(CELL, prepare(CELL, replication)[1], 0) for replication in range(batches * size)]
    fitter(problems[:size])
    posteriors, seconds = timed(lambda: [p for k in range(batches) for p in fitter(problems[k * size :][:size])])
    w = np.array([posterior.variables["w"] for posterior in posteriors])
    return {"sampling ms": 1e3 * seconds / len(problems), "ESS": effective_draws(w)}


def main():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    flags = f"--dim {DIM} --distance {DISTANCE} --n {N} --target-se {TARGET} --workers 1"
    with tempfile.TemporaryDirectory() as cache:
        cold, *warm = (watch(f"{flags} --seed {seed}", cache) for seed in [0, *range(SEEDS)])
    with quiet_and_alone():
        measured = {name: run_peer(*peer) for name, peer in PEERS.items()}
        table = pd.DataFrame({name: found for name, (found, _) in measured.items()} | {"simulate": sample_alone()}).T
    deviation = pd.DataFrame([row for _, rows in measured.values() for row in rows])[["two_n_G", "two_n_T"]].std().max()
    table["fits needed"] = (deviation / TARGET) ** 2
    table["seconds"] = table["fits needed"] * table["ms per fit"] / 1e3
    seconds, fits = np.mean([(run.seconds, run.summary["replications"][0]) for run in warm], axis=0)
    table.loc["simulate", ["fits needed", "seconds"]] = fits, seconds
    table["times slower"] = table["seconds"] / seconds
    table["ESS per second"] = 1e3 * table["ESS"] / table["sampling ms"]
    table["times fewer"] = table.loc["simulate", "ESS per second"] / table["ESS per second"]
    print(table.to_string(float_format="{:,.1f}".format, na_rep=""))
    print(f"\nThe peers' seconds are projected from their time per fit and their rows' SD, {deviation:.2f}.")
    print(f"simulate's are measured: the whole command, compiled code cached, as the mean of {SEEDS} seeds.")
    first = np.median([run.first_block for run in warm])
    print(f"First block after {cold.first_block:.1f} s cold, {first:.1f} s cached: {first / cold.first_block:.2f}.")
    print(f"Whole command, cold: {cold.seconds:.1f} s.")
    print(f"Peak memory of the worker: {cold.worker_megabytes:.0f} MB cold, {warm[0].worker_megabytes:.0f} MB cached.")


if __name__ == "__main__":
    main()
