import numpy as np
import pytest
from conftest import cell_of, estimate, outcome_of
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from simulate.comparison import rows as comparison
from simulate.estimation.limits import extrapolate
from simulate.estimation.means import Tally
from simulate.experiment.plan import plan
from simulate.models.convergence import LOGARITHMIC, Term
from simulate.runner.block import run_block
from simulate.runner.tracker import FLOOR, Tracker


def means(measures, controls, pieces=1):
    tally = Tally(np.ones(measures.shape[1], dtype=bool))
    for part in np.array_split(np.arange(len(measures)), pieces):
        tally.add(measures[part], controls[part])
    return tally.means()


@given(count=st.integers(2, 300), seed=st.integers(0, 100))
def test_independent_datasets_get_the_plain_mean_and_standard_error(count, seed):
    rows = np.random.default_rng(seed).normal(3, 2, size=(count, 2))
    found = means(rows, np.empty((count, 0)))
    assert found.mean == pytest.approx(rows.mean(axis=0))
    assert found.se == pytest.approx(stats.sem(rows))


@given(count=st.integers(8, 600), pieces=st.integers(2, 8))
def test_a_mean_does_not_depend_on_how_its_rows_were_grouped(count, pieces):
    rng = np.random.default_rng(count)
    rows, controls = rng.normal(size=(count, 2)), rng.normal(size=(count, 5))
    assert np.array_equal(means(rows, controls), means(rows, controls, pieces))


def test_control_variates_cut_the_error_and_add_no_bias():
    """y = x² with the control x − 1 is a case where coefficients fitted on the same rows would be biased."""
    x = np.random.default_rng(0).exponential(size=(3000, 256, 1))
    mean, se, raw = np.array([means(sample**2, sample - 1) for sample in x])[:, :, 0].T
    assert abs(mean.mean() - 2) < 4 * stats.sem(mean)
    assert mean.std() < raw.std() / 2
    assert np.sqrt(np.mean(se**2)) == pytest.approx(mean.std(), rel=0.08)


def test_what_a_late_control_removes_leaves_an_allowance_for_unseen_tails():
    """Each measure is one of the controls, so no spread is left between the scrambles."""
    controls = np.random.default_rng(0).normal(size=(1024, 12))
    quadratic, fourth, twelfth = 1024 * means(controls[:, [2, 3, 11]], controls).se
    assert quadratic < 1e-3
    assert (fourth, twelfth) == pytest.approx((1, 3), rel=0.1)


def test_a_row_that_is_not_finite_empties_its_measure_alone():
    found = means(np.array([[1, 2], [np.inf, 4.0], [3, 6]]), np.ones((3, 1)))
    assert np.isnan([found.mean[0], found.se[0], found.raw[0]]).all()
    assert found.mean[1] == 4


@pytest.mark.parametrize(("design", "target_se"), [("sobol", 0.012), ("independent", 0.14)])
def test_error_bars_cover_the_truth_when_stopped_by_a_target(finite_n, design, target_se):
    """A small version of `make error_bars`."""
    cells = [cell_of(sampler="exact", design=design, seed=seed, dim=2, distance=4, n=100) for seed in range(30)]
    outcomes = [outcome_of(cell, 10**6, target_se) for cell in cells]
    for measure in ("two_n_G", "two_n_T"):
        mean, se = np.transpose([estimate(outcome, measure) for outcome in outcomes])
        scores = (mean - finite_n.loc[(2, 4, 100), measure]) / se
        assert (se <= target_se).all()
        assert 0.001 < stats.chi2.cdf((scores**2).sum(), len(scores)) < 0.999


def test_a_cell_stops_at_the_same_block_whatever_the_order_of_arrival():
    cell = cell_of(sampler="exact", dim=2, distance=4, n=30)
    expected = outcome_of(cell, 10**6, 0.015)
    assert expected.replications > FLOOR
    progress = Tracker(cell, 10**6, 0.015)
    for start in reversed(range(0, expected.replications + 256, 64)):
        progress.add(start, run_block(cell, start, 64))
    assert progress.outcome.replications == expected.replications
    assert np.array_equal(progress.outcome.means, expected.means)


def test_a_loose_target_meets_the_floor_and_a_tight_one_the_cap():
    cell = cell_of(sampler="exact", n=10)
    loose, tight = outcome_of(cell, 10**6, 100), outcome_of(cell, 300, 1e-6)
    assert (loose.replications, loose.target_met) == (FLOOR, True)
    assert (tight.replications, tight.target_met) == (300, False)


@given(limit=st.floats(-9, 9), first=st.floats(-9, 9), second=st.floats(-9, 9))
def test_extrapolation_recovers_the_limit_of_its_own_rate(limit, first, second):
    n = np.array([30.0, 100, 1000, 10_000])
    found = extrapolate(n, limit + first / n**0.5 + second / n, np.full(4, 0.01), (Term(0.5), Term(1)))
    assert found.value == pytest.approx(limit, abs=1e-8)


@pytest.mark.parametrize("gap", [lambda n: 2 / n, lambda n: n**-0.1, lambda n: np.log(np.log(n)) / np.log(n)])
def test_a_rate_that_is_not_known_widens_the_error_to_match(gap):
    n = np.array([100.0, 1000, 10_000])
    found = extrapolate(n, 1 - gap(n), np.full(3, 1e-5), LOGARITHMIC)
    assert abs(found.value - 1) < 2.6 * found.se


@pytest.fixture(scope="module")
def outcomes():
    tables = [{"dim": 2, "distance": 0}, {"dim": 4, "distance": 2}]
    cells = plan({"sampler": "exact", "n": [100, 1000, 10_000]}, tables, {}).cells
    return [outcome_of(cell, 10**6, 0.003) for cell in cells]


def verdicts(outcomes):
    rows = comparison.compare(outcomes)[1]
    return {(row["verdict"], row["note"]) for row in rows if row["measure"] in ("two_n_G", "two_n_T")}


def test_theorem_2_agrees_although_finite_n_does_not(outcomes):
    assert verdicts(outcomes) == {("agrees", "")}
    mean, se = estimate(outcomes[1], "two_n_G")
    assert 1 - mean > 8 * se


@pytest.mark.parametrize("shift", [0.05, -0.05, "regular"])
def test_a_wrong_theory_disagrees(outcomes, monkeypatch, shift):
    true = comparison.known

    def wrong(model):
        regular = {"lambda": model.dim, "mu": -model.dim}
        return regular if shift == "regular" else {key: value + shift for key, value in true(model).items()}

    monkeypatch.setattr(comparison, "known", wrong)
    assert verdicts(outcomes) == {("disagrees", "")}


def test_too_little_evidence_is_inconclusive_and_says_what_would_settle_it(outcomes):
    assert verdicts(outcomes[:1]) == {("inconclusive", "a limit needs 3 or more n")}
    for count in (2, 40):
        for verdict, note in verdicts([outcome_of(outcome.cell, count) for outcome in outcomes]):
            assert verdict == "inconclusive"
            assert "replications" in note


def test_sizes_at_which_the_prior_still_rules_give_no_verdict():
    parameters = {"distance": 3, "b_scales": [0.001, 0.001]}
    cells = plan({"sampler": "exact", "n": [100, 300, 1000]}, None, parameters).cells
    expected = {("inconclusive", "a limit needs 3 or more n of at least 5,500,000")}
    assert verdicts([outcome_of(cell, 64) for cell in cells]) == expected


def test_a_cell_with_a_failed_fit_gets_no_agrees(outcomes):
    ((verdict, note),) = verdicts([outcomes[0]._replace(failed=1), *outcomes[1:3]])
    assert verdict == "inconclusive"
    assert "failed" in note
