import numpy as np
import pytest
from conftest import cell_of
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from simulate.estimation.design import draw
from simulate.inference import SAMPLERS
from simulate.inference.posing import Learner, pose
from simulate.models import MODELS
from simulate.models.builtin.scaled_linear import ScaledLinear
from simulate.models.builtin.scaled_tanh import ScaledTanh
from simulate.models.likelihoods import likelihood_of
from simulate.models.tensors import Interpreted
from simulate.models.truths import truth_of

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


@pytest.mark.parametrize(("sampler", "beta"), [("blackjax", 1), ("blackjax", 0.3), ("pymc", 1), ("pymc", 2)])
@pytest.mark.parametrize(("name", "parameters"), REGRESSIONS)
def test_each_target_is_prior_times_tempered_likelihood_times_the_jacobian(name, parameters, sampler, beta):
    import pymc as pm

    model, rng = MODELS[name](**parameters), np.random.default_rng(0)
    dataset = truth_of(model, 30).draw(rng)
    posed = pose(Learner(model, beta), SAMPLERS[sampler], dataset, None)
    learner = posed.target.build()
    pm.set_data(dict(posed._data), model=learner)
    names, start = posed.target.recorded(learner), list(learner.initial_point().values())
    function = Interpreted(
        learner.value_vars, [learner.logp(), *learner.replace_rvs_by_values([learner[k] for k in names])]
    )

    def evaluate(position):
        parts = np.split(position, np.cumsum([part.size for part in start])[:-1])
        return function(*(part.reshape(old.shape) for part, old in zip(parts, start, strict=True)))

    def own_variables(position):
        return np.concatenate([values.ravel() for values in evaluate(position)[1 : max(len(names), 2)]])

    gaps = []
    for position in rng.normal(size=(5, sum(part.size for part in start))):
        density, *values = evaluate(position)
        values = dict(zip(names, values, strict=True))
        jacobian = [
            (own_variables(position + h) - own_variables(position - h)) / 2e-5 for h in 1e-5 * np.eye(len(position))
        ]
        mean = dataset.features @ values["w"]
        if name == "scaled-tanh":
            mean = values["a"] * np.tanh(values["b"] * dataset.x)
        expected = (
            log_prior(model, values) + beta * stats.norm.logpdf(dataset.y, mean).sum() + np.linalg.slogdet(jacobian)[1]
        )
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
    assert model.features(x) @ model.coordinates().f(np.array(b), np) == pytest.approx(np.tanh(b * x), abs=1e-7)


@given(dim=st.integers(1, 8), extra=st.integers(1, 30), seed=st.integers(0, 1000))
def test_steering_sets_g_and_leaves_the_rest_of_the_noise(dim, extra, seed):
    rng = np.random.default_rng(seed)
    g = rng.normal(size=(dim, 1))
    dataset = truth_of(ScaledLinear(dim=dim, distance=3), dim + extra).draw(rng, g)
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
    assert near.coordinates().key == far.coordinates().key != wider.coordinates().key


def test_a_mixture_draws_from_its_truth_and_scores_as_a_mixture():
    model = MODELS["normal-mixture"](free_means=2)
    dataset = truth_of(model, 5000).draw(np.random.default_rng(0))
    draws = {"a": np.array([0.3]), "b": np.array([1.0]), "c": np.array([-2.0])}
    scores = likelihood_of(model).log_density(draws, dataset.x[:9], dataset.y[:9])
    assert stats.kstest(dataset.y, "norm").pvalue > 1e-3
    y = dataset.y[:9]
    assert scores[:, 0] == pytest.approx(np.log(0.7 * stats.norm.pdf(y, -2) + 0.3 * stats.norm.pdf(y, 1)))
