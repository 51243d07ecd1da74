"""The skeleton, the shortened measures and the unfitted datasets, each against the plain way."""

import dataclasses
import itertools

import coefficient_models
import exact_posteriors
import numpy as np
import own_models as own
import pandas as pd
import pytest
from conftest import ROOT, assert_mean, cell_of, rows_of
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg

from simulate.estimation.surrogate import Unfitted
from simulate.geometry.skeleton.calibration import calibrated, drawn_by_leverage, whitening_of
from simulate.geometry.skeleton.pilot import pilot_of
from simulate.geometry.skeleton.span import LogRatio, pivots
from simulate.geometry.skeleton.weighted_points import Skeleton
from simulate.inference import blackjax
from simulate.inference.fits import Draws
from simulate.inference.tuning import THOROUGH, THRIFTY
from simulate.measures import meter_for
from simulate.measures.sketch import Sketch
from simulate.models.graph import graph_of
from simulate.models.truths import truth_of
from simulate.models.work import Work, work_of
from simulate.runner import block, trial
from simulate.runner.shortcuts import shortcuts_of

slow = pytest.mark.slow


@pytest.fixture(scope="module")
def mixture():
    return cell_of("normal-mixture", n=2000)


@given(rank=st.integers(1, 6), seed=st.integers(0, 100))
def test_pivots_find_the_rank(rank, seed):
    rng = np.random.default_rng(seed)
    matrix = rng.normal(size=(30, rank)) @ rng.normal(size=(rank, 20)) + rng.normal(0, 1e-12, (30, 20))
    distances = [distance for _, distance in pivots(matrix)]
    assert min(distances[:rank]) > 1e-4 > 1e-9 > max(distances[rank:])


@given(decades=st.integers(0, 12), seed=st.integers(0, 100))
def test_pivots_are_those_of_lapack_however_the_columns_differ_in_size(decades, seed):
    rng = np.random.default_rng(seed)
    matrix = rng.normal(size=(90, 80)) * 10 ** rng.uniform(0, decades, 80)
    (triangle, order), (columns, distances) = (
        linalg.qr(matrix, mode="r", pivoting=True),
        zip(*pivots(matrix), strict=True),
    )
    assert list(columns) == order.tolist()
    assert distances == pytest.approx(abs(np.diag(triangle)), rel=1e-6)


def test_a_few_weighted_points_give_the_log_likelihood_of_every_draw(mixture):
    dataset, case = block.prepare(mixture, 0)
    draws = block.fitted(mixture, [case])[0].fit.pooled()
    (points, weights), log_ratio = case.on_skeleton.weighted_points, case.on_skeleton.skeleton.span.log_ratio
    assert len(weights) <= 32
    assert weights @ log_ratio(draws, points) == pytest.approx(log_ratio(draws, dataset).sum(axis=0), abs=0.003)


def test_shortened_measures_are_unbiased_against_the_plain_formulas(mixture):
    dataset, case = block.prepare(mixture, 1)
    draws = block.fitted(mixture, [case])[0].fit.pooled()
    fit, truth = (
        Draws({name: values[None, ::8][:, :124] for name, values in draws.items()}),
        truth_of(mixture.model, 2000),
    )

    def totals(seed, skeleton):
        sketch = skeleton and Sketch(skeleton, dataset, np.random.default_rng(seed))
        return (
            meter_for(truth, mixture.model, dataset, False, np.random.SeedSequence(seed), sketch).read(fit, True).totals
        )

    skeleton = shortcuts_of(mixture).skeleton
    spoilt = dataclasses.replace(skeleton, interpolation=0.9 * skeleton.interpolation)
    plain, short, poor = (pd.DataFrame([totals(seed, one) for seed in range(64)]) for one in (None, skeleton, spoilt))
    for name in ("training_loss", "training_distance", "variance", "loo_excess", "fresh_loss", "fresh_distance"):
        assert_mean(short[name] - plain[name], 0, slack=1e-9)
        assert_mean(poor[name] - plain[name], 0, slack=1e-9)
        assert short[name].std() < plain[name].std() + 0.01


@slow
def test_a_fit_that_the_points_do_not_bear_out_is_made_again_on_all_of_them(monkeypatch):
    cell = cell_of("normal-mixture", n=64)
    plain = block.fitted(cell, [block.prepare(cell, 0, way=1)[1]])[0].row()
    assert rows_of(cell, 1)["two_n_T"][0] != plain["two_n_T"]
    honest = Sketch.__init__

    def dishonest(sketch, *arguments):
        honest(sketch, *arguments)
        sketch.feature_sum *= 1.2

    monkeypatch.setattr(Sketch, "__init__", dishonest)
    assert rows_of(cell, 1).to_dict("records") == [plain]


@slow
def test_a_model_with_kinks_is_fitted_on_all_its_points_from_the_start(mixture):
    shortcuts = shortcuts_of(cell_of(coefficient_models.SpareRelu, n=2000))
    assert (shortcuts.ways, shortcuts.skeleton is None) == ((), False)
    assert shortcuts_of(mixture).ways == (0, 128)


@slow
def test_a_fit_that_leaves_the_skeleton_is_made_again_on_a_calibrated_sample(mixture, monkeypatch):
    expected = block.fitted(mixture, [case := block.prepare(mixture, 0, way=1)[1]])[0]
    assert (expected.status.value, len(case.on_skeleton.weighted_points.weights)) == ("ok", 128)
    monkeypatch.setattr(Skeleton, "weights", lambda skeleton, _: np.zeros(skeleton.size))
    assert rows_of(mixture, 1).to_dict("records") == [expected.row()]


@slow
def test_a_network_whose_skeleton_has_false_peaks_is_fitted_on_a_calibrated_sample():
    cell = cell_of(f"{ROOT}/benchmarks/overhead_models.py:Network", n=4000, design="independent")
    assert shortcuts_of(cell).ways == (512,)
    dataset, case = block.prepare(cell, 0)
    draws = block.fitted(cell, [case])[0].fit.pooled()
    (points, weights), log_ratio = case.on_skeleton.weighted_points, case.on_skeleton.skeleton.span.log_ratio
    assert np.std(weights @ log_ratio(draws, points) - log_ratio(draws, dataset).sum(axis=0)) < 0.01


def test_a_dataset_that_is_blind_to_the_parameters_gets_an_even_sample():
    features = np.zeros((200, 3)) @ whitening_of(np.zeros((3, 3)))
    rows, counts = drawn_by_leverage((features**2).sum(axis=1), 20, np.random.default_rng(0))
    assert calibrated(counts, features[rows], features.sum(axis=0)) == pytest.approx(np.full(20, 10))


@given(count=st.integers(12, 199), tail=st.floats(0.1, 4), seed=st.integers(0, 100))
def test_a_calibrated_sample_has_different_rows_and_the_whole_sums(count, tail, seed):
    rng = np.random.default_rng(seed)
    features = np.column_stack([np.ones(200), rng.lognormal(0, tail, (200, 2))])
    leverages = (np.linalg.qr(features)[0] ** 2).sum(axis=1)
    rows, counts = drawn_by_leverage(leverages, count, rng)
    assert len(set(rows)) == count
    assert calibrated(counts, features[rows], features.sum(axis=0)) @ features[rows] == pytest.approx(features.sum(0))


@slow
def test_only_a_cell_with_necks_pays_for_entering_them_and_all_share_their_code(monkeypatch):
    cross = shortcuts_of(cell_of("normal-mixture", n=20_000))
    monkeypatch.delattr(blackjax, "compiled")
    blob = shortcuts_of(cell_of("normal-mixture", n=40))
    assert (cross.ways[0], cross.into_necks, blob.ways, blob.into_necks) == (0, THOROUGH, (0,), None)


def test_the_work_of_a_gradient_counts_each_step_of_a_loop_and_each_point():
    loop, small, large = (
        work_of(graph_of(cell_of(model, n=50, **parameters).model))
        for model, parameters in [(own.Growth, {}), ("tanh-network", {"hidden": 2}), ("tanh-network", {"hidden": 20})]
    )
    assert loop.shared > 200 * 5 > loop.per_point
    assert large.per_point > 4 * small.per_point > 0


@slow
def test_necks_are_found_where_plain_nuts_hardly_diverges_and_get_the_moves_that_the_points_pay_for():
    """At n = 1,500 about one plain draw in 1,000 diverges, and yet plain NUTS leaves 2nG too low by 0.02."""
    cells = [cell_of(own.Growth, n=n, seed=seed) for n, seed in [(1500, 2013), (1500, 2014), (400, 0)]]
    assert [shortcuts_of(cell).into_necks for cell in cells] == [THOROUGH, THOROUGH, THRIFTY]


@slow
@pytest.mark.parametrize(
    ("model", "n", "moves"),
    [("Network", 500, THRIFTY), ("Relu", 500, THRIFTY), ("Logistic", 300, None), ("Softmax", 200, None)],
)
def test_fits_on_all_the_points_enter_necks_where_the_model_is_singular(model, n, moves):
    case = block.prepare(cell_of(f"{ROOT}/benchmarks/overhead_models.py:{model}", n=n), 0)[1]
    assert (case.on_skeleton, case.into_necks) == (None, moves)


@slow
@pytest.mark.parametrize(("shared", "fits"), [(100, 8), (15_000, 2), (10**6, 1)])
def test_the_dearer_the_shared_part_the_shorter_the_trial(monkeypatch, shared, fits):
    made, pose = [], trial.pose
    monkeypatch.setattr(trial, "pose", lambda *arguments: made.append(1) or pose(*arguments))
    monkeypatch.setattr(trial, "work_of", lambda _: Work(shared, per_point=100))
    shortcuts = shortcuts_of(cell_of("normal-mixture", n=40, seed=shared))
    assert (shortcuts.ways, shortcuts.into_necks, len(made)) == ((0,), None, fits)


@pytest.mark.parametrize("n", [40, 700], ids=["whole datasets", "shuffled pieces"])
def test_unfitted_datasets_give_controls_of_mean_zero_that_follow_the_exact_measures(n):
    cell = cell_of("normal-mixture", n=n)
    truth, surrogate, rng = truth_of(cell.model, n), shortcuts_of(cell).surrogate, np.random.default_rng(0)
    datasets = [truth.draw(rng) for _ in range(100)]
    controls = np.array([surrogate.controls(dataset, rng) for dataset in datasets])
    for control in controls.T:
        assert_mean(control, 0)
    exact = pd.DataFrame([exact_posteriors.mixture(one.x, one.y) for one in datasets])[["two_n_G", "two_n_T"]]
    design = np.column_stack([np.ones(100), controls])
    assert ((exact - design @ np.linalg.lstsq(design, exact)[0]).std() < exact.std() / 4).all()
    assert shortcuts_of(cell_of("normal-mixture", n=64, design="independent")).surrogate is None


def test_the_particles_reach_the_posteriors_of_unusual_datasets():
    """At so small an n, one step leads from the prior to the pilot's posterior, which alone would be too narrow."""
    cell = cell_of("normal-mixture", n=10)
    log_ratio = LogRatio(truth_of(cell.model, cell.n), cell.model)
    particles = pilot_of(log_ratio, 1.0, 32, np.random.default_rng(0)).particles
    assert np.mean(particles.log_likelihood < -4) > 0.01


def test_the_controls_follow_a_model_with_too_many_inputs_for_a_rough_skeleton():
    """The posterior mean m is known, and 2nG is n·‖m‖² to first order."""
    cell, rng = cell_of(own.ManyInputs, n=1000), np.random.default_rng(0)
    surrogate, datasets = shortcuts_of(cell).surrogate, [truth_of(cell.model, cell.n).draw(rng) for _ in range(100)]
    means = np.array([np.linalg.solve(one.x.T @ one.x + np.eye(16), one.x.T @ one.y) for one in datasets])
    exact, controls = cell.n * (means**2).sum(axis=1), np.array([surrogate.controls(one, rng) for one in datasets])
    for control in controls.T:
        assert_mean(control, 0)
    design = np.column_stack([np.ones(100), controls])
    assert (exact - design @ np.linalg.lstsq(design, exact)[0]).std() < exact.std() / 2


@slow
def test_a_pilot_that_runs_away_on_its_skeleton_is_made_again():
    assert shortcuts_of(cell_of(f"{ROOT}/benchmarks/general_peers.py:Logistic", n=7000)).ways[0] == 0


@slow
def test_a_model_whose_y_come_from_scipy_can_be_drawn_after_it_is_compiled():
    assert set(rows_of(cell_of(own.HeavyTails, n=200), 8)["status"]) == {"ok"}


@given(n=st.integers(1, 10**7), anchors=st.integers(1, 70))
def test_a_fit_on_all_the_points_draws_unfitted_datasets_for_less_than_its_measures_cost(n, anchors):
    """The plain measures work out the likelihood for 1,000 draws, at the n points and at 1,024 fresh ones or more."""
    unfitted = Unfitted.best(n, anchors, fitted_points=n)
    assert min(unfitted) >= 1
    assert unfitted.groups * unfitted.sharers * n * anchors < 1000 * (n + 1024)


@slow
@pytest.mark.parametrize("moves", [THOROUGH, THRIFTY], ids=["thorough", "thrifty"])
def test_the_chains_enter_the_narrow_arms_of_a_cross(moves):
    """Against a quadrature of the same skeleton. NUTS alone leaves the mean of n·(a·b)² about 0.15 too low."""
    cells, gaps = [cell_of("tanh-network", hidden=1, n=30_000, design="independent", seed=k) for k in range(4)], []
    (a, da), (b, db) = exact_posteriors.both_signs(48, 0.003, 5), exact_posteriors.near_zero(48, 0.003, 5)
    for cell, start in itertools.product(cells, range(0, 256, 4)):
        cases = [block.prepare(cell, start + k)[1]._replace(into_necks=moves) for k in range(4)]
        for case, attempt in zip(cases, block.fitted(cell, cases), strict=True):
            points, weights = case.on_skeleton.weighted_points
            mean = a[:, None, None] * np.tanh(np.outer(b, points.x))
            density = (points.y * mean - mean**2 / 2) @ weights - np.add.outer(a**2, b**2) / 2
            mass, draws = np.exp(density - density.max()) * np.outer(da, db), attempt.fit.pooled()
            gaps.append(np.mean((draws["a"] * draws["b"]) ** 2) - np.average(np.outer(a, b) ** 2, weights=mass))
    assert_mean(30_000 * np.array(gaps), 0)


@slow
@pytest.mark.parametrize(
    ("model", "parameters", "exact"),
    [
        ("normal-mixture", {"n": 5000}, exact_posteriors.mixture),
        ("normal-mixture", {"n": 2000, "sampler": "nutpie"}, exact_posteriors.mixture),
        ("tanh-network", {"n": 300, "hidden": 1}, exact_posteriors.tanh_unit),
        (own.Outlier, {"n": 1000}, exact_posteriors.outlier),
        (own.Growth, {"n": 1000}, exact_posteriors.growth),
    ],
)
def test_rows_are_those_of_the_exact_posterior(model, parameters, exact):
    cell = cell_of(model, criteria=True, design="independent", **parameters)
    rows, cases = rows_of(cell, 16), (block.prepare(dataclasses.replace(cell, criteria=False), k) for k in range(16))
    expected = pd.DataFrame([exact(dataset.x, dataset.y) for dataset, _ in cases])
    for name in expected:
        assert_mean(rows[name] - expected[name], 0)
    assert (rows["free_energy"] - expected["free_energy"]).std() < 0.15


@slow
def test_a_row_is_the_same_bytes_whoever_prepares_its_cell_and_in_whatever_block(mixture):
    from simulate.runner.executors import executor

    with executor(1) as pool:
        there = pool.submit(block.run_block, mixture, 2, 1).result()
    here = block.run_block(mixture, 0, 4)
    assert (there.rows.tolist(), there.controls.tolist()) == (here.rows[2:3].tolist(), here.controls[2:3].tolist())
