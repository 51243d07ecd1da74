"""Limits in n, and the verdicts on them."""

import itertools
import math
import re

import numpy as np
import pandas as pd
import pytest
from conftest import REFERENCE, estimate, outcome_of
from hypothesis import given
from hypothesis import strategies as st

from simulate.comparison import rows as comparison
from simulate.comparison.known import known, limits_of
from simulate.comparison.obstacles import strays_from_waic
from simulate.comparison.verdicts import Claimed, Verdict, judge, multiplier
from simulate.estimation.limits import Series, extrapolate
from simulate.experiment.plan import plan
from simulate.models.builtin.scaled_linear import ScaledLinear
from simulate.models.convergence import LOGARITHMIC, REGULAR, Term

GRID = pd.read_csv(REFERENCE / "finite_n_grid.csv")
ROUNDING = 1e-5  # of the grid's numbers
DEFAULT_N = [100, 1000, 10_000]


def true_series(dim):
    """For each distance and measure: its true means from the onset up, with the grid's own errors, and its limit."""
    for distance, rows in GRID[GRID["dim"] == dim].groupby("distance"):
        model = ScaledLinear(dim=dim, distance=distance)
        rows = rows[rows["n"] >= model.convergence().onset]
        for name, theory in limits_of(known(model)).items():
            if name in rows:
                n, mean, se = rows[["n", name, f"{name}_se"]].to_numpy().T
                yield Series(n, mean, se + ROUNDING, *model.convergence()), theory


def part(series, chosen):
    chosen = list(chosen)
    return series._replace(n=series.n[chosen], mean=series.mean[chosen], se=series.se[chosen])


def false_rejections(dim, subsets):
    """With the multiplier of one model's five measures, and with means as precise as the grid's."""
    width = multiplier(5, 10**6)
    for series, theory in true_series(dim):
        for chosen in subsets(len(series.n)):
            limit = extrapolate(part(series, chosen))
            if not abs(limit.value - theory) <= width * limit.se:
                yield series.n[list(chosen)], limit, theory


@pytest.mark.parametrize("dim", range(1, 11))
def test_no_choice_of_n_rejects_theorem_2(dim):
    rng = np.random.default_rng(dim)

    def subsets(count):
        return [np.sort(rng.choice(count, size, replace=False)) for size in [3] * 12 + [4, 4, 5, 6, count]]

    assert not list(false_rejections(dim, subsets))


@pytest.mark.slow
@pytest.mark.parametrize("dim", range(1, 11))
def test_no_three_or_four_n_reject_theorem_2(dim):
    def subsets(count):
        return itertools.chain(*(itertools.combinations(range(count), size) for size in (3, 4)))

    assert not list(false_rejections(dim, subsets))


@pytest.mark.parametrize("dim", range(2, 11))
def test_the_default_n_tell_theorem_2_from_one_moved_by_a_twentieth(dim):
    """Even where the limit's own error is three standard errors toward the wrong theory."""
    for series, theory in true_series(dim):
        series = part(series, np.searchsorted(series.n, DEFAULT_N))._replace(se=np.full(3, 0.003))
        luck, width = 3 * extrapolate(series).statistical, multiplier(5, 10**6)
        verdicts = [judge(series, Claimed(theory + shift, 0, width), 10**7) for shift in (0, 0.05 - luck, luck - 0.05)]
        assert [verdict for verdict, _ in verdicts] == [Verdict.AGREES, Verdict.DISAGREES, Verdict.DISAGREES]


@pytest.mark.parametrize("dim", [2, 3, 6])
@pytest.mark.parametrize(("sizes", "se"), [([100, 300, 1000], 0.05), ([10, 30, 100], 0.001), ([10, 30, 100], 0.2)])
def test_taking_the_advice_settles_the_verdict(dim, sizes, se):
    advised = 0
    for series, theory in true_series(dim):
        claimed = Claimed(theory, 0, 3.2)

        def judged(n, factor, series=series, claimed=claimed):
            chosen = part(series, np.searchsorted(series.n, n))
            return judge(chosen._replace(se=np.full(len(n), se / math.sqrt(factor))), claimed, 10**5)

        if series.n[0] <= sizes[0] and (first := judged(sizes, 1)).verdict is Verdict.INCONCLUSIVE:
            note = first.note.replace(",0", "0").partition(": ")[2]
            added = [int(n) for n in re.findall(r"(?:n =|and) (\d+)", note)]
            factor = math.prod(int(k) for k in re.findall(r"run (\d+) times", note))
            assert judged(sizes + added, factor).verdict is Verdict.AGREES
            advised += 1
    assert advised


@pytest.mark.parametrize(
    ("changes", "error", "largest_n", "advice"),
    [
        ({}, 0.2, 10**7, "the theory itself is only known to 0.2"),
        ({"rate": LOGARITHMIC}, 0, 10**7, "like 1/log n"),
        ({"mean": np.array([2, 2.5, 1.5, 2.2])}, 0, 10**7, "do not follow the model's rate"),
        ({"n": np.array([2.0, 3, 4, 5])}, 0, 10, "even 1,024 times the replications would not"),
    ],
)
def test_replications_are_not_advised_where_they_cannot_help(changes, error, largest_n, advice):
    series = Series(np.array([30.0, 100, 300, 1000]), np.full(4, 2.0), np.full(4, 0.05), REGULAR, 1)._replace(**changes)
    verdict, note = judge(series, Claimed(2, error, 3), largest_n)
    assert verdict is Verdict.INCONCLUSIVE
    assert advice in note


@pytest.mark.parametrize("count", [32, 64, 200])
def test_the_interval_holds_for_the_mean_of_few_skewed_rows(count):
    rows = np.random.default_rng(count).chisquare(1, size=(20_000, count))
    missed = abs(rows.mean(axis=1) - 1) > multiplier(1, count) * rows.std(axis=1, ddof=1) / math.sqrt(count)
    assert missed.mean() < 0.01 + 4 * math.sqrt(0.01 / 20_000)


@given(limit=st.floats(-9, 9), first=st.floats(-9, 9), second=st.floats(-9, 9))
def test_extrapolation_recovers_the_limit_of_its_own_rate(limit, first, second):
    n = np.array([30.0, 100, 1000, 10_000])
    series = Series(n, limit + first / n**0.5 + second / n, np.full(4, 0.01), (Term(0.5), Term(1)), 1)
    assert extrapolate(series).value == pytest.approx(limit, abs=1e-8)


@pytest.mark.parametrize("gap", [lambda n: 2 / n, lambda n: n**-0.1, lambda n: np.log(np.log(n)) / np.log(n)])
def test_a_rate_that_is_not_known_widens_the_error_to_match(gap):
    n = np.array([100.0, 1000, 10_000])
    found = extrapolate(Series(n, 1 - gap(n), np.full(3, 1e-5), LOGARITHMIC, 1))
    assert abs(found.value - 1) < 2.6 * found.se


def test_finite_n_explains_the_gap_to_waic_in_every_true_cell():
    for row in GRID[GRID["n"] >= (GRID["dim"] + GRID["distance"] ** 2) / 2].to_dict("records"):
        assert not strays_from_waic(row["n"], 256, row, dict.fromkeys(row, 0))


@pytest.mark.parametrize(("fresh", "strays"), [(0.01, True), (1.6, False), (4, True)])
def test_a_2ng_far_from_waic_is_caught_with_few_replications(fresh, strays):
    mean, se = {"two_n_G": fresh, "two_n_WAIC": 1.97, "nu": 1}, {"two_n_G": 0.05, "two_n_WAIC": 0.25}
    assert strays_from_waic(100, 64, mean, se) == strays


@pytest.fixture(scope="module")
def outcomes():
    tables = [{"dim": 2, "distance": 0}, {"dim": 4, "distance": 2}]
    cells = plan({"sampler": "exact", "n": DEFAULT_N}, tables, {}).cells
    return [outcome_of(cell, 10**6, 0.003) for cell in cells]


def limit_rows(outcomes):
    return [row for row in comparison.compare(outcomes)[1] if row["measure"] in ("two_n_G", "two_n_T")]


def verdicts(outcomes):
    return {(row["verdict"], row["note"]) for row in limit_rows(outcomes)}


def test_theorem_2_agrees_although_finite_n_does_not(outcomes):
    assert verdicts(outcomes) == {("agrees", "")}
    mean, se = estimate(outcomes[1], "two_n_G")
    assert 1 - mean > 8 * se


def test_a_tiny_n_among_larger_ones_does_not_reject_theorem_2():
    cells = plan({"sampler": "exact", "n": [5, 20, 1000]}, None, {"dim": 2}).cells
    assert "disagrees" not in {verdict for verdict, _ in verdicts([outcome_of(cell, 10**6, 0.01) for cell in cells])}


@pytest.mark.parametrize("shift", [0.05, -0.05, "regular"])
def test_a_wrong_theory_disagrees(outcomes, monkeypatch, shift):
    def wrong(model):
        regular = {"lambda": model.dim, "mu": -model.dim}
        return regular if shift == "regular" else {key: value + shift for key, value in known(model).items()}

    monkeypatch.setattr(comparison, "known_of", lambda learner: wrong(learner.model))
    assert verdicts(outcomes) == {("disagrees", "")}


def test_too_little_evidence_is_inconclusive_and_says_what_would_settle_it(outcomes):
    assert verdicts(outcomes[:1]) == {("inconclusive", "a limit needs 3 or more n")}
    for count in (2, 40):
        for verdict, note in verdicts([outcome_of(outcome.cell, count) for outcome in outcomes]):
            assert verdict == "inconclusive"
            assert "replications" in note


def test_a_limit_that_says_less_than_the_means_is_left_empty():
    cells = plan({"sampler": "exact", "n": [100, 200, 400]}, None, {"dim": 1}).cells
    for row in limit_rows([outcome_of(cell, 32) for cell in cells]):
        assert np.isnan([row["limit"], row["limit_se"], row["half_width"]]).all()
        assert row["note"].startswith("the limit is too uncertain to give")


def test_sizes_at_which_the_prior_still_rules_give_no_verdict():
    parameters = {"distance": 3, "b_scales": [0.001, 0.001]}
    cells = plan({"sampler": "exact", "n": [100, 300, 1000]}, None, parameters).cells
    expected = {("inconclusive", "a limit needs 3 or more n of at least 7,499,998")}
    assert verdicts([outcome_of(cell, 64) for cell in cells]) == expected


def test_a_cell_with_a_failed_fit_gets_no_agrees(outcomes):
    ((verdict, note),) = verdicts([outcomes[0]._replace(failed=1), *outcomes[1:3]])
    assert verdict == "inconclusive"
    assert "failed" in note


def test_a_cell_whose_2ng_strays_from_its_waic_gets_no_verdict(outcomes):
    first = outcomes[0]
    mean = np.where(np.array(first.names) == "two_n_G", 0.01, first.means.mean)
    ((verdict, note),) = verdicts([first._replace(means=first.means._replace(mean=mean)), *outcomes[1:3]])
    assert verdict == "inconclusive"
    assert note.startswith("at n = 100, 2nG = 0.01 and WAIC = 0.8")
