"""The time to a standard error of 0.003, beside three peers, in one run on one core. Run with `make bench`.

The peers draw independent datasets and take plain means. They are lent this package's measures and are spared the
diagnostics, so that the ratios show sampling and design alone.
"""

import itertools
import os
import tempfile
import time

import numpy as np
import pandas as pd
import peers
from watch import watch

from simulate.experiment.plan import plan
from simulate.inference.fits import Draws
from simulate.measures.catalogue import GENERALIZATION, TRAINING
from simulate.measures.pointwise import GROUPS
from simulate.measures.regression import RegressionMeter
from simulate.models.truths import truth_of
from simulate.runner import worker
from simulate.runner.attempts import problem_of
from simulate.runner.block import prepare

DIM, DISTANCE, N, TARGET = 4, 2, 1000, 0.003
SEEDS, ROUNDS = 5, 20
PEERS = {
    "pm.sample loop": (peers.pm_sample_loop, 1),
    "nutpie compiled once": (peers.nutpie_compiled_once, 16),
    "BlackJAX by hand": (peers.blackjax_by_hand, 64),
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


def peer_rounds(make, batch):
    """Yields (draws of w, seconds sampling, seconds in all, rows) for one batch of fits after another."""
    sample, rng = make(DIM), np.random.default_rng(0)
    while True:
        start = time.perf_counter()
        datasets = [truth_of(CELL.model, N).draw(rng) for _ in range(batch)]
        w, sampling = timed(sample, [(dataset.gram, dataset.cross[:, 0]) for dataset in datasets])
        meters = [RegressionMeter.of(dataset, False, rng.bit_generator.seed_seq.spawn(1)[0]) for dataset in datasets]
        totals = [meter.read(Draws({"w": draws}), False).totals for meter, draws in zip(meters, w, strict=True)]
        rows = [{measure.name: measure.value(one) for measure in (GENERALIZATION, TRAINING)} for one in totals]
        yield w, sampling, time.perf_counter() - start, rows


def own_rounds():
    """The same for the default sampler alone."""
    fitter, size = CELL.engine.compile(CELL.target, CELL.tuning), CELL.block_size
    for start in itertools.count(step=size):
        problems = [problem_of(CELL, prepare(CELL, start + k)[1], 0) for k in range(size)]
        posteriors, sampling = timed(fitter, problems)
        yield np.array([posterior.variables["w"] for posterior in posteriors]), sampling, np.nan, []


def race():
    """All take turns, so that a slow spell of the machine falls on each. The first round compiles, and is left out."""
    contenders = {name: peer_rounds(*peer) for name, peer in PEERS.items()} | {"simulate": own_rounds()}
    _, *rounds = ([next(contender) for contender in contenders.values()] for _ in range(1 + ROUNDS))
    table, all_rows = {}, []
    for name, turns in zip(contenders, zip(*rounds, strict=True), strict=True):
        w, sampling, seconds, rows = zip(*turns, strict=True)
        w = np.concatenate(w)
        table[name] = {"ms per fit": 1e3 * sum(seconds) / len(w), "sampling ms": 1e3 * sum(sampling) / len(w)}
        table[name]["ESS"] = effective_draws(w)
        all_rows += itertools.chain(*rows)
    return pd.DataFrame(table).T, pd.DataFrame(all_rows)


def first_and_second_call(seed):
    flags = f"--dim {DIM} --distance {DISTANCE} --n {N} --target-se {TARGET} --workers 1 --seed {seed}"
    with tempfile.TemporaryDirectory() as cache:
        return watch(flags, cache), watch(flags, cache)


def main():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    cold, warm = zip(*map(first_and_second_call, range(SEEDS)), strict=True)
    table, rows = worker.task(race)
    deviation = rows[["two_n_G", "two_n_T"]].std().max()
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
    calls = {"first call": cold, "second call": warm}
    columns = ["seconds", "first_block", "worker_megabytes"]
    calls = pd.DataFrame({name: pd.DataFrame(runs)[columns].mean() for name, runs in calls.items()})
    print(f"\n{calls.assign(ratio=calls['second call'] / calls['first call']).round(2)}")


if __name__ == "__main__":
    main()
