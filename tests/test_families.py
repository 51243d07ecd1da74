"""Each family of likelihoods gets the density, the gradient and the draws that PyMC itself gives it."""

import tracemalloc

import numpy as np
import pytensor.tensor as pt
import pytest
from conftest import cell_of
from families import FAMILIES, Family
from own_models import Growth
from pymc.pytensorf import compile as compile_graph
from pymc.pytensorf import find_rng_nodes, reseed_rngs
from pytensor.compile.mode import Mode
from scipy import linalg

from simulate.models.graph import graph_of
from simulate.models.points import OnPoints
from simulate.models.tensors import Interpreted, in_jax, jaxified, start_jax
from simulate.models.truths import truth_of

N = 20
QUICK = ("Bernoulli logit", "Categorical", "Censored", "DirichletMultinomial", "Gumbel", "Truncated", "TruncatedNormal")
each_family = pytest.mark.parametrize(
    "family", [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in FAMILIES]
)


def drawn(family, n=N):
    truth = truth_of(cell_of(Family(family=family), n=n).model, n)
    return truth, truth.draw(np.random.default_rng(0))


def density_and_gradient(truth, dataset, weighted):
    start_jax()
    import jax

    target = OnPoints(truth.model, N, weighted)
    learner, data = target.build(), target.data(dataset.x, dataset.y, np.ones(N))
    density = jaxified(learner, [learner.logp()], list(data))
    point = {"a": 0.2, "b": 0.5, "s_log__": np.log(1.1)}
    return np.array(jax.tree.leaves(jax.jit(jax.value_and_grad(lambda point: density(point, data)[0]))(point)))


@each_family
def test_a_family_is_fitted_measured_and_drawn_as_pymc_has_it(family):
    truth, dataset = drawn(family)
    graph, literal = graph_of(truth.model), density_and_gradient(truth, dataset, weighted=False)
    assert np.isfinite(literal).all()
    assert density_and_gradient(truth, dataset, weighted=True) == pytest.approx(literal)
    log_prior = graph.prior_at(graph.position_of(truth.values))[0]
    assert truth.log_q(dataset.x, dataset.y).sum() + log_prior == pytest.approx(literal[0])

    inputs, outputs = graph.in_values(graph.pymc.observed_RVs)
    plain = compile_graph(inputs, outputs, mode=Mode("py", "fast_compile"), on_unused_input="ignore")
    reseed_rngs(find_rng_nodes(outputs), np.random.default_rng(1).integers(2**63, size=2).tolist())
    expected = [plain(*(truth.values[name] for name in graph.names), dataset.x, dataset.y)[0] for _ in range(2)]
    for rng in (np.random.default_rng(1), None):  # the second draw goes on with the stream of the first
        assert graph.draw_y(truth.values, dataset.x, rng) == pytest.approx(expected.pop(0), rel=1e-13)


@pytest.mark.parametrize("is_passing", [False, True])
def test_a_shared_loop_gives_the_y_of_the_whole_graph_as_the_values_change(is_passing):
    graph, x = graph_of(cell_of(Growth, n=N).model), np.linspace(-1, 1, N)
    plain = Interpreted(*graph.in_values(graph.pymc.observed_RVs))
    for rate in map(np.array, [1.0, 1.0, -0.5]):
        y = graph.draw_y({"rate": rate, "a": np.array(9.0)}, x, np.random.default_rng(1), is_passing)
        plain.seed(np.random.default_rng(1))
        assert y == pytest.approx(plain(rate, np.array(9.0), x, x)[0], rel=1e-12 if is_passing else 0, abs=0)


def test_drawing_by_rejection_holds_few_copies_of_a_dataset():
    truth, dataset = drawn("Truncated counts", 2000)
    tracemalloc.start()
    truth.draw_y(dataset.x, np.random.default_rng(1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100 * dataset.y.nbytes


@pytest.mark.parametrize("family", ["Bernoulli logit", "Categorical"])
def test_a_class_that_does_not_exist_has_no_density(family):
    truth, _ = drawn(family)
    assert np.isneginf(truth.log_q(np.zeros(3), np.array([-1.0, 1, 3]))).tolist() == [True, False, True]


@pytest.mark.parametrize(("size", "lower"), [(1, True), (4, True), (8, True), (9, True), (3, False)])
def test_small_matrices_are_factored_and_solved_as_in_scipy(size, lower):
    matrix, right = pt.dmatrix(), pt.dmatrix()
    factor = pt.linalg.cholesky(matrix, lower=lower)
    solved = [pt.linalg.solve_triangular(factor, side, lower=lower) for side in (right, right[:, 0])]
    function, rng = in_jax([matrix, right], [factor, *solved]), np.random.default_rng(size)
    matrix, right = np.atleast_2d(np.cov(rng.normal(size=(size, 20)))), rng.normal(size=(size, 2))
    factor = linalg.cholesky(matrix, lower=lower)
    solved = linalg.solve_triangular(factor, right, lower=lower)
    for found, expected in zip(function(matrix, right), (factor, solved, solved[:, 0]), strict=True):
        assert np.asarray(found) == pytest.approx(expected)
    assert np.isnan(np.diag(function(matrix - np.diag(np.arange(size) == size // 2) * 9, right)[0])).all()
