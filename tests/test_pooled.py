"""The design `wishart`: its datasets are true ones, and their pooled sums give what their points give."""

import copy
import tracemalloc

import numpy as np
import pytest
from conftest import ROOT, assert_mean, cell_of, estimate, outcome_of
from scipy import stats

import simulate
from simulate.estimation.design import draw
from simulate.measures.regression import RegressionMeter
from simulate.models.truths import truth_of
from simulate.runner.block import run_block

MODELS = [("scaled-linear", {"dim": 3, "distance": 2}), ("linear-network", {"widths": [3, 2, 2], "true_rank": 1})]
each_model = pytest.mark.parametrize(("name", "parameters"), MODELS)


@pytest.fixture
def few_apart(monkeypatch):
    """With 4 points apart and 8 pooled, any error in the pooling is large."""
    monkeypatch.setattr("simulate.models.pooled.APART", 4)


def small_datasets(name, parameters, count):
    cell = cell_of(name, n=12, **parameters)
    return zip(*(draw(cell.model, cell.n, "wishart", cell.seeds, k) for k in range(count)), strict=True)


@pytest.mark.parametrize(
    ("settings", "design"),
    [
        ({"n": 100_000}, "sobol"),
        ({"n": 100_001}, "wishart"),
        ({"n": 100_001, "design": "sobol"}, "sobol"),
        ({"n": 100_001, "basis": "fourier"}, "sobol"),
        ({"n": 100_001, "design": "independent"}, "independent"),
    ],
)
def test_it_is_the_default_for_many_gaussian_points(settings, design):
    assert cell_of(**settings).design == design


@each_model
@pytest.mark.usefixtures("few_apart")
def test_its_points_are_independent_normals_with_the_pooled_sums_and_its_controls_have_mean_zero(name, parameters):
    datasets, controls = small_datasets(name, parameters, 3072)
    for dataset in datasets[:8]:
        assert dataset.x.T @ dataset.x == pytest.approx(dataset.gram)
        assert dataset.x.T @ dataset.y.reshape(12, -1) == pytest.approx(dataset.cross)
    values = np.array([np.append(d.x, d.y.reshape(12, -1) - d.x @ d.truth.w0(12)) for d in datasets])
    assert stats.kstest(values, "norm").pvalue.min() > 1e-3 / values.shape[1]
    assert abs(np.corrcoef(values.T) - np.eye(values.shape[1])).max() < 5 / np.sqrt(len(values))
    assert stats.kstest((values**2).sum(axis=1), stats.chi2(values.shape[1]).cdf).pvalue > 1e-3
    assert (abs(np.mean(controls, axis=0)) <= 4.5 * stats.sem(controls) + 1e-9).all()


@pytest.mark.parametrize("basis", ["gaussian", "fourier"])
def test_controls_that_take_only_a_few_points_singly_keep_their_mean_of_zero(basis, monkeypatch):
    monkeypatch.setattr("simulate.estimation.fluctuations._MOST_SINGLY", 4)
    cell = cell_of(dim=3, distance=2, basis=basis, n=12)
    controls = [draw(cell.model, cell.n, "sobol", cell.seeds, k)[1] for k in range(3072)]
    assert (abs(np.mean(controls, axis=0)) <= 4.5 * stats.sem(controls) + 1e-9).all()


@each_model
@pytest.mark.usefixtures("few_apart")
def test_the_sum_of_squared_scores_is_that_of_the_points_on_average_given_the_sums(name, parameters):
    (dataset,), _ = small_datasets(name, parameters, 1)
    pooled, truth = RegressionMeter.of(dataset, False, None), truth_of(dataset.truth, 12)
    gaps = []
    for seed in range(4000):  # other points with the same sums
        again = copy.copy(dataset)
        again._seed = seed
        whole = truth.steered(again.x, again.y.reshape(12, -1) - again.x @ dataset.truth.w0(12), None)
        gaps.append((RegressionMeter.of(whole, False, None).score_gram - pooled.score_gram).ravel())
    assert (abs(np.mean(gaps, axis=0)) < 4.5 * stats.sem(gaps)).all()


def test_its_means_are_those_of_the_limit_at_a_million_points():
    outcome = outcome_of(cell_of(dim=4, distance=2, n=10**6, sampler="exact"), 256)
    limits = simulate.theory.theorem2(4, 2)
    for measure, limit in zip(("two_n_G", "two_n_T", "two_n_WAIC"), (*limits, limits[0]), strict=True):
        mean, se = estimate(outcome, measure)
        assert se < 0.003
        assert abs(mean - limit) < 4 * se


def test_a_block_holds_no_copy_of_the_points():
    cell = cell_of(dim=4, n=10**7, sampler="exact")
    run_block(cell, 0, 1)
    tracemalloc.start()
    run_block(cell, 1, 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * cell.n


@pytest.mark.slow
def test_a_learner_that_needs_the_points_meets_the_same_datasets(tmp_path):
    learners = [{"method": "ml"}, {"name": str(ROOT / "tests/own_models.py:Paper"), "method": "ml"}]
    results = simulate.run({"learner": learners}, dim=2, distance=4, n=100_001, replications=4, out=tmp_path)
    assert set(results.summary["design"]) == {"wishart"}
    of_sums, of_points = (rows["two_n_T"].to_numpy() for _, rows in results.replications.groupby("cell"))
    assert of_sums == pytest.approx(of_points, abs=1e-3)
    dataset = simulate.replay(tmp_path, 0, 3).dataset.to_numpy()
    e, noise = dataset[:, :2], dataset[:, 2] - dataset[:, 0] * 4 / np.sqrt(100_001)
    assert of_sums[3] == pytest.approx(-noise @ e @ np.linalg.lstsq(e, noise)[0], abs=1e-3)
    assert_mean(noise**2, 1)
