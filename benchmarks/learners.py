"""The cost of a row for each learner, and with criteria, on one core. Run with `make bench`.

Times are processor time, after compilation. All take turns, so that a slow spell of the machine falls on each.
"""

import itertools
import os
import time

import pandas as pd

from simulate.experiment.plan import plan
from simulate.runner import worker
from simulate.runner.block import prepare, run_block

DIM, N, ROUNDS = 4, 1000, 3
PAPER = {"dim": DIM, "distance": 2}
MIXTURE = {"name": "normal-mixture"}


def cell_of(model, **settings):
    (cell,) = plan({"n": N}, model, settings).cells
    return cell


def rows(model, **settings):
    """A function that makes the next block, and gives the number of its rows."""
    cell = cell_of(model, **settings)
    starts = itertools.count(step=cell.block_size)
    return lambda: len(run_block(cell, next(starts), cell.block_size).rows)


def pymc_loop(fit):
    """A peer: the model is built once, on sufficient statistics, and is spared the measures."""
    import pymc as pm

    cell, replications = cell_of(PAPER), itertools.count()
    dataset = prepare(cell, 0)[0]
    with pm.Model() as model:
        gram, cross = pm.Data("gram", dataset.gram), pm.Data("cross", dataset.cross[:, 0])
        # Not at a = 0, b = 0, which is a saddle.
        w = pm.Normal("a", initval=0.5) * pm.Normal("b", shape=DIM)
        pm.Potential("likelihood", w @ (cross - gram @ w / 2))

    def one():
        dataset = prepare(cell, next(replications))[0]
        pm.set_data({"gram": dataset.gram, "cross": dataset.cross[:, 0]}, model=model)
        fit(model=model, progressbar=False)
        return 1

    return one


def milliseconds(contenders):
    """For each row. The first round compiles, and is left out."""
    turns = []
    for turn, (name, make) in itertools.product(range(1 + ROUNDS), contenders.items()):
        start, count = time.process_time(), make()
        turns += [{"name": name, "seconds": time.process_time() - start, "rows": count}] if turn else []
    totals = pd.DataFrame(turns).groupby("name", sort=False).sum()
    return 1e3 * totals["seconds"] / totals["rows"]


def report():
    import pymc as pm

    ms = milliseconds(
        {method: rows(PAPER, method=method) for method in ("bayes", "ml", "map", "variational")}
        | {"pm.find_MAP": pymc_loop(pm.find_MAP), "pm.fit": pymc_loop(pm.fit)}
        | {"bayes, criteria": rows(PAPER, criteria=True)}
        | {"mixture": rows(MIXTURE), "mixture, criteria": rows(MIXTURE, criteria=True)}
    )
    print(ms.rename("ms per row").to_string(float_format="{:,.2f}".format), end="\n\n")
    for method, peer in (("ml", "pm.find_MAP"), ("map", "pm.find_MAP"), ("variational", "pm.fit")):
        cost, gain = ms[method] / ms["bayes"], ms[peer] / ms[method]
        print(f"{method}: a row costs {cost:.2f} rows of bayes, and is {gain:,.0f} times faster than {peer}")
    for name in ("bayes", "mixture"):
        print(f"{name}: a row with criteria costs {ms[f'{name}, criteria'] / ms[name]:.1f} rows without")


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    os.environ.update(worker.ENVIRONMENT)
    worker.task(report)
