import os
import shutil

import numpy as np
import pymc as pm
import pytest
from conftest import ROOT, cell_of, command, estimate, outcome_of
from scipy import stats

import simulate
from simulate import InputError
from simulate.runner.block import run_block

EXAMPLE = (ROOT / "experiments/own_model.py").read_text()


class Paper(simulate.OwnModel):
    """The built-in model again, by the general path."""

    def inputs(self, n, rng):
        return rng.normal(size=(n, 2))

    def learner(self, x, y):
        pm.Normal("y", (x * pm.Normal("a") * pm.Normal("b", shape=2)).sum(axis=1), 1, observed=y)

    def truth(self, n):
        return {"a": 4 / n**0.5, "b": [1, 0]}


class Counts(simulate.OwnModel):
    """Regular, with no inputs, two discrete outputs and a positive parameter."""

    mean: float = 3

    def y_shape(self):
        return (2,)

    def learner(self, x, y):
        pm.Poisson("counts", pm.Gamma("rates", 2, 1, shape=2), observed=y)

    def truth(self, n):
        return {"rates": [self.mean, 1]}

    def theory(self):
        return {"rlct": 1, "mu": -2}


def test_the_general_path_matches_the_reference_and_sign_flips_raise_no_alarm(finite_n):
    outcome = outcome_of(cell_of(Paper, n=30), 160)
    built_in = outcome_of(cell_of(dim=2, distance=4, n=30, sampler="exact"), 1024)
    for measure in ("two_n_G", "two_n_T", "two_n_WAIC", "rlct", "nu"):
        (mean, se), (expected, expected_se) = estimate(outcome, measure), estimate(built_in, measure)
        assert abs(mean - expected) < 4 * np.hypot(se, expected_se)
    assert outcome.failed == 0


def test_label_switching_raises_no_alarm():
    rows = run_block(cell_of("normal-mixture", free_means=2, n=50), 0, 4)
    assert rows.status.tolist() == ["ok"] * 4


def test_chains_stuck_in_different_modes_do():
    class Waves(Paper):
        def learner(self, x, y):
            pm.Normal("y", pm.math.cos(40 * pm.Normal("a") * x[:, 0]), 0.05, observed=y)

        def truth(self, n):
            return {"a": 0.5}

    rows = run_block(cell_of(Waves, n=20), 0, 1)
    assert (rows.status[0], rows.attempts[0]) == ("r_hat above 1.1", 3)


def test_an_object_runs_on_workers_with_loo_and_replays(tmp_path):
    results = simulate.run(model=Counts(mean=5), n=200, replications=24, loo=True, out=tmp_path, progress=False)
    (row,) = results.summary.to_dict("records")
    assert (row["model"], row["mean"], row["design"], row["failed"]) == ("Counts", 5, "independent", 0)
    for measure in ("two_n_G", "two_n_T", "two_n_LOO", "rlct", "nu"):
        assert abs(row[measure] - row[f"{measure}_theory"]) < 4 * row[f"{measure}_se"]
    assert row["rlct_se"] < 0.05
    with pytest.raises(InputError, match="model="):
        simulate.replay(tmp_path, 0, 5)
    replayed = simulate.replay(tmp_path, 0, 5, model=Counts)
    assert replayed.row["rlct"] == results.replications["rlct"][5]
    rates = replayed.posterior.posterior["rates"].to_numpy()[0, 0]
    expected = stats.poisson.logpmf(replayed.dataset[["y1", "y2"]], rates).sum(axis=1)
    assert replayed.posterior.log_likelihood["y"].to_numpy()[0, 0] == pytest.approx(expected)


def test_the_example_runs_from_elsewhere_and_an_edit_stops_its_blocks_being_reused(tmp_path):
    assert len(EXAMPLE.splitlines()) <= 25
    home = shutil.copytree(ROOT / "experiments", tmp_path / "my models")
    arguments = ("run", home / "own_model.toml", "--n 20 --replications 4")
    done = command(*arguments, cwd=tmp_path)
    assert (done.returncode, "rlct" in done.stdout, "Warning" in done.stderr) == (0, True, False)
    folder = tmp_path / "results/own_model"
    assert simulate.replay(folder, 0, 3).row["rlct"] == simulate.load(folder).replications["rlct"][3]

    (home / "own_model.py").write_text(EXAMPLE.replace('"b", 1, 3', '"b", 1, 4'))
    edited = command(*arguments, cwd=tmp_path)
    assert (edited.returncode, "has been edited" in edited.stderr) == (2, True)
    (home / "own_model.py").write_text("raise SystemExit('this must not be run')")
    assert simulate.load(folder).write_report().exists()
    with pytest.raises(InputError, match="has been edited"):
        simulate.replay(folder, 0, 3)


def test_a_truth_on_the_boundary_is_measured_without_the_control():
    class Never(simulate.OwnModel):
        def learner(self, x, y):
            pm.Bernoulli("y", pm.Uniform("p"), observed=y)

        def truth(self, n):
            return {"p": 0}

    mean, se = estimate(outcome_of(cell_of(Never, n=200), 12), "two_n_G")
    assert abs(mean - 400 * np.log(202 / 201)) < 4 * se < 0.2


def test_a_file_as_people_write_them_runs_on_workers(tmp_path):
    """With postponed annotations, a neighbour, starting values, common parameter names, and float32 by default."""
    (tmp_path / "shapes_of_mine.py").write_text("import pymc as pm\n\ndef wave(x):\n    return pm.math.sin(x)")
    text = "from __future__ import annotations\nfrom typing import Literal\nimport shapes_of_mine\n" + EXAMPLE
    text = text.replace("pm.math.sin", "shapes_of_mine.wave").replace("1, 3)", "1, self.width, initval=1.5)")
    fields = "width: int = 3\n    rate: Literal[1, 2] = 1\n    scale: float"
    (tmp_path / "mine.py").write_text(text.replace("scale: float", fields))
    flags = f"run --model {tmp_path}/mine.py:Sine --set width=9 --n 20 --replications 2 --out"
    done = command(flags, tmp_path / "out", env=os.environ | {"PYTENSOR_FLAGS": "floatX=float32"})
    assert done.returncode == 0, done.stderr
    b = simulate.replay(tmp_path / "out", 0, 0).posterior.posterior["b"]
    assert (b.dtype, float(b.max()) > 8) == (np.float64, True)


def test_a_global_that_changes_the_model_changes_its_fingerprint():
    widths = [1]

    class Wide(Paper):
        def learner(self, x, y):
            pm.Normal("y", x[:, 0] * pm.Normal("a", 0, widths[0]), 1, observed=y)

        def truth(self, n):
            return {"a": 0}

    before, same = (cell_of(Wide, n=5).model.fingerprint(5) for _ in range(2))
    widths[0] = 2
    assert before == same != cell_of(Wide, n=5).model.fingerprint(5)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (", observed=y", "", "0 observed variables"),
        ("observed=y", "observed=x", "must have observed=y"),
        (', "b": 2', "", "no value for the parameter b"),
        ('"b": 2', '"b": 2, "bb": 1', "bb, which is no parameter"),
        ('"b": 2', '"b": [2, 2]', r"b the shape \(2,\), but in learner it has \(\)"),
        ('pm.Uniform("b"', 'pm.DiscreteUniform("b"', "b is discrete"),
        ("(-1, 1, n)", "(-1, 1, 5)", "must give n rows"),
        ("(-1, 1, n)", "(-1, 1, (n, 3))", "shape"),
        ("rng.uniform", "__import__('numpy').random.uniform", "randomness from rng"),
        ("self.scale)", "self.scale, shape=x.shape[0])", "depend on n"),
        ("b * x", "b * x / x.shape[0]", "must not depend on n"),
        ("pm.math.sin", "sine", "line 17: NameError"),
        ("def truth(self, n):", "def truth(self, n)", "SyntaxError"),
        ("def truth", "def truths", "truth"),
        ("class Sine", "class Sines", "Did you mean Sines"),
        ("rng.uniform(-1, 1, n)", "__import__('numpy').arange(n) / 10", "each row at random"),
        ("scale", "nu", "nu has the name of a setting or a column"),
        ("float = 1.0", "float = 1.0\n    link: object = abs", "numbers, text or lists"),
        ("observed=y)", "observed=y)\n        pm.Potential('extra', a * y.sum())", "Potential depends on y"),
        ('"rlct"', '"rcltt"', "unknown key rcltt"),
    ],
)
def test_a_mistake_is_reported_before_sampling(tmp_path, old, new, expected):
    assert old in EXAMPLE
    (tmp_path / "mine.py").write_text(EXAMPLE.replace(old, new))
    with pytest.raises(InputError, match=expected):
        simulate.run(model=f"{tmp_path}/mine.py:Sine", n=10, replications=1, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
