"""Models with no sufficient statistics: the time to a standard error of 0.01, and to a free energy, beside peers.

Run with `make bench`, or name the parts. Times are the processor's, on one core. `logistic=256` stops the product
after so many replications, and projects the rest of its time from the standard error that it has reached.
"""

import os
import sys
import time
from pathlib import Path

import general_peers as peers
import numpy as np
import pandas as pd
import pymc as pm
from watch import watch

from simulate.experiment.plan import plan
from simulate.runner import worker
from simulate.runner.block import prepare

ROOT, TARGET = Path(__file__).parents[1], 0.01
SECONDS, FEWEST_CHAINS = 4, 2  # of each peer
CELLS = {
    "tanh": ("tanh-network", {"hidden": 3}, 7000, peers.tanh_network(3)),
    "mixture": ("normal-mixture", {"free_means": 2}, 7000, peers.MIXTURE),
    "sine": (f"{ROOT}/experiments/own_model.py:Sine", {}, 7000, peers.SINE),
    "small-tanh": ("tanh-network", {"hidden": 2}, 200, peers.tanh_network(2)),
    "logistic": (f"{ROOT}/benchmarks/general_peers.py:Logistic", {}, 7000, peers.LOGISTIC),
}


def seconds_of_a_fit(chain):
    count, start = 0, time.process_time()
    while count < FEWEST_CHAINS or time.process_time() - start < SECONDS:
        chain(count)
        count += 1
    return peers.CHAINS * (time.process_time() - start) / count


def race(name, parameters, n, by_hand, cap):
    flags = " ".join(f"--set {key}={value}" for key, value in parameters.items())
    run = watch(f"--model {name} {flags} --n {n} --target-se {TARGET} --replications {cap} --workers 1")
    (row,), model = run.summary.to_dict("records"), plan({"n": n}, name, parameters).cells[0].model
    se, sd = (max(row[f"two_n_G_{key}"], row[f"two_n_T_{key}"]) for key in ("se", "sd"))
    ours = run.processor_seconds * max(se / TARGET, 1) ** 2
    fits = {
        peer.__name__: seconds_of_a_fit(peer(by_hand, model, n))
        for peer in (peers.blackjax_by_hand, peers.nutpie_compiled_once)
    }
    theirs = min(fits.values()) * (sd / TARGET) ** 2
    found = {"fits": row["replications"], "failed": row["failed"], "se": se, "sd": sd, "seconds": ours}
    return found | fits | {"peer's seconds": theirs, "times faster": theirs / ours}


def free_energy(repeats=6):
    """The errors are against quadrature. A peer's time goes with the square of the precision, like ours."""
    sys.path.append(str(ROOT / "tests"))
    from exact_posteriors import mixture

    (cell,) = plan({"n": 1000, "criteria": True}, "normal-mixture", {}).cells
    prepare(cell, 0)
    start = time.process_time()
    prepared = [prepare(cell, replication) for replication in range(8 * repeats)]
    seconds = (time.process_time() - start) / len(prepared)
    exact = [mixture(dataset.x, dataset.y)["free_energy"] for dataset, _ in prepared]
    table = {"simulate": (seconds, _rms([case.marginal.free_energy for _, case in prepared], exact))}
    with pm.Model() as learner:
        cell.model.learner(None, pm.Data("outputs", prepared[0][0].y))

    def smc(y):
        pm.set_data({"outputs": y}, model=learner)
        options = {"chains": 1, "cores": 1, "progressbar": False, "compute_convergence_checks": False}
        found = pm.sample_smc(model=learner, random_seed=0, **options).sample_stats["log_marginal_likelihood"]
        log_marginal = pd.Series(np.hstack(found.to_numpy().ravel()), dtype=float).dropna().iloc[-1]
        return -log_marginal - (y**2 + np.log(2 * np.pi)).sum() / 2

    smc(prepared[0][0].y)
    start = time.process_time()
    found = [smc(dataset.y) for dataset, _ in prepared[:repeats]]
    table["pm.sample_smc"] = (time.process_time() - start) / repeats, _rms(found, exact[:repeats])
    table = pd.DataFrame(table, index=["seconds", "error"]).T
    cost = table["seconds"] * table["error"] ** 2
    return table.assign(**{"times slower at the same error": cost / cost["simulate"]})


def _rms(found, exact):
    return np.sqrt(np.mean(np.subtract(found, exact) ** 2))


def main(*parts):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    for part, _, cap in (part.partition("=") for part in parts or [*CELLS, "free-energy"]):
        if part == "free-energy":
            print(free_energy().round(3).to_string(), flush=True)
        else:
            print(part, pd.Series(race(*CELLS[part], cap or 10**6)).round(4).to_dict(), flush=True)


if __name__ == "__main__":
    worker.task(main, *sys.argv[1:])
