"""Own models as files and objects: what is reused, what is not, and what the caller's process is left with."""

import os
import shutil
import subprocess
import sys

import cloudpickle
import numpy as np
import own_models as own
import pymc as pm
import pytest
from conftest import ROOT, cell_of, command, tables
from scipy import stats

import simulate
from simulate import InputError
from simulate.runner.block import inputs_of

EXAMPLE = (ROOT / "experiments/own_model.py").read_text()
WITH_HELPER = "import helper\n" + EXAMPLE.replace('"a": 0', '"a": helper.amplitude()')

cloudpickle.register_pickle_by_value(own)


def cell_in(folder, text):
    (folder / "mine.py").write_text(text)
    return cell_of(f"{folder}/mine.py:Sine", n=5)


def test_each_file_gets_the_helper_beside_it_as_it_is_now(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "helper", callers := type(sys)("helper"))
    cells = []
    for folder, amplitude in (("first", 1), ("second", 2), ("second", 3)):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "helper.py").write_text(f"def amplitude():\n    return {amplitude}")
        cells.append(cell_in(tmp_path / folder, WITH_HELPER))
    assert sys.modules["helper"] is callers
    code = "import pickle, sys; print([c.model.truth(5)['a'] for c in pickle.load(sys.stdin.buffer)])"
    worker = subprocess.run([sys.executable, "-c", code], input=cloudpickle.dumps(cells), capture_output=True)
    assert worker.stdout.strip() == b"[1, 2, 3]", worker.stderr


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("0.5}", "0.75}", True),
        ("import pymc", "# a remark\nimport pymc", True),
        ('"b", 1, 3', '"b", 1, 3.001', False),
        ('"b": 2', '"b": 2.5', False),
        ("(-1, 1, n)", "(-1, 1.001, n)", False),
        ("x), 1,", "x), pm.math.switch(a > 50, 2, 1),", False),
    ],
)
def test_the_fingerprint_follows_the_density_and_the_data_and_nothing_else(tmp_path, old, new, same):
    assert old in EXAMPLE
    before, after = (cell_in(tmp_path, text).fingerprint for text in (EXAMPLE, EXAMPLE.replace(old, new)))
    assert (before == after) == same


def test_one_entry_of_a_large_constant_changes_the_key_of_the_compiled_code():
    table = np.zeros(100_000)

    class Lookup(own.Frequency):
        def learner(self, x, y):
            shift = pm.math.constant(table)[(abs(x) * 99_999).astype(int)]
            pm.Normal("y", x * pm.Normal("a") + pm.Normal("b") + shift, 1, observed=y)

    before = cell_of(Lookup, n=50).target.key
    table[777] = 1
    assert cell_of(Lookup, n=50).target.key != before


def test_a_global_or_one_row_of_data_changes_the_fingerprint():
    widths, table = [1], np.arange(5000.0)

    class Wide(own.Frequency):
        def inputs(self, n, rng):
            return rng.choice(table, n)

        def learner(self, x, y):
            pm.Normal("y", x * pm.Normal("a", 0, widths[0]) + pm.Normal("b"), 1, observed=y)

    cell = cell_of(Wide, n=5000)
    seen, inputs = [cell.fingerprint, cell_of(Wide, n=5000).fingerprint], inputs_of(cell, 0, 16)
    widths[0] = 2
    seen.append(cell_of(Wide, n=5000).fingerprint)
    table[1234] += 1
    seen.append(cell_of(Wide, n=5000).fingerprint)
    assert [seen.index(one) for one in seen] == [0, 0, 2, 3]
    # However large the file, a saved block is also held against the inputs that it would have today.
    assert 0 < (inputs_of(cell, 0, 16) != inputs).sum() < 16


@pytest.mark.slow
def test_a_new_theory_keeps_the_fits_and_a_new_density_does_not(tmp_path):
    assert len(EXAMPLE.splitlines()) <= 25
    home = shutil.copytree(ROOT / "experiments", tmp_path / "my models")
    arguments = ("run", home / "own_model.toml", "--n 20 --replications 4")
    done = command(*arguments, cwd=tmp_path)
    assert (done.returncode, "rlct" in done.stdout, "Warning" in done.stderr) == (0, True, False)
    folder = tmp_path / "results/own_model"
    rows, times = tables(folder)["replications.csv"], [path.stat().st_mtime_ns for path in folder.rglob("*.npz")]

    (home / "own_model.py").write_text(EXAMPLE.replace("0.5}", "0.7}  # on second thoughts"))
    assert simulate.replay(folder, 0, 3).row["rlct"] == simulate.load(folder).replications["rlct"][3]
    assert command(*arguments, cwd=tmp_path).returncode == 0
    assert simulate.load(folder).summary["rlct_theory"].tolist() == [0.7]
    assert tables(folder)["replications.csv"] == rows
    assert [path.stat().st_mtime_ns for path in folder.rglob("*.npz")] == times

    (home / "own_model.py").write_text(EXAMPLE.replace('"b", 1, 3', '"b", 1, 4'))
    edited = command(*arguments, cwd=tmp_path)
    assert (edited.returncode, "has been edited" in edited.stderr) == (2, True)
    with pytest.raises(InputError, match="has been edited"):
        simulate.replay(folder, 0, 3)
    (home / "own_model.py").write_text("raise SystemExit('this must not be run')")
    assert simulate.load(folder).write_report().exists()


@pytest.mark.slow
def test_an_object_runs_on_workers_with_loo_and_replays(tmp_path):
    results = simulate.run(model=own.Counts(mean=5), n=200, replications=24, loo=True, out=tmp_path, progress=False)
    (row,) = results.summary.to_dict("records")
    assert (row["model"], row["mean"], row["failed"]) == ("Counts", 5, 0)
    for measure in ("two_n_G", "two_n_T", "two_n_LOO", "rlct", "nu"):
        assert abs(row[measure] - row[f"{measure}_theory"]) < 4 * row[f"{measure}_se"] + 0.02  # for the finite n
    assert row["rlct_se"] < 0.05
    with pytest.raises(InputError, match="model="):
        simulate.replay(tmp_path, 0, 5)
    replayed = simulate.replay(tmp_path, 0, 5, model=own.Counts)
    assert replayed.row["rlct"] == results.replications["rlct"][5]
    rates = replayed.posterior.posterior["rates"].to_numpy()[0, 0]
    expected = stats.poisson.logpmf(replayed.dataset[["y1", "y2"]], rates).sum(axis=1)
    assert replayed.posterior.log_likelihood["y"].to_numpy()[0, 0] == pytest.approx(expected)


@pytest.mark.slow
def test_a_file_as_people_write_them_runs_on_workers(tmp_path):
    """With postponed annotations, a neighbour, starting values, common parameter names, and float32 by default."""
    (tmp_path / "shapes_of_mine.py").write_text("import pymc as pm\n\ndef wave(x):\n    return pm.math.sin(x)")
    text = "from __future__ import annotations\nfrom typing import Literal\nimport shapes_of_mine\n" + EXAMPLE
    text = text.replace("pm.math.sin", "shapes_of_mine.wave").replace("1, 3)", "1, self.width, initval=1.5)")
    fields = "width: int = 3\n    rate: Literal[1, 2] = 1\n    beta: float = 1\n    scale: float"
    (tmp_path / "mine.py").write_text(text.replace("scale: float", fields))
    flags = f"run --model {tmp_path}/mine.py:Sine --set width=9 --set beta=2 --n 20 --replications 2 --out"
    done = command(flags, tmp_path / "out", env=os.environ | {"PYTENSOR_FLAGS": "floatX=float32"})
    assert done.returncode == 0, done.stderr
    b = simulate.replay(tmp_path / "out", 0, 0).posterior.posterior["b"]
    assert (b.dtype, float(b.max()) > 8) == (np.float64, True)


CALLER = """
import os, sys
import own_models, simulate
from simulate.runner.executors import executor
from simulate.runner.block import run_block
from simulate.experiment.plan import plan

before = dict(os.environ)
try:
    simulate.run(model=own_models.TabulatedPrior, n=5, replications=1, out="out")
except simulate.InputError as error:
    print(error)
assert "jax" not in sys.modules and not os.path.exists("out")
assert before == dict(os.environ)

def threads(cell):
    import jax, psutil
    run_block(cell, 0, 1)
    return jax.device_count(), psutil.Process().num_threads()

with executor(1) as pool:
    devices, count = pool.submit(threads, plan({"n": 100}, own_models.Outlier, {}).cells[0]).result()
assert devices == 1 and count < 30, (devices, count)
"""


@pytest.mark.slow
def test_the_caller_never_meets_jax_and_a_worker_has_few_threads(tmp_path):
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [ROOT, ROOT / "tests"]))}
    done = subprocess.run([sys.executable, "-c", CALLER], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "--sampler nutpie" in done.stdout
