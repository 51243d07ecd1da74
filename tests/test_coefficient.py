"""`simulate coefficient`, and its use by `simulate run`, on whole models."""

import re
import shutil
import tomllib

import coefficient_models as models
import numpy as np
import pandas as pd
import pytest
from conftest import REFERENCE, ROOT, cell_of, command

import simulate
from simulate.geometry.coefficient import tasks
from simulate.geometry.coefficient.tracks import SIZES, CurveEnd, Effort

PUBLISHED = re.search(r"COEFFICIENTS := (.*)", (ROOT / "Makefile").read_text())[1].split()
TABLES = ("coefficients.csv", "curve.csv")
QUIET = {"progress": False, "workers": 1}
REGULAR = "coefficient --model regular-linear --dim 2 --distance 0,1 --seed 3"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("coefficient") / "out"
    done = command(REGULAR, "--workers 1 --out", folder)
    assert done.returncode == 0, done.stderr
    return folder, done


def test_the_command_gives_the_coefficient_or_says_that_there_is_none(made):
    folder, done = made
    fixed, moving = simulate.load(folder).coefficients.itertuples()
    assert (fixed.verdict, fixed.rlct_theory, fixed.multiplicity_low) == ("agrees", 1, 1)
    assert (moving.verdict, np.isnan(moving.rlct)) == ("inconclusive", True)
    assert "there is no learning coefficient, since the truth depends on n" in done.stdout
    assert "annealing steps" in done.stderr
    assert "figures/slope.pdf" in (folder / "report.html").read_text()


def test_the_curve_is_that_of_the_closed_form(made):
    curve = simulate.load(made[0]).curve.query("distance == 0")
    assert curve["n"].tolist() == pytest.approx(SIZES)
    scores = (curve["slope"] - SIZES / (1 + SIZES)) / np.sqrt(np.mean(curve["slope_se"] ** 2))
    assert 0.5 < np.sqrt(np.mean(scores**2)) < 2
    # F sums the slope's errors over log n, and they last for a decade or so.
    allowed = 4 * curve["slope_se"].mean() * np.sqrt(5 * np.log(10 * SIZES))
    assert (abs(curve["free_energy"] - np.log1p(SIZES)) < allowed).all()


def test_saved_rounds_are_not_made_again_and_another_seed_is_refused(made, tmp_path, monkeypatch):
    folder = shutil.copytree(made[0], tmp_path / "copy")
    monkeypatch.setattr(tasks, "prepare", None)
    arguments = {"model": "regular-linear", "dim": 2, "distance": [0, 1], "out": folder, **QUIET}
    again = simulate.coefficient(seed=3, **arguments)
    assert [(folder / name).read_bytes() for name in TABLES] == [(made[0] / name).read_bytes() for name in TABLES]
    assert "simplest" in again._repr_html_()
    with pytest.raises(simulate.InputError, match="seed is 3 there and 4 here"):
        simulate.coefficient(seed=4, **arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": "tanh-network", "hidden": 16}, "has 32 parameters, and a learning coefficient is found for at most"),
        ({"n": 100}, "n is a setting of simulate run"),
    ],
)
def test_a_refusal_leaves_no_folder(tmp_path, arguments, message):
    with pytest.raises(simulate.InputError, match=message):
        simulate.coefficient(out=tmp_path / "out", **arguments, **QUIET)
    assert not (tmp_path / "out").exists()


def one_track(model):
    adopted, seed = cell_of(model, n=10).model, np.random.SeedSequence(0)
    return tasks.track(adopted, tasks.prepare(adopted, seed)[0], Effort(256, 3), seed)


@pytest.mark.slow
def test_a_kink_is_noticed():
    assert one_track(models.Hinge).ending is CurveEnd.KINKED


def test_rounding_ends_the_curve_before_it_bends_it():
    track = one_track(models.Sure)
    assert track.ending is CurveEnd.ROUNDING
    assert track.slope[4 : track.length] == pytest.approx(1, abs=0.15)  # one point's error is about 0.035


@pytest.mark.parametrize("name", PUBLISHED)
def test_the_committed_coefficients_are_those_of_their_experiment(name):
    results = simulate.load(ROOT / "results" / name)
    assert results.manifest["experiment"] == tomllib.loads((ROOT / f"experiments/{name}.toml").read_text())
    page = (ROOT / "docs/coefficient.md").read_text()
    for row in results.coefficients.itertuples():
        assert f"| {row.rlct:.3f} | {row.rlct_low:.3f} to {row.rlct_high:.3f} |" in page


def test_the_examples_declare_the_published_values():
    declared = pd.concat(simulate.load(ROOT / "results" / name).coefficients for name in PUBLISHED)["rlct_theory"]
    for known in pd.read_csv(REFERENCE / "coefficients.csv")["rlct"]:
        assert np.isclose(declared, known, atol=1e-5).any()


@pytest.mark.slow
def test_any_number_of_workers_gives_the_same_bytes(made, tmp_path):
    assert command(REGULAR, "--workers 2 --out", tmp_path).returncode == 0
    assert [(tmp_path / name).read_bytes() for name in TABLES] == [(made[0] / name).read_bytes() for name in TABLES]


@pytest.mark.slow
def test_a_run_takes_its_rlct_from_the_coefficient_and_keeps_it_when_the_theory_changes(tmp_path, monkeypatch):
    alone = simulate.coefficient(model=models.Mean, out=tmp_path, **QUIET)
    assert alone.curve["slope_parameter"].eq(1).all()
    monkeypatch.setattr(tasks, "prepare", None)
    monkeypatch.setattr(models.Mean, "theory", lambda self: {"rlct": 0.62})
    results = simulate.run(model=models.Mean, n=[20, 40, 80], replications=2, out=tmp_path, **QUIET)
    limits = results.limits.set_index("measure")
    assert limits.loc["rlct", ["limit", "verdict", "limit_from"]].tolist() == [
        alone.coefficients["rlct"][0],
        "disagrees",
        "coefficient",
    ]
    assert limits.loc["two_n_G", "limit_from"] == "extrapolation"
    assert "rlct of the fits" in (tmp_path / "report.html").read_text()
    with pytest.raises(simulate.InputError, match="holds a run"):
        simulate.coefficient(model=models.Mean, out=tmp_path, **QUIET)


@pytest.mark.slow
@pytest.mark.parametrize("model", [models.Pairs, models.NeverSeen])
def test_a_derived_coefficient_is_found(tmp_path, model):
    (row,) = simulate.coefficient(model=model, seed=7, out=tmp_path, **QUIET).coefficients.itertuples()
    assert row.verdict == "agrees"
    assert row.multiplicity_low <= row.multiplicity_theory <= row.multiplicity_high


@pytest.mark.slow
def test_vague_priors_do_not_lose_the_truth():
    assert one_track(models.Vague).slope[12:].mean() == pytest.approx(2.5, abs=0.1)


@pytest.mark.slow
def test_mass_that_no_point_reaches_is_noticed():
    assert one_track(models.Hidden).ending is CurveEnd.KINKED
