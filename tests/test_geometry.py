"""The annealing and the interval, on landscapes and curves whose answers are known."""

import itertools
import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from conftest import assert_mean
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate

from simulate.comparison.coefficients import judge_coefficient
from simulate.geometry.coefficient import kernels, move, reweighting
from simulate.geometry.coefficient.annealing import Start, anneal
from simulate.geometry.coefficient.few_squares import Points, squares_of
from simulate.geometry.coefficient.interval import Interval
from simulate.geometry.coefficient.landscape import Landscape
from simulate.geometry.coefficient.rounds import Coefficient, Size, conclude, next_round
from simulate.geometry.coefficient.shape import shape_of
from simulate.geometry.coefficient.tracks import LOG_SIZES, SIZES, CurveEnd, Effort, Track
from simulate.geometry.coefficient.warp import Warp
from simulate.models.convergence import REGULAR, Tabulated
from simulate.report.coefficients import simplest_fraction

PRODUCT = Landscape(lambda w: (-(w**2).sum(axis=1) / 2, -w), lambda w: (w[:, :1] * w[:, 1:], w[:, ::-1, None].copy()))
"""K = (a·b)²/2, under standard normal priors."""


def product_mass(t):
    """Given a, the integral over b is (1 + t·a²)^(−1/2); and a = sinh(u)/√t."""
    area = integrate.quad(lambda u: math.exp(-(math.sinh(u) ** 2) / t / 2), 0, math.asinh(10 * math.sqrt(t)))[0]
    return area * math.sqrt(2 / math.pi / t)


def product_draws(t, count, rng):
    u = np.linspace(0, math.asinh(10 * math.sqrt(t)), 10_000)
    shares = integrate.cumulative_trapezoid(np.exp(-(np.sinh(u) ** 2) / t / 2), initial=0)
    a = np.sinh(np.interp(rng.random(count), shares / shares[-1], u)) / math.sqrt(t) * rng.choice([-1, 1], count)
    return np.column_stack([a, rng.standard_normal(count) / np.sqrt(1 + t * a**2)])


def test_the_kernels_match_lapack():
    rng = np.random.default_rng(0)
    jacobian, other, scales = rng.normal(size=(5, 4, 7)), rng.normal(size=(5, 4, 7)), rng.uniform(0.1, 2, (5, 4))
    basis, log_det, gap = np.zeros((5, 4, 11)), np.zeros(5), rng.normal(size=(5, 4))

    def lifted(jacobian):
        return np.concatenate([30 * jacobian, np.eye(4) / scales[:, None]], axis=2).mT

    kernels.factorise(jacobian, 30.0, scales, basis, log_det)
    q, r = np.linalg.qr(lifted(jacobian))
    diagonal = np.diagonal(r, axis1=1, axis2=2)
    assert basis == pytest.approx((q * np.sign(diagonal)[:, None]).mT, abs=1e-10)
    assert log_det == pytest.approx(np.log(abs(diagonal)).sum(axis=1))
    expected = np.linalg.solve(basis @ lifted(other), gap[..., None])[..., 0]
    kernels.newton_step(basis, scales, np.arange(5), 30.0, other, gap)
    assert gap == pytest.approx(expected)


def changes_by_moves(t, warped):
    """What 15 moves do to two statistics of exact draws from π_t; and the share of the draws that moved."""
    rng = np.random.default_rng(1)
    before = PRODUCT.at(product_draws(t, 3000, rng))
    warp = Warp(np.zeros(2), np.full(2, t**-0.4))
    landscape, particles = (warp.of_landscape(PRODUCT), warp.of_particles(before)) if warped else (PRODUCT, before)
    particles = particles.take(np.arange(3000))
    with np.errstate(all="ignore"):
        for _ in range(15):
            move.move(landscape, particles, t, t ** -rng.uniform(0, 0.01 if warped else 0.3, (3000, 2)), rng)
    after = warp.undone(particles) if warped else particles
    assert after.log_prior == pytest.approx(PRODUCT.at(after.positions).log_prior, abs=1e-9)
    statistics = [(t * one.divergence, np.log(abs(one.positions).max(axis=1))) for one in (before, after)]
    return np.subtract(*statistics), np.mean(abs(after.positions / before.positions - 1).max(axis=1) > 1e-3)


@pytest.mark.parametrize("warped", [False, True])
@pytest.mark.parametrize("t", [10.0, 1e16])
def test_a_move_keeps_its_distribution_at_any_t(t, warped):
    changes, moved = changes_by_moves(t, warped)
    assert moved > 0.95
    for change in changes:
        assert_mean(change, 0)


def test_a_move_without_the_determinant_does_not(monkeypatch):
    factorise = kernels.factorise
    monkeypatch.setattr(kernels, "factorise", lambda *given: factorise(*given[:-1], given[-1].copy()))
    with pytest.raises(AssertionError):
        assert_mean(changes_by_moves(1e16, warped=True)[0][1], 0)


def test_the_annealing_and_its_reweighting_give_the_free_energy():
    """The true K is taken to be three times the one that is annealed on."""
    curves = []
    for rng in np.random.default_rng(2).spawn(8):
        start = Start(rng.standard_normal((1000, 2)), True, np.zeros((1, 2)))
        with np.errstate(all="ignore"):
            stages = list(itertools.takewhile(lambda s: s.t < 1e10, anneal(PRODUCT, start, Effort(128, 3), rng)))
            visits = [reweighting.Visit(*s[:2], s.divergence, s.divergence[::4], 3 * s.divergence[::4]) for s in stages]
            curves.append(reweighting.curve_of(visits))
    for k in (0, 6, 16):
        t = 3 * SIZES[k]
        assert_mean(np.array(curves)[:, 0, k], -math.log(product_mass(t)))
        assert_mean(np.array(curves)[:, 1, k], math.log(product_mass(t * 0.99) / product_mass(t * 1.01)) / 0.02)


def test_a_residual_is_the_signed_root_of_its_points_divergence():
    import jax.numpy as jnp

    from simulate.geometry.coefficient.points import signed_root
    from simulate.models.tensors import start_jax

    start_jax()
    ratios = np.array([-900, -3, -0.0101, -0.0099, -1e-12, 1e-9, 0.0099, 0.0101, 2, 30])
    exact = [(2 * (Decimal(one).exp() - 1 - Decimal(one))).sqrt().copy_sign(Decimal(one)) for one in ratios]
    tolerances = np.where(abs(ratios) < 1e-6, 1e-3, 1e-9)  # Decimal's own digits run out
    assert (abs(signed_root(ratios, 0.0, 0.0) / np.array(exact, dtype=float) - 1) < tolerances).all()
    log_p, log_q = jnp.array([0, -np.inf, -np.inf, 0]), jnp.array([-np.inf, 0, -np.inf, -2000])
    assert signed_root(log_p, log_q, 0.0).tolist() == pytest.approx([math.sqrt(2), -math.inf, 0, math.sqrt(2)])


def test_a_squares_has_the_k_of_all_its_points():
    rng = np.random.default_rng(3)
    x = rng.uniform(-1, 1, 500)
    seen, fresh = (np.tanh(np.outer(rng.normal(size=200), x)) * 10 ** rng.uniform(-8, 0, (200, 1)) for _ in range(2))
    squares = squares_of(Points(np.arange(500), x, x, x), seen / math.sqrt(500), 20, thrifty=True)
    assert len(squares.weights) < 20
    few = fresh[:, squares.points.x] @ squares.weights
    assert (few**2).sum(axis=1) == pytest.approx((fresh**2).mean(axis=1), rel=1e-3, abs=0)


def tracks_of(slope, seed=0, bias=0.0, ending=CurveEnd.COMPLETE, rounds=2):
    """With noise as correlated and as large as that of a small model's runs."""
    rng, tracks = np.random.default_rng(seed), []
    for moves in np.repeat(3 * 2 ** np.arange(rounds), 4).tolist():
        noise = np.convolve(rng.standard_normal(len(SIZES) + 3), np.full(4, 0.5), "valid") * 0.04 / math.sqrt(moves)
        tracks.append(Track(LOG_SIZES, slope + noise + bias / moves, ending, moves))
    return tracks


RISE = SIZES / (1 + SIZES)
SLOW = 0.6 * SIZES ** (-1 / 12)
CURVES = {
    "regular": (RISE, 1, 1),
    "logarithm": (0.5 - 1 / (LOG_SIZES + 2.5), 0.5, 2),
    "two logarithms": (0.5 - 2 / (LOG_SIZES + 4.5), 0.5, 3),
    "three logarithms": (0.5 - 3 / (LOG_SIZES + 6.5), 0.5, 4),
    "slow power": (5 / 12 - SLOW / (1 - SLOW) / 12, 5 / 12, 1),
    "late change": (RISE + 0.5 / (1 + np.sqrt(SIZES / 1e7)), 1, 1),
}


@pytest.mark.parametrize(("slope", "rlct", "multiplicity"), CURVES.values(), ids=CURVES)
def test_the_interval_is_narrow_and_covers(slope, rlct, multiplicity):
    fits = [conclude(tracks_of(slope, seed), 4).fit for seed in range(20)]
    assert sum(not fit.low <= rlct <= fit.high for fit in fits) <= 1  # at 99%, two have a chance under 2%
    assert sum(not fit.multiplicity_low <= multiplicity <= fit.multiplicity_high for fit in fits) <= 1
    assert np.median([fit.half_width for fit in fits]) < 0.06


@pytest.mark.parametrize("name", ["regular", "logarithm", "two logarithms"])
def test_the_best_multiplicity_is_the_true_one_once_the_rounds_stop(name):
    slope, _, multiplicity = CURVES[name]
    runs = ((tracks_of(slope, seed, rounds=rounds) for rounds in range(2, 9)) for seed in range(11))
    last = (next(tracks for tracks in growing if not next_round(tracks, Size(3, 12))) for growing in runs)
    assert np.median([conclude(tracks, 3).fit.multiplicity for tracks in last]) == multiplicity


def test_a_slope_that_still_moves_has_no_limit():
    found = conclude(tracks_of(RISE + 0.5 / (1 + np.sqrt(SIZES / 1e17))), 4)
    assert judge_coefficient(found, 1.5) == (
        "inconclusive",
        "the slope has not settled for long enough to give its limit",
    )


def test_too_little_mixing_counts_as_error_and_asks_for_more():
    tracks = tracks_of(RISE, bias=0.6)
    verdict, note = judge_coefficient(conclude(tracks, 4), 1)
    assert (verdict, "mix too little" in note) == ("inconclusive", True)
    assert next_round(tracks, Size(4, 10)).moves == 12
    assert next_round(tracks, Size(8, 50)).moves == 6  # twice the moves would cost too much
    assert next_round([tracks[0]._replace(ending=CurveEnd.STUCK), *tracks[1:]], Size(8, 50)) is None
    assert not next_round(tracks_of(RISE), Size(4, 10))


@pytest.mark.parametrize("ending", [CurveEnd.KINKED, CurveEnd.LOST, CurveEnd.STUCK])
def test_one_faulty_run_withholds_the_coefficient(ending):
    tracks = tracks_of(RISE)
    found = conclude([*tracks[:-1], tracks[-1]._replace(ending=ending)], 4)
    assert found.fit is None
    assert ending.value in found.remark


@pytest.mark.parametrize(
    ("low", "high", "theory", "verdict"),
    [
        (0.45, 0.55, 0.5, "agrees"),
        (0.45, 0.55, 0.56, "disagrees"),
        (0.43, 0.57, 0.5, "inconclusive"),
        (3.85, 4.15, 4.1, "agrees"),
        (3.75, 4.25, 4.1, "inconclusive"),
        (0.45, 0.55, math.nan, "inconclusive"),
    ],
)
def test_the_verdict(low, high, theory, verdict):
    fit = Interval((low + high) / 2, low, high, 1, 1.0, 1, 2, 0.0)
    judgement = judge_coefficient(Coefficient(fit), theory, multiplicity=3)
    assert judgement.verdict == verdict
    assert "multiplicity 1 fits best, and the theory's 3 does not fit" in judgement.note


def test_the_shape_of_the_curve_gives_the_rate_of_the_other_measures():
    regular, late, logarithm = (
        shape_of(conclude(tracks_of(CURVES[name][0]), 2)) for name in ("regular", "late change", "logarithm")
    )
    assert (regular.rate, regular.onset <= 3.2) == (REGULAR, True)
    assert late.onset > 1e6 or isinstance(late.rate[0], Tabulated)
    assert logarithm.rate[0].at(np.array([100, 1e4])) == pytest.approx(1 / (np.log([100, 1e4]) + 2.5), abs=0.03)


@given(st.floats(0, 20), st.floats(0.01, 1))
def test_the_simplest_fraction_has_the_least_denominator(low, width):
    found = simplest_fraction(low, low + width)
    assert low - 1e-9 <= found <= low + width + 1e-9
    simpler = (Fraction(top, under) for under in range(1, found.denominator) for top in range(22 * under))
    assert not any(low + 1e-9 < fraction < low + width - 1e-9 for fraction in simpler)
