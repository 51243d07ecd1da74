"""Maximum likelihood, the mode and variational Bayes, against closed forms; and the criteria that use them."""

import numpy as np
import pymc as pm
import pytest
from conftest import cell_of, estimate, outcome_of, rows_of
from own_models import Counts, Never, Paper

import simulate
from simulate import theory
from simulate.inference.cubature import normal_points
from simulate.measures.status import Status
from simulate.runner.attempts import fit_cases
from simulate.runner.block import prepare


class Steep(simulate.OwnModel):
    def inputs(self, n, rng):
        return rng.normal(size=n)

    def learner(self, x, y):
        pm.Bernoulli("y", logit_p=pm.Normal("a") + pm.Normal("b") * x, observed=y)

    def truth(self, n):
        return {"a": 0, "b": 4}


class Spike(simulate.OwnModel):
    """Its likelihood has no upper bound."""

    def learner(self, x, y):
        a = pm.Uniform("a")
        mu, sigma = pm.math.stack([0.0, pm.Normal("b")]), pm.math.stack([1.0, pm.HalfNormal("s")])
        pm.NormalMixture("y", w=[1 - a, a], mu=mu, sigma=sigma, observed=y)

    def truth(self, n):
        return {"a": 0.5, "b": 0, "s": 1}


def fitted(cell, count):
    """Each dataset, with its attempt."""
    for replication in range(count):
        dataset, case = prepare(cell, replication)[:2]
        yield dataset, fit_cases(cell, [case])[0]


def mean_of(attempt, name):
    return attempt.fit.draws().pooled()[name].mean(axis=0)


@pytest.mark.parametrize("size", [1, 7, 40])
def test_the_fixed_sample_has_the_moments_of_a_gaussian(size):
    z = normal_points(size)
    np.testing.assert_allclose(z.T @ z / len(z), np.eye(size), atol=1e-4)
    np.testing.assert_allclose((z**2).T @ z**2 / len(z), 1 + 2 * np.eye(size), atol=1e-4)
    np.testing.assert_allclose((z**2).T @ z, 0, atol=1e-9)


@pytest.mark.parametrize(("n", "distance"), [(20, 0), (100_000, 2), (100, 5000)])
def test_maximum_likelihood_in_the_papers_model_is_least_squares(n, distance):
    for dataset, attempt in fitted(cell_of(n=n, dim=3, distance=distance, method="ml"), 8):
        w = np.linalg.solve(dataset.gram, dataset.cross)[:, 0]
        assert attempt.status is Status.OK
        np.testing.assert_allclose(mean_of(attempt, "w"), w, atol=1e-3 / n**0.5)
        assert attempt.measures["two_n_G"] == pytest.approx(np.sum((w * n**0.5 - [distance, 0, 0]) ** 2), abs=0.01)
        assert np.isnan([attempt.measures[name] for name in ("two_n_WAIC", "rlct", "nu")]).all()


def test_variational_bayes_is_the_fixed_point_of_coordinate_ascent():
    for dataset, attempt in fitted(cell_of(n=2000, dim=3, distance=2, method="variational", draws=20_000), 12):
        gram, cross, (a, a2) = dataset.gram, dataset.cross[:, 0], (1, 1)
        for _ in range(5000):
            b, variances = np.linalg.solve(np.eye(3) + a2 * gram, a * cross), 1 / (1 + a2 * np.diag(gram))
            precision = 1 + b @ gram @ b + variances @ np.diag(gram)
            a, a2 = b @ cross / precision, (b @ cross / precision) ** 2 + 1 / precision
        assert attempt.status is Status.OK
        np.testing.assert_allclose(mean_of(attempt, "a") * mean_of(attempt, "b"), a * b, atol=0.02 / 2000**0.5)
        assert attempt.fit.draws().shape == (1, 20_000)


def test_the_criteria_of_a_regular_model_have_their_closed_forms():
    for dataset, attempt in fitted(cell_of(n=50, dim=3, sampler="exact", criteria=True, learner="regular-linear"), 4):
        gram, cross = dataset.gram, dataset.cross[:, 0]
        least, covariance = -cross @ np.linalg.solve(gram, cross) / 2, np.linalg.inv(np.eye(3) + gram)
        mean = covariance @ cross
        expected = {
            "BIC": least + 3 / 2 * np.log(50),
            "two_n_AIC": 2 * least + 6,
            "two_n_DIC": mean @ gram @ mean - 2 * mean @ cross + 2 * np.trace(gram @ covariance),
        }
        assert {name: attempt.measures[name] for name in expected} == pytest.approx(expected, abs=1e-6)


def test_logistic_regression_has_no_optimum_just_where_the_classes_are_separated():
    found = []
    for dataset, attempt in fitted(cell_of(Steep, n=12, method="ml"), 12):
        separated = dataset.x[dataset.y == 0].max(initial=-9) < dataset.x[dataset.y == 1].min(initial=9)
        assert attempt.status is (Status.NO_OPTIMUM if separated else Status.OK)
        found.append(attempt.status)
    assert len(set(found)) == 2


@pytest.mark.slow
def test_the_mode_is_that_of_the_models_own_variables():
    for dataset, attempt in fitted(cell_of(Counts, n=10, method="map"), 4):
        np.testing.assert_allclose(mean_of(attempt, "rates"), (dataset.y.sum(axis=0) + 1) / 11, rtol=1e-5)


@pytest.mark.slow
def test_the_highest_peak_of_a_mixture_is_found_even_far_out():
    b, far = np.linspace(-5, 5, 400), 0
    for dataset, attempt in fitted(cell_of("normal-mixture", n=300, method="ml"), 40):
        excess, low, high = np.expm1(b[:, None] * dataset.y - b[:, None] ** 2 / 2), np.zeros(400), np.ones(400)
        for _ in range(30):  # the log-likelihood is concave in a
            a = (low + high) / 2
            rises = (excess / (1 + a[:, None] * excess)).sum(axis=1) > 0
            low, high = np.where(rises, a, low), np.where(rises, high, a)
        heights = np.log1p(a[:, None] * excess).sum(axis=1)
        assert -2 * heights.max() - 0.1 < attempt.measures["two_n_T"] < -2 * heights.max() + 0.02
        far += abs(b[heights.argmax()]) > 3
    assert far


@pytest.mark.slow
@pytest.mark.parametrize(("p", "status"), [(0, Status.OK), (0.01, Status.ON_EDGE)])
def test_an_optimum_on_an_edge_fails_only_where_it_rules_out_what_the_truth_gives(p, status):
    class Rare(Never):
        def truth(self, n):
            return {"p": p}

    assert {
        attempt.status for dataset, attempt in fitted(cell_of(Rare, n=20, method="ml"), 4) if not dataset.y.any()
    } == {status}


@pytest.mark.slow
def test_an_unbounded_likelihood_fails_maximum_likelihood_but_only_empties_another_learners_bic():
    unbounded = [one.status is Status.NOT_REACHED for _, one in fitted(cell_of(Spike, n=30, method="ml"), 3)]
    attempts = [one for _, one in fitted(cell_of(Spike, n=30, method="variational", criteria=True), 3)]
    assert any(unbounded)
    assert [np.isnan(one.measures["BIC"]) for one in attempts] == unbounded
    assert all(one.status is Status.OK for one in attempts)


@pytest.mark.slow
def test_a_level_valley_is_not_taken_for_a_way_to_infinity():
    class AtZero(Paper):
        def truth(self, n):
            return {"a": 0, "b": [1, 0]}

    assert (rows_of(cell_of(AtZero, n=100, method="ml", design="independent"), 200)["status"] == "ok").all()


def test_the_error_of_a_variational_mean_allows_for_a_kink_that_no_dataset_crossed():
    """Here no ‖z‖² is below dim, and the control variates alone leave 2nG over five of their errors from its limit."""
    cell = cell_of(n=10_000, dim=4, distance=4, method="variational", seed=14)
    mean, se = estimate(outcome_of(cell, 256), "two_n_G")
    assert abs(mean - theory.variational(4, 4).lam) < 3 * se < 0.05
