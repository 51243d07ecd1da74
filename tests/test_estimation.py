"""Control variates, means and standard errors, and stopping."""

import math

import numpy as np
import pytest
from conftest import assert_mean, cell_of, estimate, outcome_of
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from simulate.estimation.controls import Polar, control_variates
from simulate.estimation.design import draw
from simulate.estimation.means import Tally
from simulate.estimation.shrinkage import shrinkage, shrunk_means, shrunk_terms
from simulate.models.truths import RegressionTruth
from simulate.runner.block import run_block
from simulate.runner.tracker import FLOOR, Tracker


def means(measures, controls, pieces=1, has_rare_rows=False):
    tally = Tally(np.ones(measures.shape[1], dtype=bool), has_rare_rows)
    for part in np.array_split(np.arange(len(measures)), pieces):
        tally.add(measures[part], controls[part])
    return tally.means()


def test_a_ridge_adds_no_bias_and_tames_controls_that_part_only_at_a_rare_dataset():
    rng, errors = np.random.default_rng(0), []
    for _ in range(400):
        first, rare = rng.normal(size=128), rng.normal(size=128) * np.where(np.arange(128) == 0, 2, 0.002)
        rows, controls = (first + rng.normal(0, 0.1, 128))[:, None], np.column_stack([first, first + rare])
        errors.append(
            [
                means(rows, controls, has_rare_rows=rare).mean[0]
                for rare in (False, cell_of("normal-mixture", n=9).has_rare_rows)
            ]
        )
    plain, ridged = np.transpose(errors)
    assert_mean(ridged, 0)
    assert ridged.std() < plain.std() / 2


def test_error_bars_allow_for_a_rare_row_that_few_rows_lack():
    """One row in 50 is five times the others' spread off, always to one side."""
    rng, covered = np.random.default_rng(0), []
    for _ in range(2000):
        controls = rng.normal(size=(64, 2))
        rows = controls[:, :1] + rng.normal(size=(64, 1)) + 5 * ((rng.random((64, 1)) < 0.02) - 0.02)
        found = means(rows, controls, has_rare_rows=True)
        covered.append(abs(found.mean[0]) < 2 * found.se[0])
    assert 0.955 < np.mean(covered) < 0.99


@given(count=st.integers(2, 300), seed=st.integers(0, 100))
def test_independent_datasets_get_the_plain_mean_and_standard_error(count, seed):
    rows = np.random.default_rng(seed).normal(3, 2, size=(count, 2))
    found = means(rows, np.empty((count, 0)))
    assert found.mean == pytest.approx(rows.mean(axis=0))
    assert found.se == pytest.approx(stats.sem(rows))
    assert found.sd == pytest.approx(rows.std(axis=0, ddof=1))


@given(count=st.integers(8, 600), pieces=st.integers(2, 8))
def test_a_mean_does_not_depend_on_how_its_rows_were_grouped(count, pieces):
    rng = np.random.default_rng(count)
    rows, controls = rng.normal(size=(count, 2)), rng.normal(size=(count, 5))
    assert np.array_equal(means(rows, controls), means(rows, controls, pieces))


@given(count=st.integers(2, 1100), seed=st.integers(0, 100))
def test_the_order_and_the_scale_of_the_controls_do_not_matter(count, seed):
    rng = np.random.default_rng(seed)
    controls = rng.exponential(size=(count, 12)) - 1
    rows = controls @ rng.normal(size=(12, 2)) + controls[:, :2] ** 2
    changed = controls[:, rng.permutation(12)] * 10 ** rng.uniform(-3, 3, 12)
    assert np.array(means(rows, changed)) == pytest.approx(np.array(means(rows, controls)), rel=1e-6)


def test_control_variates_cut_the_error_and_add_no_bias():
    """y = x² with the control x − 1 is a case where coefficients fitted on the same rows would be biased."""
    x = np.random.default_rng(0).exponential(size=(3000, 256, 1))
    mean, se, raw, _ = np.array([means(sample**2, sample - 1) for sample in x])[:, :, 0].T
    assert abs(mean.mean() - 2) < 4 * stats.sem(mean)
    assert mean.std() < raw.std() / 2
    assert np.sqrt(np.mean(se**2)) == pytest.approx(mean.std(), rel=0.08)


@pytest.mark.parametrize("count", [40, 100])
def test_a_few_independent_rows_gain_from_a_control_for_each_measure(count):
    rng = np.random.default_rng(count)
    controls = rng.chisquare(2, size=(1000, count, 5)) - 2
    mean, se, raw, _ = np.stack([means(3 + c + 0.3 * rng.normal(size=c.shape), c) for c in controls], axis=1)
    assert mean.std() < raw.std() / 5
    assert 0.94 < np.mean(abs(mean - 3) < 2 * se) < 0.985


def test_the_standard_error_is_that_of_refitting_without_each_group():
    """The plain way: the spread of the corrected groups, and the jackknife of the whole estimate."""
    rng = np.random.default_rng(0)
    controls = rng.normal(size=(8, 64, 4))
    rows = controls.sum(axis=2) + controls[..., 0] ** 2

    def corrected(groups):
        for group in groups:
            others = np.setdiff1d(groups, group)
            terms = np.column_stack([np.ones(8 * len(others)), controls[:, others].reshape(-1, 4)])
            slopes = np.linalg.lstsq(terms, rows[:, others].ravel())[0][1:]
            yield np.mean(rows[:, group] - controls[:, group] @ slopes)

    whole = list(corrected(np.arange(64)))
    jackknife = 63 * np.var([np.mean(list(corrected(np.delete(np.arange(64), k)))) for k in range(64)])
    found = means(rows.reshape(-1, 1), controls.reshape(-1, 4))
    assert found.mean[0] == pytest.approx(np.mean(whole))
    assert found.se[0] == pytest.approx(math.sqrt((stats.sem(whole) ** 2 + jackknife) / 2), rel=0.01)


def test_controls_that_coincide_or_vanish_do_no_harm():
    rng = np.random.default_rng(0)
    control = rng.normal(size=(256, 1))
    rows = control + 0.1 * rng.normal(size=(256, 1))
    padded = np.hstack([control, 2 * control, 0 * control])
    assert np.array(means(rows, padded)) == pytest.approx(np.array(means(rows, control)), rel=1e-4)


def test_a_row_that_is_not_finite_empties_its_measure_alone():
    found = means(np.array([[1, 2], [np.inf, 4.0], [3, 6]]), np.ones((3, 1)))
    assert np.isnan([values[0] for values in found]).all()
    assert found.mean[1] == 4


@pytest.mark.parametrize(
    ("distance", "size", "n"),
    [(0, 1, 10**7), (3, 1, 1), (4, 2, 10**7), (2, 4, 1000), (7, 3, 5), (10, 30, 40), (30, 1000, 10**5), (1e3, 2, 100)],
)
def test_the_shrunk_controls_are_centred_exactly(distance, size, n):
    """Against one adaptive integral: s is noncentral χ², and E[z₁·f(s)] = distance·E[f] with two more degrees."""

    def mean(degrees):
        law = stats.ncx2(degrees, distance**2) if distance else stats.chi2(degrees)

        def integrand(root):
            s = root[:, 0] ** 2
            return (shrunk_terms(shrinkage(s, size, n).mean, distance + 0 * s, s) * 2 * root[:, 0] * law.pdf(s)).T

        centre = math.sqrt(law.mean())
        return integrate.cubature(integrand, [max(centre - 9, 0)], [centre + 9], rtol=1e-10).estimate

    expected = np.where([False, True, False, False], mean(size + 2), mean(size))
    assert shrunk_means(distance, size, n) == pytest.approx(expected, rel=1e-7, abs=1e-9)


@pytest.mark.parametrize(
    ("name", "n", "parameters"),
    [
        ("scaled-linear", 3, {"dim": 3, "distance": 2, "basis": "legendre"}),
        ("linear-network", 6, {"widths": [3, 2, 2], "true_rank": 1}),
    ],
)
def test_the_fluctuations_have_mean_zero_at_a_fixed_g(name, n, parameters):
    """That is what lets any function of g multiply them."""
    model, rng = cell_of(name, n=n, **parameters).model, np.random.default_rng(0)
    truth = math.sqrt(n) * model.w0(n)
    axis, g = truth / np.linalg.norm(truth), rng.normal(size=model.shape)
    polar = Polar(np.linalg.norm(truth), np.vdot(axis, g), axis, g - np.vdot(axis, g) * axis)
    controls = np.array([control_variates(polar, RegressionTruth(model, n).draw(rng, g), rng) for _ in range(4000)])
    # The first seven are functions of g alone, and the last of those of the inputs has mean zero only over g.
    # Of a network's further ones, all but the last two are functions of g.
    varying = np.delete(controls, [*range(7), 16, *range(21, controls.shape[1] - 2)], axis=1)
    assert (abs(varying.mean(axis=0)) <= 4 * stats.sem(varying) + 1e-9).all()


@pytest.mark.parametrize("rank", [0, 1, 3])
def test_a_networks_controls_have_mean_zero_and_follow_a_learner_of_low_rank(rank):
    """The learner is least squares cut to one rank more than the truth's, which no control copies."""
    cell, controls, losses = cell_of("linear-network", widths=[4, 3, 3], true_rank=rank, n=400), [], []
    for replication in range(320):
        dataset, own = draw(cell.model, cell.n, "sobol", cell.seeds, replication)
        left, values, right = np.linalg.svd(np.linalg.solve(dataset.gram, dataset.cross), full_matrices=False)
        estimate = left * np.where(np.arange(3) <= rank, values, 0) @ right
        controls.append(own)
        losses.append([cell.n * np.sum((estimate - cell.model.w0(cell.n)) ** 2)])
    assert (abs(np.mean(controls, axis=0)) <= 4 * stats.sem(controls) + 1e-9).all()
    found = means(np.array(losses), np.array(controls))
    assert found.se * math.sqrt(320) < found.sd / 8


def test_a_large_dataset_gives_the_same_controls_in_pieces(monkeypatch):
    cell = cell_of(dim=3, distance=2, n=500)
    whole = draw(cell.model, cell.n, "sobol", cell.seeds, 0)[1]
    monkeypatch.setattr("simulate.estimation.fluctuations._CHUNK_ENTRIES", 100)
    assert draw(cell.model, cell.n, "sobol", cell.seeds, 0)[1] == pytest.approx(whole)


def test_the_stand_in_does_not_pull_another_learner_toward_its_own_answer():
    """At distance 0 the regular learner has 2nG = dim + O(dim²/n), where the stand-in has 1."""
    outcome = outcome_of(cell_of("regular-linear", sampler="exact", dim=4, n=3000), 256)
    mean, se = estimate(outcome, "two_n_G")
    assert abs(mean - 4) < 4 * se + 4**2 / 3000


@pytest.mark.slow
@pytest.mark.parametrize(("design", "target_se"), [("sobol", 0.004), ("independent", 0.14)])
def test_error_bars_cover_the_truth_when_stopped_by_a_target(finite_n, design, target_se):
    """A small version of `make error_bars`."""
    cells = [cell_of(sampler="exact", design=design, seed=seed, dim=2, distance=4, n=100) for seed in range(20)]
    outcomes = [outcome_of(cell, 10**6, target_se) for cell in cells]
    for measure in ("two_n_G", "two_n_T"):
        mean, se = np.transpose([estimate(outcome, measure) for outcome in outcomes])
        truth, truth_se = finite_n.loc[(2, 4, 100), [measure, f"{measure}_se"]]
        assert (se <= target_se).all()
        assert abs(mean.mean() - truth) < 4 * math.hypot(stats.sem(mean), truth_se)
        assert 0.001 < stats.chi2.cdf((((mean - mean.mean()) / se) ** 2).sum(), len(mean) - 1) < 0.999


def test_a_cell_stops_at_the_same_block_whatever_the_order_of_arrival():
    cell = cell_of(sampler="exact", dim=2, distance=4, n=30)
    expected = outcome_of(cell, 10**6, 0.008)
    assert expected.replications > FLOOR
    tracker = Tracker(cell, 10**6, 0.008)
    for start in reversed(range(0, expected.replications + 256, 64)):
        tracker.add(start, run_block(cell, start, 64))
    assert tracker.outcome.replications == expected.replications
    assert np.array_equal(tracker.outcome.means, expected.means)


def test_a_loose_target_meets_the_floor_and_a_tight_one_the_cap():
    cell = cell_of(sampler="exact", n=10)
    loose, tight = outcome_of(cell, 10**6, 100), outcome_of(cell, 300, 1e-6)
    assert (loose.replications, loose.target_met) == (FLOOR, True)
    assert (tight.replications, tight.target_met) == (300, False)
