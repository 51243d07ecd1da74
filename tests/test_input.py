import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from conftest import REFERENCE, command
from hypothesis import given
from hypothesis import strategies as st

import simulate
from simulate.cli import commands, flags
from simulate.experiment.plan import plan
from simulate.storage import tables

CLEAN = 'seed = 1\nn = [10000]\nreplications = 64\n\n[model]\nname = "scaled-linear"\ndim = [2]\ndistance = [1.0]\n'


def cells_in(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return [(cell.description, cell.seeds) for cell in plan(path, None, {}).cells]


@pytest.mark.parametrize(
    "variant",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("[10000]", "1e4"),
        CLEAN.replace("[10000]", "10_000"),
        CLEAN.replace("[2]", "2.0").replace("[1.0]", "1"),
        CLEAN.replace("[model]", "[[model]]") + 'basis = "gaussian"',
        CLEAN.replace('name = "scaled-linear"', "# é"),
        CLEAN.replace("seed = 1", 'seed = "1"').replace("[1.0]", '" 1.0"').replace("[10000]", '"1e4"'),
        CLEAN.replace("scaled-linear", "Scaled-Linear") + 'prior = "NORMAL"',
    ],
)
def test_a_file_as_people_save_it_is_the_same_experiment(tmp_path, variant):
    assert cells_in(tmp_path / "variant.toml", variant) == cells_in(tmp_path / "clean.toml", CLEAN)


@pytest.fixture
def refusal(tmp_path, monkeypatch, capsys):
    """The one line with which the command refuses, having written nothing."""

    def run(arguments, file=None):
        monkeypatch.chdir(tmp_path)
        if file is not None:
            (tmp_path / "x.toml").write_bytes(file.encode() if isinstance(file, str) else file)
        monkeypatch.setattr(sys, "argv", ["simulate", *arguments.split()])
        with pytest.raises(SystemExit) as stopped:
            commands.main()
        out, message = capsys.readouterr()
        assert (stopped.value.code, out, message.count("\n")) == (2, "", 1)
        assert not (tmp_path / "results").exists()
        return message

    return run


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("replicatons = 5", ["replicatons = 5", "Did you mean replications?"]),
        ("[model]\ndistanse = 2", ["distanse = 2", "Did you mean distance?"]),
        ('[model]\nname = "scaled_linear"', ["scaled_linear", "regular-linear", "Did you mean scaled-linear?"]),
        ('[model]\nbasis = "furier"', ["basis = 'furier'", "Did you mean fourier?"]),
        ('sampler = "blakjax"', ["nutpie", "Did you mean blackjax?"]),
        ("n = [100, -5]", ["n = -5", "from 1 to 10,000,000"]),
        ("n = 10.5", ["n = 10.5", "whole"]),
        ("n = true", ["n = True"]),
        ('n = "1,000"', ["n = '1,000'"]),
        ("n = []", ["n = []"]),
        ("n = [10, 1e1]", ["n has the value 10 more than once"]),
        ("[model]\ndistance = [1, 1.0]", ["distance has the value 1 more than once"]),
        ("[[model]]\ndim = 2\n[[model]]\ndim = [2, 3]", ["dim=2", "more than once"]),
        ("[model]\ndistance = nan", ["distance = nan", "0 to 10,000"]),
        ("target_se = inf", ["target_se = inf", "finite"]),
        ("[model]\na0 = 1\nb0 = [1, nan]", ["b0 = nan", "finite"]),
        ("[model]\ndim = 3\na0 = 1\nb0 = [1, 0]", ["b0 = [1 0] has length 2, but dim is 3"]),
        ("[model]\ndistance = 1\na0 = 1", ["distance", "together with a0"]),
        ("[model]\na0 = 1", ["a0 and b0 go together"]),
        ("[model]\nseed = 1", ["seed", "move it above"]),
        ('model = "scaled-linear"', ["write [model]"]),
        ('sampler = "exact"\n[model]\nprior = "box"', ["no sampler 'exact'", "blackjax, nutpie, pymc"]),
        ('[model]\nname = "linear-network"', ["widths is missing"]),
        ('[model]\nname = "linear-network"\nwidths = [3, 1, 3]\ntrue_rank = 2', ["true_rank = 2", "smallest"]),
        ("", ["x.toml is empty"]),
        ("seed = 1\nn =\u00a0100", ["line 2", "n =\\xa0100"]),
        ("n = [100", ["x.toml is not valid TOML"]),
        ("n = 1".encode("utf-16"), ["x.toml is not UTF-8"]),
        ("[model]\ndim = 1001", ["dim = 1001", "1,000"]),
        ("n = 10_000_001", ["n = 10000001", "10,000,000"]),
        ("n = 1e7\n[model]\ndim = 11", ["110,000,000", "100,000,000"]),
        pytest.param(f"n = {list(range(1, 400))}\n[model]\ndim = {list(range(1, 400))}", ["159,201"], id="cells"),
        pytest.param("#" * 1_000_001, ["1 MB"], id="large"),
    ],
)
def test_a_bad_file_is_refused_in_one_line(refusal, file, expected):
    message = refusal("run x.toml", file)
    assert all(part in message for part in expected), message


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("run nowhere.toml", "cannot read nowhere.toml"),
        ("run --n ten", "n = 'ten'"),
        ("run --workers 0", "workers = 0"),
        ("run --set dim", "KEY=VALUE"),
        ("run --set out=x", "parameters of the model"),
        ("run --dim 2 --set dim=3", "both"),
        ("run --model scaled-tanh --dim 2", "unknown key dim"),
        ("run --model nowhere.py:Model", "cannot read nowhere.py"),
        ("theory --distance 0:1e30:1e-9", "too many values"),
        ("theory --distance 0:1e9", "too many values"),
        ("theory --dim 1:1000 --distance 0:100", "101,000"),
        ("theory --distance 5:1", "start ≤ stop"),
        ("theory --distance 0:1:0", "step > 0"),
        ("theory --distance 0:inf", "start:stop:step"),
        ("report .", "not a results folder"),
    ],
)
def test_bad_flags_are_refused_in_one_line(refusal, arguments, expected):
    assert expected in refusal(arguments)


def test_flags_override_the_file_and_go_to_the_models_that_have_them():
    file = {"n": 5, "seed": 3, "model": [{"dim": [2, 3]}, {"name": "scaled-tanh", "a0": 1}]}
    cells = plan(file, None, {"dim": np.array([4]), "n": range(10, 12)}).cells
    assert [(cell.model.shape[0], cell.n, cell.seed) for cell in cells] == [
        (4, 10, 3),
        (4, 11, 3),
        (11, 10, 3),
        (11, 11, 3),
    ]
    assert [cell.model.a0 for cell in plan(file, "scaled-tanh", {}).cells] == [1]


def test_keywords_as_people_type_them_are_the_same_experiment():
    typed = {"sampler": "EXACT", "design": "Sobol ", "seed": np.int64(3), "loo": np.True_, "replications": np.int32(5)}
    clean = {"sampler": "exact", "design": "sobol", "seed": 3, "loo": True, "replications": 5}
    assert repr(plan({}, None, typed).record()) == repr(plan({}, None, clean).record())


@pytest.mark.parametrize("keywords", [{"n": range(1, 10**9)}, {"distance": range(10**30)}, {"dim": np.ones(10**6)}])
def test_a_huge_sweep_is_refused_before_it_is_listed(keywords):
    with pytest.raises(simulate.InputError, match="too many values"):
        simulate.run(**keywords)


def test_a_list_parameter_is_swept_by_a_list_of_lists():
    assert [cell.model.b0 for cell in plan({"n": 5}, None, {"a0": 1, "b0": [0, 1]}).cells] == [(0, 1)]
    assert len(plan({"n": 5}, None, {"a0": 1, "b0": [[0, 1], [1, 0]]}).cells) == 2


@given(start=st.integers(0, 50), step=st.integers(1, 30), count=st.integers(0, 40))
def test_a_range_includes_both_ends_with_no_rounding(start, step, count):
    values = flags.sweep("distance", f"{start / 10}:{(start + count * step) / 10}:{step / 10}")
    assert values == [(start + k * step) / 10 for k in range(count + 1)]


@given(st.text(st.sampled_from("=+-@'\", \nxé"), min_size=1).map(lambda text: text + "x"))
def test_users_text_stays_text_in_a_csv_file_and_comes_back(text):
    content = b"".join(tables.encode([{"name": text, "value": -0.1}]))
    assert pd.read_csv(io.BytesIO(content))["name"][0][0] not in "=+-@"
    assert tables.decode(io.BytesIO(content)).to_dict("records") == [{"name": text, "value": -0.1}]


def test_the_theory_command_prints_theorem_2():
    table = pd.read_csv(io.StringIO(command("theory --dim 2,3 --distance 0:10:0.5").stdout))
    assert list(table.columns) == ["dim", "distance", "lambda", "mu"]
    both = table.merge(pd.read_csv(REFERENCE / "theorem2.csv").astype({"distance": float}), on=["dim", "distance"])
    assert (len(table), len(both)) == (42, 18)
    assert both[["lambda_x", "mu_x"]].to_numpy() == pytest.approx(both[["lambda_y", "mu_y"]].to_numpy(), abs=1e-6)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("scaled-tanh --set a0=2", {"a0": 2, "b0": 2, "lambda": 1.00317, "mu": -1.09324}),
        ("scaled-polynomial --set a0=1", {"lambda": 1.21862}),
        ("scaled-linear --set prior=box --set a0=2 --set b0=[0.6,0.8]", {"lambda": 1.75258}),
        ("regular-linear --dim 3", {"lambda": 3, "mu": -3}),
        ("linear-network --set widths=[6,4,6] --set true_rank=3", {"rlct": 15, "multiplicity": 2}),
        ("tanh-network --set hidden=4", {"rlct": 1, "multiplicity": 2}),
        ("normal-mixture --set free_means=2", {"rlct": 0.75}),
    ],
)
def test_the_theory_command_serves_every_model(arguments, expected):
    (row,) = pd.read_csv(io.StringIO(command("theory --model", arguments).stdout)).to_dict("records")
    assert {key: row[key] for key in expected} == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("arguments", [["--help"], ["theory"]])
def test_help_and_theory_import_neither_pymc_nor_jax(arguments):
    done = subprocess.run([sys.executable, "-X", "importtime", "-m", "simulate", *arguments], capture_output=True)
    imported = {line.split(b"|")[-1].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert b"simulate.cli.commands" in imported
    assert not imported & {b"pymc", b"jax", b"pytensor"}


def test_version():
    assert command("--version").stdout == f"simulate {simulate.__version__}\n"
