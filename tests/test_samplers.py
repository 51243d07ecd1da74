import os

import numpy as np
import pytest
from conftest import cell_of, command, estimate, outcome_of, tables

from simulate.comparison.known import known
from simulate.inference import blackjax, cache
from simulate.inference.sampler import check_whole
from simulate.models.model import Form
from simulate.runner.block import prepare, problem_of, run_block
from simulate.runner.worker import quiet_and_alone


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("scaled-linear", {"dim": 2, "distance": 0, "n": 1000}),
        ("scaled-linear", {"dim": 4, "distance": 5, "n": 3, "b_scales": [1, 0.5, 0.25, 1]}),
        ("regular-linear", {"dim": 3, "distance": 1, "n": 30}),
        ("scaled-polynomial", {"a0": 2, "n": 100}),
        ("scaled-tanh", {"a0": 2, "n": 100}),
    ],
)
def test_mcmc_agrees_with_quadrature_on_the_same_datasets(name, parameters):
    blocks = [
        [run_block(cell_of(name, sampler=sampler, **parameters), start, 64) for start in range(0, 256, 64)]
        for sampler in ("blackjax", "exact")
    ]
    sampled, exact = (np.vstack([block.measures[:, :5] for block in group]) for group in blocks)
    gaps = sampled - exact
    assert (abs(gaps.mean(axis=0)) < 4 * gaps.std(axis=0) / np.sqrt(len(gaps))).all()
    assert (gaps.std(axis=0)[:2] < exact.std(axis=0)[:2] / 2).all()
    assert all((block.status == "ok").all() and block.diagnostics[:, 0].sum() <= 5 for block in blocks[0])


@pytest.mark.parametrize(("dim", "distance", "n"), [(2, 0, 30), (2, 4, 100), (4, 2, 1000)])
def test_the_default_sampler_matches_the_finite_n_reference(finite_n, dim, distance, n):
    outcome = outcome_of(cell_of(dim=dim, distance=distance, n=n), 10**6, target_se=0.008)
    expected = finite_n.loc[dim, distance, n]
    for measure in ("two_n_G", "two_n_T"):
        mean, se = estimate(outcome, measure)
        assert se <= 0.008
        assert abs(mean - expected[measure]) < 4 * np.hypot(se, expected[f"{measure}_se"])


@pytest.mark.parametrize("prior", ["ball", "box"])
def test_bounded_priors_sample_cleanly_and_approach_their_theory(prior):
    cell = cell_of(a0=4, b0=[0.6, 0.8], prior=prior, n=30_000)
    outcome = outcome_of(cell, 256)
    mean, se = estimate(outcome, "two_n_G")
    assert abs(mean - known(cell.model)["lambda"]) < 4 * se < 0.15
    assert outcome.failed == 0
    assert outcome.diagnostics.divergences < 25  # of 256,000 draws


def test_a_linear_network_gives_its_learning_coefficient():
    outcome = outcome_of(cell_of("linear-network", widths=[5, 2, 3], true_rank=1, n=5000), 16)
    mean, se = estimate(outcome, "rlct")
    assert abs(mean - 4.5) < 4 * se < 0.3
    assert outcome.failed == 0


def test_a_row_does_not_depend_on_the_block_around_it():
    cell = cell_of(dim=2, distance=1, n=50)
    assert run_block(cell, 17, 1).measures.tobytes() == run_block(cell, 0, 64).measures[17].tobytes()


def test_fits_in_lockstep_as_on_a_gpu_are_the_same_fits():
    import jax

    cell = cell_of(dim=2, distance=1, n=50)
    effort = cell.effort._replace(batch=3, warmup=20, draws=8)
    arguments = blackjax.stacked([problem_of(cell, prepare(cell, k)[1], 0) for k in range(2)], 3)
    with quiet_and_alone(), jax.enable_x64():
        each, together = (jax.jit(blackjax.batched(Form.of(cell.model, 50), effort, way))(*arguments) for way in (0, 1))
    assert each[0]["w"].dtype == np.float64
    assert np.asarray(together[0]["w"]) == pytest.approx(np.asarray(each[0]["w"]), rel=1e-4)


def test_compiled_code_is_kept_and_made_again_when_damaged(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMULATE_CACHE", str(tmp_path))
    cell, builds = cell_of(n=10), []

    def doubled():
        function = cache.cached(
            Form.of(cell.model, 10), cell.effort, lambda: builds.append(1) or (lambda x: 2 * x), [np.ones(2)]
        )
        return function(np.ones(2)).tolist(), len(builds)

    assert doubled() == doubled() == ([2, 2], 1)
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:100])
    assert doubled() == ([2, 2], 2)


def test_cached_code_runs_where_jax_sees_several_devices(tmp_path):
    """Importing `pymc.sampling.jax` leaves this flag in a notebook's environment."""
    env = os.environ | {"XLA_FLAGS": "--xla_force_host_platform_device_count=4", "SIMULATE_CACHE": str(tmp_path)}
    for out in ("cold", "cached"):
        assert command("run --n 10 --replications 2 --out", tmp_path / out, env=env).returncode == 0
    assert tables(tmp_path / "cold") == tables(tmp_path / "cached")


def test_a_short_chain_is_an_interrupt_and_no_fit():
    effort = cell_of(n=10).effort
    check_whole([effort.draws], effort)
    with pytest.raises(KeyboardInterrupt):
        check_whole([effort.draws - 1], effort)
