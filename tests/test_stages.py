"""A likelihood whose shared work is done apart, against the whole graph."""

import numpy as np
import pytest
from conftest import ROOT, cell_of
from families import Family

from simulate.models import stages
from simulate.models.graph import graph_of
from simulate.models.likelihoods import GraphLikelihood, prior_pool, rows_of
from simulate.models.truths import truth_of


def densities(monkeypatch, model, worth_keeping, draws, points):
    monkeypatch.setattr(stages, "_WORTH_KEEPING", worth_keeping)
    return GraphLikelihood(model).log_density(draws, points.x, points.y)


@pytest.mark.parametrize("family", ["Categorical", "Censored", "DirichletMultinomial", "Truncated"])
def test_the_two_stages_give_the_density_of_the_whole_graph(monkeypatch, family):
    model, rng = cell_of(Family(family=family), n=20).model, np.random.default_rng(0)
    given = graph_of(model).prior_draws(4, rng).values, truth_of(model, 20).draw(rng)
    assert densities(monkeypatch, model, 0, *given) == pytest.approx(densities(monkeypatch, model, np.inf, *given))


def test_a_shared_sum_is_made_once_for_each_set_of_draws(monkeypatch):
    model = cell_of(f"{ROOT}/benchmarks/overhead_models.py:Grid", n=200).model
    points, pool = truth_of(model, 200).draw(np.random.default_rng(0)), prior_pool(model, 300).values
    runs, size = [], stages._size
    monkeypatch.setattr(stages, "_size", lambda results: runs.append(1) or size(results))
    likelihood, draws = GraphLikelihood(model), {name: values.copy() for name, values in pool.items()}
    first = likelihood.log_density(draws, points.x, points.y)
    assert (likelihood.log_density(rows_of(draws, slice(None)), points.x, points.y) == first).all()
    assert len(runs) == 2  # the draws fill two tiles
    draws["b"][-1] += 1  # the same arrays, with other contents
    changed = likelihood.log_density(draws, points.x, points.y)
    assert len(runs) == 3
    assert changed == pytest.approx(densities(monkeypatch, model, np.inf, draws, points), rel=1e-12)
    assert (changed[:, -1] != first[:, -1]).all()


def test_a_model_with_little_to_share_is_left_whole():
    assert GraphLikelihood(cell_of("tanh-network", n=50).model)._stages.shared is list
