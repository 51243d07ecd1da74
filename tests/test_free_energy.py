"""The free energy and WBIC against closed forms and quadrature."""

import numpy as np
import pymc as pm
import pytest
from conftest import assert_mean, cell_of
from scipy import stats

import simulate
from simulate.measures import marginal
from simulate.models.regression import AsWritten
from simulate.runner.block import prepare


class Mean(simulate.OwnModel):
    prior: str = "wide"

    def learner(self, x, y):
        scale = 100 / x.shape[0] if self.prior == "by n" else 30
        m = pm.Flat("m") if self.prior == "flat" else pm.Normal("m", 0, scale)
        if self.prior == "narrowed":  # to N(0, 3²)
            pm.Potential("narrower", -(m**2) * (1 / 9 - 1 / 900) / 2)
        pm.Normal("y", m, 1, observed=y)

    def truth(self, n):
        return {"m": 1}


def of_a_normal_mean(y, scale):
    n, beta = len(y), 1 / np.log(len(y))
    at_best = n * (y.mean() - 1) ** 2 / 2
    free_energy = -at_best - stats.norm.logpdf(y.mean(), 0, np.sqrt(scale**2 + 1 / n)) + np.log(n / 2 / np.pi) / 2
    precision = beta * n + scale**-2
    return free_energy, -at_best + n * (1 / precision + (y.mean() * (beta * n / precision - 1)) ** 2) / 2


@pytest.mark.parametrize(
    ("prior", "scale"),
    [("wide", 30), *(pytest.param(*case, marks=pytest.mark.slow) for case in [("narrowed", 3), ("by n", 0.2)])],
)
def test_a_normal_mean_has_its_closed_form(prior, scale):
    cell = cell_of(Mean, n=500, prior=prior, criteria=True)
    gaps = [
        np.subtract(case.marginal, of_a_normal_mean(data.y, scale))
        for data, case in (prepare(cell, k) for k in range(24))
    ]
    for gap in np.transpose(gaps):
        assert_mean(gap, 0)
    assert np.std(gaps, axis=0)[0] < 0.15


@pytest.mark.slow
def test_an_improper_prior_has_a_wbic_and_no_free_energy():
    dataset, case = prepare(cell_of(Mean, n=500, prior="flat", criteria=True), 0)
    assert np.isnan(case.marginal.free_energy)
    assert case.marginal.wbic == pytest.approx(of_a_normal_mean(dataset.y, 1e9)[1], abs=0.6)


def test_tempering_agrees_with_the_quadrature_of_the_papers_model():
    cell, rng, gaps = cell_of(dim=4, distance=2, n=1000, criteria=True), np.random.default_rng(0), []
    for replication in range(24):
        dataset, case = prepare(cell, replication)
        data = {"gram": dataset.gram, "cross": dataset.cross[:, 0]}
        tempered = marginal._by_tempering(cell.model, AsWritten.of(cell.model), data, 1 / np.log(1000), case.meter, rng)
        gaps.append(np.subtract(tempered, case.marginal))
    for gap in np.transpose(gaps):
        assert_mean(gap, 0)
    assert np.std(gaps, axis=0)[0] < 0.2


@pytest.mark.slow
def test_a_path_whose_energy_overflows_is_not_accepted():
    """On this dataset one such state once made WBIC 10²²⁵."""
    truth = {"name": "linear-network", "widths": [3, 2, 3], "true_rank": 2}
    found = prepare(cell_of(truth, n=200, criteria=True, learner={"widths": [[3, 3, 3]]}), 0)[1].marginal
    assert abs(found.wbic - found.free_energy) < 6
