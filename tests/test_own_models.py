"""Own models give the right numbers."""

import numpy as np
import own_models as own
import pymc as pm
import pytest
from conftest import assert_mean, cell_of, estimate, outcome_of, rows_of
from families import Family
from scipy import special, stats

from simulate.inference.fits import Draws
from simulate.inference.posing import Chains
from simulate.measures.fresh import fresh_means
from simulate.models.truths import truth_of
from simulate.runner.block import prepare
from simulate.runner.refit import refit

slow = pytest.mark.slow


def fresh(model, n, draws, repeats=24):
    """2nG and n·K of fixed draws, from many sets of fresh points. Four equal quarters keep the jackknife out."""
    cell = cell_of(model, n=n)
    draws = {name: np.tile(values, 4) for name, values in draws.items()}
    found = [fresh_means(truth_of(cell.model, n), cell.model, draws, np.random.default_rng(k)) for k in range(repeats)]
    return 2 * n * np.array([one.loss for one in found]), n * np.array([one.distance for one in found])


@pytest.mark.parametrize("n", [3, 100, 10**6])
@pytest.mark.parametrize(("model", "name"), [(own.Outlier, "a"), (own.Never, "p")])
def test_fresh_points_find_mass_that_the_truth_never_reaches(model, name, n):
    a = stats.beta(1, n + 1).ppf((np.arange(64) + 0.5) / 64)
    losses, distances = fresh(model, n, {name: a})
    assert_mean(losses, -2 * n * np.log1p(-a.mean()), slack=1e-4)
    assert_mean(distances, -n * np.log1p(-a).mean(), slack=1e-4)
    assert losses.std() < 0.2


@pytest.mark.parametrize("n", [20, 10_000])
def test_fresh_points_match_quadrature_under_a_wide_component(n):
    a, y = stats.beta(1, n + 1).ppf((np.arange(64) + 0.5) / 64), np.linspace(-12, 12, 4801)[:, None]
    q, ratio = stats.norm.pdf(y) * 0.005, 1 - a + a * stats.norm.pdf(y, 0, 10) / stats.norm.pdf(y)
    losses, distances = fresh(own.Contaminated, n, {"a": a})
    assert_mean(losses, -2 * n * (q[:, 0] @ np.log(ratio.mean(axis=1))))
    assert_mean(distances, -n * (q * np.log(ratio)).sum(axis=0).mean())


def test_fresh_points_match_the_sum_over_counts_where_much_of_the_prior_has_no_density():
    rng, y = np.random.default_rng(0), np.arange(60)[:, None, None]
    a, b, (x, weights) = rng.normal(6, 0.3, 32), rng.normal(2, 0.5, 32), special.roots_legendre(20)
    log_q, log_p = stats.poisson.logpmf(y, 6 + 2 * x[:, None]), stats.poisson.logpmf(y, a + b * x[:, None])
    q = np.exp(log_q) * weights[:, None] / 2
    losses, distances = fresh(own.IdentityLink, 50, {"a": a, "b": b})
    assert_mean(losses, 100 * (q * (log_q - special.logsumexp(log_p, axis=2, b=1 / 32, keepdims=True))).sum())
    assert_mean(distances, 50 * (q * (log_q - log_p)).sum() / 32)


@pytest.mark.parametrize("sampler", ["blackjax", *(pytest.param(name, marks=slow) for name in ("nutpie", "pymc"))])
def test_a_truth_on_the_boundary_gives_its_closed_form(sampler):
    rows = rows_of(cell_of(own.Outlier, n=100, sampler=sampler), 8 if sampler == "pymc" else 16)
    assert_mean(rows["two_n_G"], 200 * np.log(102 / 101))
    assert_mean(rows["rlct"], 100 / 101)
    assert set(rows["status"]) == {"ok"}


@slow
def test_a_zero_inflation_that_is_not_there_counts_as_a_whole_parameter():
    rows = rows_of(cell_of(own.NeverInflated, n=100), 32)
    assert_mean(rows["rlct"], 1.49, slack=0.005)
    assert rows["rlct"].sem() < 0.03


@pytest.mark.parametrize("sampler", ["blackjax", pytest.param("nutpie", marks=slow)])
def test_chains_find_a_mode_far_from_the_centre_of_the_prior(sampler):
    rows = rows_of(cell_of(own.Frequency, n=200, sampler=sampler), 16)
    assert set(rows["status"]) == {"ok"}
    assert rows["two_n_G"].max() < 20
    assert_mean(rows["rlct"], 1, slack=0.02)


def test_chains_that_agree_on_a_mode_with_no_mass_have_missed_it_and_go_on_from_a_better_one():
    dataset, case = prepare(cell_of(own.Frequency, n=200), 0)

    def chains(*b):
        values = {"a": np.ones((4, 9)), "b": np.outer(b, np.ones(9))}
        squares = (dataset.y - np.sin(np.multiply.outer([[12], *np.c_[list(b)]], dataset.x))) ** 2
        return Chains(Draws(values), (squares[0] - squares[1:]).sum(axis=2) / 2 * np.ones(9))

    assert case.posed.missed_mode(chains(4, 4, 4, 4))
    assert not case.posed.missed_mode(chains(4, 12, 4, 4))
    for earlier in (chains(4, 4, 4, 4), chains(4, 4, 12, 4)):
        assert case.posed.problem(0, 4, earlier).starts.tolist() == [[12, 1]] * 4


@slow
def test_chains_in_modes_of_like_mass_fail():
    class Waves(own.Frequency):
        def learner(self, x, y):
            a = pm.Normal("a")
            pm.Normal("y", 50 * (a**2 - 1) + 0.2 * a * x, 1, observed=y)

        def truth(self, n):
            return {"a": 1}

    assert rows_of(cell_of(Waves, n=20), 4)["status"].str.startswith("r_hat above").any()


@slow
def test_the_default_sampler_respects_the_checks_on_parameters():
    cell, a = cell_of(own.BoundedRate, n=20), np.linspace(-5 / 3, 5 / 3, 4001)[1:-1]
    gaps = []
    for replication in range(12):
        columns, _, groups = refit(cell, replication)
        density = stats.norm.pdf(a) * stats.binom.pmf(columns["y"].sum(), 20, 0.5 + 0.3 * a)
        assert groups["posterior"]["a"].max() < 5 / 3
        gaps.append(groups["posterior"]["a"].mean() - np.average(a, weights=density))
    assert_mean(gaps, 0)


@slow
@pytest.mark.parametrize(
    ("model", "sampler", "parameters"),
    [
        (own.Correlation, "blackjax", 1),
        (own.IdentityLink, "blackjax", 2),
        (own.NamedColumns, "blackjax", 2),
        (own.Groups, "blackjax", 5),
        (own.Cutpoints, "blackjax", 7),
        (own.Levels, "blackjax", 2),
        (Family(family="TruncatedNormal"), "blackjax", 3),
        (Family(family="Censored"), "blackjax", 3),
        # PyMC warns that its spline has an old gradient, and no form in Numba.
        pytest.param(own.TabulatedPrior, "nutpie", 1, marks=pytest.mark.filterwarnings("ignore:.*SplineWrapper")),
    ],
)
def test_a_regular_model_has_half_its_parameters(model, sampler, parameters):
    rows = rows_of(cell_of(model, n=400, sampler=sampler), 12)
    assert set(rows["status"]) == {"ok"}
    assert_mean(rows["rlct"], parameters / 2, slack=parameters**2 / 400)
    assert rows["rlct"].sem() < 0.06 * parameters


def test_a_named_learner_that_has_the_truth_starts_there_too():
    class Wider(own.Frequency):
        def learner(self, x, y):
            b, a = pm.Normal("b", 0, 20), pm.Normal("a")
            pm.Normal("y", a * pm.math.sin(b * x), 1, observed=y)

    cell = cell_of(own.Frequency, n=200, learner=Wider, sampler="pymc", design="independent")
    assert prepare(cell, 0)[1].posed.problem(0, 4, None).starts[0] == pytest.approx([12, 1], abs=0.05)


@pytest.mark.parametrize("kind", ["int64", "uint8", "bool", "float32"])
def test_an_array_of_inputs_may_be_of_any_type(kind):
    truth = truth_of(cell_of(own.Levels(kind=kind), n=50).model, 50)
    dataset = truth.draw(np.random.default_rng(0))
    assert truth.log_q(dataset.x, dataset.y) == pytest.approx(stats.norm.logpdf(dataset.y, 3.0 * dataset.x))
    assert_mean(dataset.y - 3.0 * dataset.x, 0)


def test_named_inputs_keep_their_names_and_types_in_a_dataset():
    cell = cell_of(own.Groups, n=5)
    truth = truth_of(cell.model, 5)
    columns = truth.columns(truth.draw(np.random.default_rng(0)))
    assert list(columns) == ["group", "z1", "z2", "y"]
    assert columns["group"].tolist() == own.Groups().inputs(5, np.random.default_rng(0))["group"].tolist()
    assert columns["group"].dtype.kind == "i"


@slow
def test_the_general_path_matches_the_built_in_one_and_sign_flips_raise_no_alarm():
    outcome = outcome_of(cell_of(own.Paper, n=30), 160)
    built_in = outcome_of(cell_of(dim=2, distance=4, n=30, sampler="exact"), 1024)
    for measure in ("two_n_G", "two_n_T", "two_n_WAIC", "rlct", "nu"):
        (mean, se), (expected, expected_se) = estimate(outcome, measure), estimate(built_in, measure)
        assert abs(mean - expected) < 4 * np.hypot(se, expected_se)
    assert outcome.failed == 0
