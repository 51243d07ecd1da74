"""Theory against reference values, against the paper's formulas as it writes them, and against itself."""

import csv
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.polynomial.hermite_e import hermegauss
from numpy.polynomial.legendre import leggauss
from scipy import optimize, special, stats

from simulate.theory import (
    linear_network,
    linear_theorem1,
    normal_mixture,
    polynomial_theorem1,
    tanh_network,
    tanh_theorem1,
    theorem1,
    theorem2,
    theorem3,
)

repeatable = settings(derandomize=True, deadline=None, database=None)


def reference(name):
    return list(csv.DictReader((Path(__file__).parent / "reference" / f"{name}.csv").read_text().splitlines()))


def gap(first, second):
    return max(abs(first[0] - second[0]), abs(first[1] - second[1]))


def identity(b):
    return b


def flat(b):
    return np.ones(len(b))


def normal(b):
    return np.exp(-np.sum(b**2, axis=1) / 2)


def ball(b):
    return np.where(np.sum(b**2, axis=1) < 1, 1.0, 0.0)


# Theorems 2 and 3


def test_theorem2_matches_the_reference():
    dim, distance, lam, mu = np.array([list(row.values()) for row in reference("theorem2")], dtype=float).T
    np.testing.assert_allclose(theorem2(dim, distance), (lam, mu), rtol=0, atol=1e-7)  # the reference's accuracy


def as_the_paper_writes_it(dim, distance):
    """Eqs. (5) and (6) by plain quadrature over θ, g along b0 and ‖g‖ across it, with no hypergeometric function."""
    along, along_weights = hermegauss(40)
    nodes, weights = leggauss(60)
    chi = stats.chi(dim - 1)
    across = chi.ppf(1e-14) + (chi.isf(1e-14) - chi.ppf(1e-14)) * (nodes + 1) / 2
    along, mass = along[:, None], np.outer(along_weights, weights * chi.pdf(across))
    s = (distance + along) ** 2 + across**2
    nodes, weights = leggauss(400)
    top = np.arcsin(np.minimum((np.sqrt(dim) + 10) / np.sqrt(s), 1))  # the integrand of Y is negligible beyond
    sine = np.sin(top[..., None] * (nodes + 1) / 2)
    terms = special.softmax(np.log(weights) + (dim - 2) * np.log(sine) - s[..., None] * sine**2 / 2, axis=-1)
    ratio = np.sum(terms * sine**2, axis=-1)
    lam = 1 + np.average((distance**2 + distance * along) * ratio, weights=mass)
    mu = np.average((distance**2 + 3 * distance * along + 2 * (along**2 + across**2)) * ratio, weights=mass)
    return lam, 1 - 2 * dim + mu


@pytest.mark.parametrize("distance", [0, 0.01, 3, 10, 30, 45, 100, 1e4])
@pytest.mark.parametrize("dim", [3, 50, 301, 1000])
def test_theorem2_matches_the_papers_formulas_over_the_whole_range(dim, distance):
    assert gap(theorem2(dim, distance), as_the_paper_writes_it(dim, distance)) < 1e-6


@repeatable
@given(st.integers(1, 1000), st.floats(0, 1e4))
def test_theorem2_obeys_the_bounds_that_the_paper_states(dim, distance):
    lam, mu = theorem2(dim, distance)
    assert lam >= 1
    assert -dim <= mu <= -1
    assert dim < 4 or lam < dim


def test_lambda_is_one_at_the_singularity():
    assert set(theorem2(np.arange(1, 1001), 0).lam) == {1}
    assert theorem2(2, 5e-324) == pytest.approx(theorem2(2, 0))


def test_dim_one_is_regular():
    assert theorem2(1, 2.5) == theorem3(1, 2.5) == (1, -1)
    assert linear_theorem1("box", [2], 2.5, [1]) == (1, -1, 0)


@pytest.mark.parametrize(("dim", "crossing"), [(2, 2.660), (3, 3.586)])
def test_lambda_passes_dim_where_the_equation_says_and_stays_above(dim, crossing):
    """The paper's prose gives 2.8, and 3.8 to 6.8."""
    assert optimize.brentq(lambda d: theorem2(dim, d).lam - dim, 1, 5) == pytest.approx(crossing, abs=5e-4)
    assert np.all(theorem2(dim, np.geomspace(crossing + 0.001, 200, 100)).lam > dim)


def test_lambda_is_above_three_beyond_the_papers_interval():
    assert theorem2(3, 7).lam == pytest.approx(3.0077, abs=5e-5)


@pytest.mark.parametrize(("dim", "distance"), [(2, 30), (3, 30), (10, 50), (1000, 1000)])
def test_theorem3_is_off_by_the_fourth_power_of_the_distance(dim, distance):
    near, far = (gap(theorem2(dim, d), theorem3(dim, d)) for d in (distance, 2 * distance))
    assert near / far == pytest.approx(16, rel=0.02)  # the next term is smaller again by about dim/distance²


@pytest.mark.parametrize("theorem", [theorem2, theorem3])
def test_arrays_broadcast_and_scalars_give_floats(theorem):
    lam, mu = theorem([[1], [2], [700]], [0.5, 40])
    one = theorem(700, 0.5)
    assert lam.shape == mu.shape == (3, 2)
    assert type(one.lam) is type(one.mu) is float
    assert (lam[2, 0], mu[2, 0]) == pytest.approx(one, rel=1e-12)
    assert theorem(2, []).lam.shape == (0,)


def test_theorem2_works_through_many_rows_in_flat_memory():
    def peak(rows):
        tracemalloc.start()
        lam = theorem2(4, np.linspace(0, 10, rows)).lam
        _, size = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert lam[-1] == pytest.approx(theorem2(4, 10).lam)
        return size

    assert peak(10_000) < 1.5 * peak(2_000)


def test_theorem2_needs_no_slow_import():
    code = "import sys, simulate.theory; simulate.theory.theorem2(2, 1); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"scipy.stats", "pandas", "pymc", "jax"} & set(modules)


# Theorem 1

BUILT_IN = {
    "box": lambda a0, b0: linear_theorem1("box", [1, 1], a0, b0),
    "ellipse": lambda a0, b0: linear_theorem1("normal", [1, 0.25], a0, b0),
    "parabola": lambda a0, b0: polynomial_theorem1(2, a0, *b0),
    "tanh": lambda a0, b0: tanh_theorem1(a0, *b0),
}


@pytest.mark.parametrize("row", reference("theorem1"), ids=lambda row: f"{row['case']}-{row['a0']}")
def test_theorem1_matches_the_reference(row):
    result = BUILT_IN[row["case"]](float(row["a0"]), [float(x) for x in row["b0"].split()])
    assert gap(result, (float(row["lambda"]), float(row["mu"]))) < 1e-3  # the reference's accuracy
    assert result.error < 2e-3


@pytest.mark.parametrize(
    ("psi", "side", "dim", "distance", "most"),
    [(flat, 1, 1, 2, 1e-12), (ball, 1, 2, 2, 2e-3), (normal, 6, 2, 30, 1e-2), (normal, 6, 3, 2, 1e-2)],
)
def test_theorem1_is_theorem2_under_a_radial_prior(psi, side, dim, distance, most):
    result = theorem1(identity, psi, [(-side, side)] * dim, distance, np.ones(dim) / np.sqrt(dim))
    assert gap(result, theorem2(dim, distance)) - 1e-12 < result.error < most


def test_a_zero_of_f_away_from_the_origin_is_covered_by_the_error():
    result = theorem1(lambda b: b - 0.3, lambda b: ball(b - 0.3), [(-0.7, 1.3)] * 2, 2, [1.3, 0.3])
    assert gap(result, theorem2(2, 2)) < result.error < 0.02


@pytest.mark.parametrize("distance", [0, 3, 30, 1e4])
@pytest.mark.parametrize(("dim", "most"), [(2, 3e-4), (8, 5e-3), (1000, 5)])
def test_linear_theorem1_is_theorem2_under_a_radial_prior(dim, distance, most):
    result = linear_theorem1("ball", [0.1] * dim, -distance, np.ones(dim) / np.sqrt(dim))
    assert gap(result, theorem2(dim, distance)) < result.error < most


@pytest.mark.parametrize(
    ("prior", "psi", "scales", "a0", "b0"),
    [
        ("box", flat, [1, 0.3], 20, [1, 0.3]),  # towards a corner, where the density of directions has a kink
        ("box", flat, [2, 1, 0.5], 3, [0.2, -0.5, 0.7]),
        ("ball", ball, [1, 0.25], 2, [0, 1]),
    ],
)
def test_quadrature_over_a_agrees_with_quadrature_over_b(prior, psi, scales, a0, b0):
    over_a = linear_theorem1(prior, scales, a0, b0)
    over_b = theorem1(identity, lambda b: psi(b / scales), [(-s, s) for s in scales], a0, b0)
    assert gap(over_a, over_b) < over_a.error + over_b.error < 0.02


@pytest.mark.parametrize(
    ("call", "parameters"),
    [
        (lambda: linear_theorem1("box", [1, 2, 3], 1e4, [0.8, 0.6, 0]), 3),
        (lambda: linear_theorem1("box", [1] * 1000, 1e4, np.eye(1000)[0]), 1000),
        (lambda: polynomial_theorem1(2, 1000, 0.5), 2),
        (lambda: tanh_theorem1(1000, 2), 2),
    ],
)
def test_far_from_the_singularity_the_model_is_regular(call, parameters):
    result = call()
    remainder = max(1e-3, 2 * parameters**2 / 1e8)  # of the order of Theorem 3's second term
    assert gap(result, (parameters, -parameters)) < result.error + remainder < 2e-3 * parameters


@pytest.mark.parametrize(
    "call",
    [
        lambda: theorem1(identity, normal, [(-6, 6)] * 20, 3, np.eye(20)[0]),  # too many directions
        lambda: theorem1(lambda b: b ** [1, 2], flat, [(-1, 1)], 2, [0.5]),  # Z is infinite
    ],
)
def test_the_error_is_infinite_where_the_quadrature_fails(call):
    assert call().error == np.inf


@settings(repeatable, max_examples=4)
@given(st.floats(1e-3, 1e3), st.floats(0, 100), st.floats(0, 2 * np.pi))
def test_swapping_and_flipping_coordinates_changes_nothing(scale, a0, angle):
    x, y = np.cos(angle), np.sin(angle)
    first, second = (
        linear_theorem1("normal", [1, scale], a0, [x, y]),
        linear_theorem1("normal", [scale, 1], a0, [-y, x]),
    )
    assert gap(first, second) <= first.error + second.error


def test_theorem1_repeats_exactly():
    assert tanh_theorem1(2, 2) == tanh_theorem1(2, 2)


# Known learning coefficients


@pytest.mark.parametrize("row", reference("linear_network"), ids=lambda row: f"{row['widths']}-{row['true_rank']}")
def test_linear_network_matches_the_reference(row):
    result = linear_network([int(width) for width in row["widths"].split()], int(row["true_rank"]))
    assert result == (float(row["rlct"]), int(row["multiplicity"]))


@repeatable
@given(st.lists(st.integers(1, 30), min_size=2, max_size=6), st.data())
def test_a_linear_network_is_symmetric_and_no_worse_than_one_matrix(widths, data):
    rank = data.draw(st.integers(0, min(widths)))
    result = linear_network(widths, rank)
    assert result == linear_network(widths[::-1], rank)
    assert 0 < result.rlct <= linear_network([widths[0], widths[-1]], rank).rlct == widths[0] * widths[-1] / 2


@pytest.mark.parametrize(("hidden", "expected"), [(1, (1 / 2, 2)), (2, (2 / 3, 1)), (3, (5 / 6, 1)), (4, (1, 2))])
def test_tanh_network(hidden, expected):
    assert tanh_network(hidden) == expected


def test_normal_mixture():
    assert normal_mixture(1) == linear_network([1, 1, 1], 0)  # both have K ≈ (ab)²
    assert normal_mixture(2) == (3 / 4, 1)


# Bad arguments


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (theorem2, (0, 1), "dim must be an integer from 1 to 1000, got 0"),
        (theorem2, ([2, 2.5], 1), "dim must be .* got 2.5"),
        (theorem2, (1001, 1), "dim must be .* got 1001"),
        (theorem2, (True, 1), "dim must be .* got True"),
        (theorem2, ("2", 1), "dim must be .* got '2'"),
        (theorem2, (2, -1), "distance must be a finite number from 0 to 10000, got -1"),
        (theorem2, (2, np.nan), "distance must be .* got nan"),
        (theorem2, (2, 10_001), "distance must be .* got 10001"),
        (theorem2, (2, [1, [2]]), "distance must be"),
        (theorem2, ([2, 3], [1, 2, 3]), "dim and distance must be of shapes that broadcast"),
        (theorem3, (2, 0), "distance must be above 0"),
        (theorem1, (identity, flat, [(1, 1)], 1, [0]), "bounds must be .* low < high"),
        (theorem1, (identity, flat, [(0, np.inf)], 1, [0]), "bounds must be .* got inf"),
        (theorem1, (identity, flat, [(0, 1)], 1, [0, 1]), "b0 must be of length 1"),
        (theorem1, (flat, flat, [(0, 1)], 1, [0]), r"f\(b\) must be of shape \(1, J\)"),
        (theorem1, (lambda b: np.maximum(b, 0), flat, [(-1, 1)], 1, [1]), r"f\(b\) must be nonzero"),
        (theorem1, (identity, identity, [(0, 1)], 1, [0]), r"psi\(b\) must be of shape"),
        (theorem1, (identity, lambda b: -flat(b), [(0, 1)], 1, [0]), r"psi\(b\) must be .* at least 0, got -1"),
        (theorem1, (identity, ball, [(2, 3)], 1, [0]), r"psi\(b\) must be positive"),
        (linear_theorem1, ("cube", [1], 1, [1]), "prior must be 'normal', 'ball' or 'box', got 'cube'"),
        (linear_theorem1, ("box", [1, 0], 1, [1, 0]), "b_scales must be positive"),
        (linear_theorem1, ("box", [1] * 1001, 1, [1] * 1001), "b_scales must be a sequence of 1 to 1000"),
        (linear_theorem1, ("box", [1, 1], 1e300, [1e300, 0]), "distance .* at most 10000, got inf"),
        (polynomial_theorem1, (-1, 1, 0.5), "degree must be"),
        (polynomial_theorem1, (2, 1, 1e200), r"f\(b\) must be a finite number"),
        (tanh_theorem1, ([1, 2], 2), "a0 must be a single number"),
        (linear_network, ([3], 0), "widths must be a sequence of at least 2"),
        (linear_network, ([3, 2, 3], 3), "true_rank must be an integer from 0 to 2, got 3"),
        (tanh_network, (0,), "hidden must be an integer of at least 1, got 0"),
        (normal_mixture, (3,), "free_means must be an integer from 1 to 2, got 3"),
    ],
)
def test_bad_arguments_are_refused_in_one_line(function, arguments, message):
    with pytest.raises(ValueError, match=message) as caught:
        function(*arguments)
    assert "\n" not in str(caught.value)
