import numpy as np
import pytest
from conftest import cell_of
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from simulate.estimation.design import draw
from simulate.models import MODELS
from simulate.models.builtin.scaled_linear import ScaledLinear
from simulate.models.builtin.scaled_tanh import ScaledTanh
from simulate.models.tensors import jaxified
from simulate.models.model import Form
from simulate.runner.worker import quiet_and_alone

REGRESSIONS = [
    ("scaled-linear", {"dim": 3, "distance": 2}),
    ("scaled-linear", {"dim": 1, "distance": 2}),
    ("scaled-linear", {"a0": 2, "b0": [0.6, 0.8], "b_scales": [1, 0.25], "basis": "fourier"}),
    ("scaled-linear", {"dim": 3, "distance": 2, "prior": "ball", "basis": "legendre", "b_scales": [1, 2, 0.5]}),
    ("scaled-linear", {"dim": 3, "distance": 2, "prior": "box"}),
    ("regular-linear", {"dim": 3, "distance": 2}),
    ("scaled-polynomial", {"a0": 2}),
    ("scaled-tanh", {"a0": 2}),
    ("linear-network", {"widths": [3, 2, 2], "true_rank": 1}),
    ("linear-network", {"widths": [2, 3, 2, 1]}),
]


def log_prior(model, values):
    """The prior as the design states it, written apart from any PyMC code."""
    normal = sum(stats.norm.logpdf(values[name]).sum() for name in values if name not in ("b", "w"))
    if model.name == "regular-linear":
        return stats.norm.logpdf(values["w"]).sum()
    if model.name == "scaled-linear":
        unit = values["b"] / model.scales
        assert {"normal": 0, "ball": np.linalg.norm(unit), "box": abs(unit).max()}[model.prior] < 1
        return normal + (stats.norm.logpdf(unit).sum() if model.prior == "normal" else 0)
    return normal


@pytest.mark.parametrize("form", ["fast", "literal"])
@pytest.mark.parametrize(("name", "parameters"), REGRESSIONS)
def test_both_forms_are_prior_times_likelihood_times_the_jacobian(name, parameters, form):
    import jax
    from jax.flatten_util import ravel_pytree

    model, rng = MODELS[name](**parameters), np.random.default_rng(0)
    dataset = model.draw(30, rng)
    with quiet_and_alone():
        learner = model.fast(model.statistics(dataset)) if form == "fast" else model.literal(vars(dataset))
        names = model.recorded(learner)
        outputs = [learner.logp(), *learner.replace_rvs_by_values([learner[name] for name in names])]
        function = jaxified(learner, outputs, [])
        start, unravel = ravel_pytree(learner.initial_point())

    @jax.jit
    def evaluate(position):
        own = jax.jacobian(lambda p: ravel_pytree(function(unravel(p), {})[1 : max(len(names), 2)])[0])(position)
        return function(unravel(position), {}), own

    gaps = []
    for position in rng.normal(size=(5, len(start))):
        (density, *values), jacobian = evaluate(position)
        values = dict(zip(names, map(np.asarray, values), strict=True))
        mean = dataset.features @ values["w"]
        if name == "scaled-tanh":
            mean = values["a"] * np.tanh(values["b"] * dataset.x)
        expected = log_prior(model, values) + stats.norm.logpdf(dataset.y, mean).sum() + np.linalg.slogdet(jacobian)[1]
        gaps.append(density - expected)
    assert np.ptp(gaps) < 1e-5


@pytest.mark.parametrize(("name", "parameters"), REGRESSIONS)
def test_features_are_orthonormal(name, parameters):
    model, n = MODELS[name](**parameters), 100_000
    features = model.features(model.inputs(n, np.random.default_rng(1)))
    products = features[:, :, None] * features[:, None]
    assert (abs(products.mean(axis=0) - np.eye(model.shape[0])) < 4.5 * products.std(axis=0) / np.sqrt(n)).all()


@given(b=st.floats(0.5, 5))
def test_the_tanh_expansion_gives_tanh(b):
    model, x = ScaledTanh(), np.linspace(-1, 1, 201)
    assert model.features(x) @ model.f(np.array(b), np) == pytest.approx(np.tanh(b * x), abs=1e-7)


@given(dim=st.integers(1, 8), extra=st.integers(1, 30), seed=st.integers(0, 1000))
def test_steering_sets_g_and_leaves_the_rest_of_the_noise(dim, extra, seed):
    rng = np.random.default_rng(seed)
    g = rng.normal(size=(dim, 1))
    dataset = ScaledLinear(dim=dim, distance=3).draw(dim + extra, rng, g)
    left, _, right = np.linalg.svd(dataset.features, full_matrices=False)
    assert right.T @ left.T @ dataset.noise == pytest.approx(g, abs=1e-7)
    moved = dataset.noise - dataset.raw_noise
    assert left @ left.T @ moved == pytest.approx(moved, abs=1e-7)


@pytest.mark.parametrize(("name", "parameters"), REGRESSIONS[1::2])
def test_sobol_datasets_have_true_noise_and_controls_of_mean_zero(name, parameters):
    cell, count = cell_of(name, n=12, **parameters), 4096
    assert cell.design == "sobol"
    datasets, controls = zip(*(draw(cell.model, 12, "sobol", cell.seeds, k) for k in range(count)), strict=True)
    noise = np.array([(d.y.reshape(12, -1) - d.features @ cell.model.w0(12)).ravel() for d in datasets])
    assert stats.kstest(noise[:, 0], "norm").pvalue > 1e-3
    assert stats.kstest((noise**2).sum(axis=1), stats.chi2(noise.shape[1]).cdf).pvalue > 1e-3
    assert (abs(np.mean(controls, axis=0)) <= 4.5 * np.std(controls, axis=0) / np.sqrt(count)).all()


def test_cells_of_one_shape_share_compiled_code():
    near, far, wider = (ScaledLinear(dim=dim, distance=distance) for dim, distance in [(2, 0), (2, 5), (3, 0)])
    assert Form.of(near, 10) == Form.of(far, 1000) != Form.of(wider, 10)


def test_a_mixture_draws_from_its_truth_and_scores_as_a_mixture():
    model = MODELS["normal-mixture"](free_means=2)
    with quiet_and_alone():
        dataset = model.draw(5000, np.random.default_rng(0))
        draws = {"a": np.array([0.3]), "b": np.array([1.0]), "c": np.array([-2.0])}
        scores = model.log_likelihood(draws, dataset.x[:9], dataset.y[:9])
    assert stats.kstest(dataset.y, "norm").pvalue > 1e-3
    y = dataset.y[:9]
    assert scores[:, 0] == pytest.approx(np.log(0.7 * stats.norm.pdf(y, -2) + 0.3 * stats.norm.pdf(y, 1)))
