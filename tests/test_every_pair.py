"""Every model under every sampler that serves it, against importance sampling written apart from the package."""

import numpy as np
import pytest
from conftest import assert_mean, cell_of, rows_of
from scipy import special, stats

from simulate.inference import SAMPLERS
from simulate.models import MODELS
from simulate.runner import attempts
from simulate.runner.block import prepare

N, DRAWS = 6, 200_000
RNG = np.random.default_rng(0)
A, B, C, D, E, F = RNG.normal(size=(6, DRAWS, 1))
U = RNG.uniform(size=(DRAWS, 1))


def around(mean):
    return lambda x, y: stats.norm.logpdf(y, mean(x))


# The parameters; the log-likelihood of prior draws, as (draw, point); and that of the truth.
WRITTEN_OUT = {
    "scaled-linear": (
        {"distance": 2},
        around(lambda x: A * (B * x[:, 0] + C * x[:, 1])),
        lambda x: 2 / N**0.5 * x[:, 0],
    ),
    "regular-linear": ({"distance": 1}, around(lambda x: A * x[:, 0] + B * x[:, 1]), lambda x: x[:, 0] / N**0.5),
    "scaled-polynomial": ({"degree": 1}, around(lambda x: A * (x[:, 0] + (2 * U - 1) * x[:, 1])), lambda x: 0),
    "scaled-tanh": ({"a0": 1}, around(lambda x: A * np.tanh((0.5 + 4.5 * U) * x)), lambda x: np.tanh(2 * x) / N**0.5),
    "linear-network": (
        {"widths": [2, 2, 1], "true_rank": 1},
        around(lambda x: (A * C + B * D) * x[:, 0] + (A * E + B * F) * x[:, 1]),
        lambda x: x[:, 0],
    ),
    "tanh-network": ({"hidden": 2}, around(lambda x: A * np.tanh(B * x) + C * np.tanh(D * x)), lambda x: 0),
    "normal-mixture": (
        {"free_means": 2},
        lambda x, y: np.log((1 - U) * stats.norm.pdf(y, A) + U * stats.norm.pdf(y, B)),
        lambda x: 0,
    ),
}
PAIRS = [
    pytest.param(name, sampler, marks=[] if sampler in ("exact", "blackjax") else [pytest.mark.slow])
    for name in MODELS
    for sampler in SAMPLERS
    if sampler != "exact" or cell_of(name, n=N, **WRITTEN_OUT[name][0]).target.quadrature()
]


@pytest.mark.parametrize(("name", "sampler"), PAIRS)
def test_a_fit_gives_the_training_error_and_the_variance_of_its_posterior(name, sampler):
    parameters, log_likelihood, true_mean = WRITTEN_OUT[name]
    cell = cell_of(name, n=N, sampler=sampler, **parameters)
    rows, expected = rows_of(cell, 5 if sampler == "pymc" else 10), []
    for replication in rows.index:
        dataset = prepare(cell, replication)[0]
        ratio = log_likelihood(dataset.x, dataset.y) - stats.norm.logpdf(dataset.y, true_mean(dataset.x))
        weights = special.softmax(ratio.sum(axis=1))
        expected.append(
            [-2 * np.log(weights @ np.exp(ratio)).sum(), (weights @ ratio**2 - (weights @ ratio) ** 2).sum() / 2]
        )
    for gaps in (rows[["two_n_T", "nu"]].to_numpy() - expected).T:
        assert_mean(gaps, 0, slack=0.005)  # the importance sampling's own error, which all the datasets share
        assert gaps.std() < 0.15
    assert set(rows["status"]) == {"ok"}


@pytest.mark.slow
@pytest.mark.parametrize("sampler", SAMPLERS)
def test_the_cells_of_a_sweep_get_their_own_model_in_either_order(sampler):
    sweep = [{"basis": "fourier"}, {"basis": "legendre"}, {"basis": "legendre", "b_scales": [1, 0.1]}]
    found = []
    for order in (sweep, sweep[::-1]):
        attempts.fitter_of.cache_clear()
        cells = [cell_of(dim=2, distance=6, n=50, sampler=sampler, **parameters) for parameters in order]
        found.append([rows_of(cell, 1)["two_n_T"][0] for cell in cells])
    exact = [rows_of(cell_of(dim=2, distance=6, n=50, sampler="exact", **one), 1)["two_n_T"][0] for one in sweep]
    assert found[0] == found[1][::-1]
    assert found[0] == pytest.approx(exact, abs=0.3)


@pytest.mark.slow
def test_pymc_does_not_grow_with_each_fit():
    import psutil

    cell = cell_of(dim=1, n=5, sampler="pymc")
    rows_of(cell, 2)
    before = psutil.Process().memory_info().rss
    rows_of(cell, 8)
    assert psutil.Process().memory_info().rss - before < 8 * 1.5e6  # it was 4 MB a fit when each compiled
