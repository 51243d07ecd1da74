"""Several learners on the same datasets: how they are named and refused, and the tables that compare them."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from conftest import REFERENCE, ROOT, cell_of, command, estimate, outcome_of, rows_of
from hypothesis import given
from hypothesis import strategies as st
from own_models import Counts, NamedColumns, Paper

import simulate
from simulate import InputError, theory
from simulate.comparison.learners import known_of
from simulate.comparison.pairs import picks
from simulate.experiment.plan import plan
from simulate.models.matching import has_truth


class OnlyLearns(simulate.OwnModel):
    used: int = 2

    def learner(self, x, y):
        pm.Normal("y", x[:, : self.used] @ pm.Normal("w", shape=self.used), 1, observed=y)


class CountsOnly(simulate.OwnModel):
    def learner(self, x, y):
        pm.Poisson("y", pm.Exponential("rate", 1), observed=y)


class Homonyms(simulate.OwnModel):
    beta: float = 1
    method: str = "a"
    draws: int = 1
    criteria: int = 0
    label: str = "b"

    def learner(self, x, y):
        pm.Normal("y", pm.Normal("m", 0, self.beta), 1, observed=y)

    def truth(self, n):
        return {"m": 0}


def learners(model=None, **settings):
    return [cell.learner for cell in plan({}, model, {"n": 100, **settings}).cells]


def test_labels_say_what_sets_a_learner_apart():
    tables = [
        {"method": ["bayes", "ML"], "beta": [1, 0.5]},
        {"name": "regular-linear"},
        {"label": "wide", "b_scales": [3, 3], "method": ["map", "variational"]},
        {"prior": ["box", "ball"]},
    ]
    labels = ["bayes", "beta=0.5", "ml", "regular-linear", "wide map", "wide variational", "prior=box", "prior=ball"]
    assert [learner.label for learner in learners(learner=tables)] == labels


def test_a_learner_takes_the_parameters_that_it_has_and_meets_the_same_datasets():
    cells = plan({}, None, {"n": 100, "dim": 3, "distance": 2, "learner": [{}, "regular-linear", {"beta": 2}]}).cells
    assert cells[1].learner.model.parameters() == {"dim": 3, "distance": 2, "basis": "gaussian"}
    assert len({cell.seeds for cell in cells}) == 1
    assert len({cell.description for cell in cells}) == 3
    assert cells[0].shelf == cell_of(n=100, dim=3, distance=2).shelf


def test_flags_override_every_table_and_beta_goes_to_bayes_alone():
    file = {"n": 100, "learner": [{"method": "ml"}, {"beta": [0.5, 2]}]}
    for flags, labels in (({"method": "map"}, ["map"]), ({"beta": 3}, ["ml", "beta=3"])):
        assert [cell.learner.label for cell in plan(file, None, flags).cells] == labels


def test_two_labels_for_one_learner_keep_their_blocks_apart():
    cells = plan({}, "tanh-network", {"n": 100, "hidden": 2, "learner": [{}, {"hidden": 2}]}).cells
    assert cells[0].shelf != cells[1].shelf


@pytest.mark.parametrize(
    ("model", "settings", "words"),
    [
        (None, {"method": "mle"}, "method = 'mle' is not valid; allowed: bayes, variational, map, ml"),
        (None, {"beta": 0}, "beta = 0 is not valid"),
        (None, {"method": "ml", "beta": 2}, "beta tempers the method bayes only"),
        (None, {"draws": 3}, "draws = 3 is not valid"),
        (None, {"learner": {"distance": 3}}, "distance belongs to the truth"),
        (None, {"learner": {"seed": 3}}, r"seed stands under \[\[learner\]\]"),
        (None, {"learner": {"hidden": 3}}, "unknown key hidden"),
        (None, {"learner": [{"label": "a"}, {"label": "a", "beta": 2}]}, "two learners have the label a"),
        (None, {"learner": {"dim": 3}}, r"x does not match.*\(n, 3\).*\(n, 2\)"),
        (None, {"learner": "normal-mixture"}, "the learner normal-mixture has no x, but the truth scaled-linear"),
        (None, {"learner": {"name": "linear-network", "widths": [2, 3]}}, r"y does not match.*\(n, 3\)"),
        (None, {"learner": CountsOnly}, "CountsOnly has a discrete y, but the truth scaled-linear a continuous y"),
        (None, {"learner": NamedColumns}, "x does not match.*the columns dose, tries"),
        (None, {"learner": {"prior": "box"}, "sampler": "exact"}, "has no sampler 'exact'"),
        (Counts, {"learner": "normal-mixture"}, "y does not match"),
        (Homonyms, {"learner": "normal-mixture"}, "the parameter (beta|method) has the name of a setting or a column"),
        (OnlyLearns, {}, "OnlyLearns"),
        (Homonyms, {"--method": "ml"}, "method is both a key of .* and a parameter of its model"),
    ],
)
def test_what_cannot_work_is_refused_by_name(model, settings, words):
    with pytest.raises(InputError, match=words):
        learners(model, **settings)


def test_a_models_own_parameter_keeps_a_name_that_is_also_a_setting():
    values = {"beta": 2.0, "method": "ml", "draws": 7, "criteria": 5, "label": "c"}
    cell = cell_of(Homonyms, n=100, **values, **{"--draws": 40})
    assert cell.model.parameters() == values
    assert (cell.learner.is_plain_bayes, cell.learner.label, cell.criteria, cell.tuning.draws) == (True, "", False, 40)


@pytest.mark.parametrize(
    ("truth", "learner", "expected"),
    [
        ({"a0": 2, "b0": [0.6, 0.8]}, {"name": "regular-linear"}, True),
        ({"basis": "fourier", "distance": 2}, {"basis": "legendre"}, False),
        ({"name": "linear-network", "widths": [3, 2, 3], "true_rank": 2}, {"widths": [3, 3, 3]}, True),
        ({"name": "linear-network", "widths": [3, 2, 3], "true_rank": 2}, {"widths": [3, 1, 3]}, False),
        ({"name": "tanh-network", "hidden": 1}, {"hidden": 3}, True),
        ({"distance": 4}, {"name": Paper}, True),
        ({"distance": 3}, {"name": Paper}, False),
        ({}, {"name": OnlyLearns}, False),
    ],
)
def test_theory_is_kept_for_learners_that_are_known_to_express_the_truth(truth, learner, expected):
    cell = cell_of(truth, n=100, learner=learner)
    assert has_truth(cell.learner.model, cell.model) is expected


def test_the_theory_of_other_learners_matches_the_reference():
    for dim, distance, method, beta, expected in pd.read_csv(REFERENCE / "learners.csv").itertuples(index=False):
        (learner,) = learners(dim=dim, distance=distance, method=method, beta=beta)
        assert known_of(learner)["lambda"] == pytest.approx(expected, abs=0.01)
    assert not known_of(learners(method="variational", prior="box")[0])


@given(st.integers(1, 1000), st.floats(0, 1000))
def test_tempering_by_one_is_theorem_2(dim, distance):
    assert theory.tempered(dim, distance, 1) == pytest.approx(theory.theorem2(dim, distance), abs=1e-5)


def test_the_variational_theory_is_james_stein():
    g = np.random.default_rng(0).standard_normal((200_000, 5))
    z = g + np.eye(5)[0] * 3
    residual = z * np.minimum(1, 5 / (z**2).sum(axis=1, keepdims=True))
    for value, rows in zip(theory.variational(5, 3), ((g - residual) ** 2, residual**2 - 1), strict=True):
        assert abs(rows.sum(axis=1).mean() - value) < 4 * rows.sum(axis=1).std() / len(g) ** 0.5


@pytest.mark.parametrize("beta", [0.4, 3])
def test_every_measure_of_a_tempered_posterior_has_its_limit(beta):
    cell = cell_of(n=4000, dim=3, distance=1.5, beta=beta, sampler="exact", loo=True)
    outcome, (lam, mu) = outcome_of(cell, 192), theory.tempered(3, 1.5, beta)
    limits = {"two_n_G": lam, "two_n_T": mu, "two_n_WAIC": lam, "nu": (lam - mu) / 4}
    for name, limit in (limits | {"rlct": known_of(cell.learner)["rlct"]}).items():
        mean, se = estimate(outcome, name)
        assert abs(mean - limit) < 4 * se + 0.02  # the gap at this n
    assert rows_of(cell, 1)[["two_n_LOO", "log_bayes_factor"]].isna().all(axis=None)


def test_a_tie_is_shared_and_a_missing_value_leaves_no_pick():
    chosen = picks(np.array([[1, 2, 3], [2, 2, 3], [1, np.nan, 3]]))
    np.testing.assert_array_equal(chosen, [[1, 0, 0], [0.5, 0.5, 0], [np.nan] * 3])


def test_learners_join_a_finished_run_and_are_compared_pair_by_pair(tmp_path):
    settings = {"n": 60, "sampler": "exact", "design": "independent", "target_se": 0.09, "workers": 1}
    alone = simulate.run(out=tmp_path, **settings)
    assert alone.differences is None
    assert "learner" not in alone.summary
    saved = {path: path.stat().st_mtime_ns for path in tmp_path.glob("blocks/*/*.npz")}
    results = simulate.run(out=tmp_path, learner=[{}, {"name": "regular-linear", "label": "007"}], **settings)
    assert {path: path.stat().st_mtime_ns for path in saved} == saved
    assert results.summary["replications"].nunique() == 2

    both = results.replications.pivot(index="replication", columns="cell").dropna(subset=[("nu", 0), ("nu", 1)])
    paired = both["two_n_G"][1] - both["two_n_G"][0]
    row = simulate.load(tmp_path).differences.set_index("measure").loc["two_n_G"]
    assert (row["learner"], row["against"]) == ("007", "bayes")
    assert (row["difference"], row["difference_se"]) == pytest.approx((paired.mean(), paired.sem()))
    share = (both["two_n_WAIC"][1] < both["two_n_WAIC"][0]).mean()
    assert results.selection["share"].tolist() == pytest.approx([1 - share, share])
    assert {"differences.png", "selection.png"} <= {path.name for path in tmp_path.glob("figures/*")}
    assert "What each criterion picks" in (tmp_path / "report.html").read_text()
    assert simulate.replay(tmp_path, 1, 5).row["two_n_G"] == pytest.approx(both["two_n_G"][1][5])


@pytest.mark.slow
def test_learners_of_one_model_share_their_controls_so_that_few_rows_can_use_them(tmp_path):
    settings = {"n": 50, "replications": 32, "method": ["ml", "map"], "out": tmp_path, "workers": 1}
    results = simulate.run(model=f"{ROOT}/experiments/own_model.py:Sine", **settings)
    difference = results.differences.set_index("measure").loc["two_n_G", "difference"]
    assert difference == pytest.approx(results.summary["two_n_G"].diff()[1])
    assert difference != pytest.approx(results.summary["two_n_G_raw"].diff()[1])


LEARNER_FILE = """
import pymc as pm
import simulate

class First(simulate.OwnModel):
    def learner(self, x, y):
        pm.Normal("y", x[:, 1] * pm.Normal("w"), 1, observed=y)
"""
EXPERIMENT_FILE = """
n = [50, 100, 200]
replications = 32
[model]
name = "linear-network"
widths = [2, 1]
true_rank = 1
[[learner]]
[[learner]]
name = "first.py:First"
"""


@pytest.mark.slow
def test_a_learner_that_cannot_express_the_truth_grows_with_n_and_gets_no_limit(tmp_path):
    (tmp_path / "first.py").write_text(LEARNER_FILE)
    (tmp_path / "run.toml").write_text(EXPERIMENT_FILE)
    done = command("run", tmp_path / "run.toml", "--method ml --workers 1 --out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    assert "Each learner less ml, on the same datasets" in done.stdout
    results = simulate.load(tmp_path / "out")
    wrong = results.summary[results.summary["learner"] == "First ml"]
    # It misses a coefficient of 1, so K = 1/2; and its own coefficient has the variance 2/(n − 2).
    assert (abs(wrong["two_n_G"] - wrong["n"] - 2) < 4 * wrong["two_n_G_se"]).all()
    assert results.limits.query("learner == 'First ml'")[["limit", "theory"]].isna().all(axis=None)
    assert results.summary["two_n_WAIC"].isna().all()
    assert results.selection.empty
    replayed = simulate.replay(tmp_path / "out", 1, 3)
    x, y = replayed.dataset["e2"], replayed.dataset["y"]
    assert float(replayed.posterior["posterior"]["w"].mean()) == pytest.approx(x @ y / (x @ x), abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("sampler", ["blackjax", "nutpie", "pymc"])
def test_beta_tempers_every_sampler(sampler):
    settings = {"n": 40, "distance": 3, "beta": 0.3, "draws": 500}
    sampled, exact = (rows_of(cell_of("regular-linear", sampler=name, **settings), 6) for name in (sampler, "exact"))
    for name in ("two_n_T", "two_n_WAIC", "nu", "rlct"):
        gaps = sampled[name] - exact[name]
        assert abs(gaps.mean()) < 4 * gaps.sem() + 0.02
