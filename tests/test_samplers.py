import os

import numpy as np
import pytest
from conftest import assert_mean, cell_of, command, estimate, outcome_of, rows_of, tables

from simulate.comparison.known import known
from simulate.comparison.rows import compare
from simulate.experiment.plan import plan
from simulate.inference import blackjax, cache
from simulate.inference.sampler import check_whole
from simulate.inference.tuning import Tuning
from simulate.models.tensors import start_jax
from simulate.runner.attempts import problem_of
from simulate.runner.block import prepare, run_block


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
    sampled, exact = (rows_of(cell_of(name, sampler=sampler, **parameters), 256) for sampler in ("blackjax", "exact"))
    for measure in ("two_n_G", "two_n_T", "two_n_WAIC", "rlct", "nu"):
        assert_mean(sampled[measure] - exact[measure], 0)
    for measure in ("two_n_G", "two_n_T"):
        assert (sampled[measure] - exact[measure]).std() < exact[measure].std() / 2
    assert set(sampled["status"]) == {"ok"}
    assert sampled["divergences"].sum() <= 20


@pytest.mark.parametrize(("dim", "distance", "n"), [(2, 0, 30), (2, 4, 100), (4, 2, 1000)])
def test_the_default_sampler_matches_the_finite_n_reference(finite_n, dim, distance, n):
    outcome = outcome_of(cell_of(dim=dim, distance=distance, n=n), 10**6, target_se=0.008)
    expected = finite_n.loc[dim, distance, n]
    for measure in ("two_n_G", "two_n_T"):
        mean, se = estimate(outcome, measure)
        assert se <= 0.008
        assert abs(mean - expected[measure]) < 4 * np.hypot(se, expected[f"{measure}_se"])


@pytest.mark.slow
@pytest.mark.parametrize("prior", ["ball", "box"])
def test_bounded_priors_sample_cleanly_and_approach_their_theory(prior):
    cell = cell_of(a0=4, b0=[0.6, 0.8], prior=prior, n=30_000)
    outcome = outcome_of(cell, 256)
    mean, se = estimate(outcome, "two_n_G")
    assert abs(mean - known(cell.model)["lambda"]) < 4 * se < 0.15
    assert outcome.failed == 0
    assert outcome.diagnostics.divergences < 25  # of 256,000 draws


@pytest.mark.parametrize(("adapt_mass", "which"), [(True, 0), (True, 1), (False, 0)])
def test_one_loop_gives_the_draws_of_blackjax_s_own_warm_up_and_kernel(adapt_mass, which):
    start_jax()
    import jax
    from blackjax import nuts, window_adaptation

    from simulate.inference.chain import run_chain

    def log_density(position):
        return -(((position - 1) / np.array([0.3, 2])) ** 2).sum() / 2

    first, start = Tuning(1, warmup=60, draws=5, max_depth=1, adapt_mass=adapt_mass), np.zeros(2)
    tunings = first, first.raised()
    tuning = tunings[which]
    warmup_key, draw_key = jax.random.split(jax.random.key(0))
    settings = {"target_acceptance_rate": tuning.target_accept, "max_num_doublings": tuning.max_depth}
    adaptation = window_adaptation(nuts, log_density, imm_shrinkage_to_previous=0 if adapt_mass else 1e12, **settings)
    (state, tuned), _ = adaptation.run(warmup_key, start, tuning.warmup)
    step, plain = jax.jit(nuts(log_density, **tuned).step), []
    for key in jax.random.split(draw_key, tuning.draws):
        state, _ = step(key, state)
        plain.append(state.position)
    positions, _ = jax.jit(lambda which: run_chain(log_density, start, tunings, which, warmup_key, draw_key))(which)
    assert np.asarray(positions[-tuning.draws :]) == pytest.approx(np.array(plain))


def test_a_linear_network_gives_its_learning_coefficient():
    outcome = outcome_of(cell_of("linear-network", widths=[5, 2, 3], true_rank=1, n=5000), 16)
    mean, se = estimate(outcome, "rlct")
    assert abs(mean - 4.5) < 4 * se < 0.3
    assert outcome.failed == 0


def test_a_row_does_not_depend_on_the_block_around_it():
    cell = cell_of(dim=2, distance=1, n=50)
    assert run_block(cell, 17, 1).rows.tolist() == run_block(cell, 0, 64).rows[17:18].tolist()


@pytest.mark.slow
def test_fits_in_lockstep_as_on_a_gpu_are_the_same_fits():
    import jax

    start_jax()
    cell = cell_of(dim=2, distance=1, n=50)
    tuning = cell.tuning._replace(batch=3, warmup=20, draws=8)
    arguments = blackjax.stacked([problem_of(cell, prepare(cell, k)[1], 0) for k in range(2)], 3)
    each, together = (jax.jit(blackjax.batched(cell.target, [tuning], way))(*arguments) for way in (0, 1))
    assert each[0]["w"].dtype == np.float64
    assert np.asarray(together[0]["w"]) == pytest.approx(np.asarray(each[0]["w"]), rel=1e-4)


@pytest.mark.parametrize("is_ours", [True, False])
def test_compiled_code_is_kept_and_made_again_after_any_damage(tmp_path, monkeypatch, is_ours):
    monkeypatch.setenv("SIMULATE_CACHE", str(tmp_path))

    def doubled():
        assert cache.compiled(lambda: lambda x: 2 * x, [np.ones(2)], "doubling", is_ours)(np.ones(2)).tolist() == [2, 2]
        (path,) = tmp_path.iterdir()
        return path, path.stat().st_ino

    path, first = doubled()
    assert doubled() == (path, first)
    content, half = path.read_bytes(), path.stat().st_size // 2
    flipped = content[:half] + bytes([content[half] ^ 1]) + content[half + 1 :]
    for damaged in (content[:100], b"", flipped, content[:half] + bytes(512) + content[half + 512 :]):
        path.write_bytes(damaged)
        doubled()
        assert path.read_bytes() != damaged


def test_a_users_code_is_told_apart_by_its_program_even_under_one_key(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMULATE_CACHE", str(tmp_path))
    for factor in (1.0, 2.0):
        function = cache.compiled(lambda factor=factor: lambda x: x * factor, [np.ones(1)], "scaling", is_ours=False)
        assert function(np.ones(1))[0] == factor


@pytest.mark.slow
def test_cached_code_runs_whatever_jax_is_told_of_devices_and_of_its_own_cache(tmp_path):
    """Importing `pymc.sampling.jax` leaves the first flag in a notebook's environment."""
    env = os.environ | {"XLA_FLAGS": "--xla_force_host_platform_device_count=4", "SIMULATE_CACHE": str(tmp_path)}
    env |= {"JAX_COMPILATION_CACHE_DIR": str(tmp_path / "jax"), "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    for out in ("cold", "cached"):
        assert command("run --n 10 --replications 2 --out", tmp_path / out, env=env).returncode == 0
    assert tables(tmp_path / "cold") == tables(tmp_path / "cached")
    assert not list(tmp_path.glob("jax/*"))


def test_a_short_chain_is_an_interrupt_and_no_fit():
    tuning = cell_of(n=10).tuning
    check_whole([tuning.draws], tuning)
    with pytest.raises(KeyboardInterrupt):
        check_whole([tuning.draws - 1], tuning)


def test_exact_serves_a_learner_whose_features_are_not_the_truths():
    settings = {"dim": 2, "basis": "fourier", "distance": 1, "n": 40, "sampler": "exact"}
    cell = cell_of(learner={"dim": 3}, **settings)
    rows, same_size = rows_of(cell, 16), rows_of(cell_of(**settings), 16)
    assert set(rows["status"]) == {"ok"}
    assert np.corrcoef(rows["log_bayes_factor"], same_size["log_bayes_factor"])[0, 1] > 0.5


def test_a_small_beta_gives_no_false_verdict_where_the_prior_still_rules():
    cells = plan({}, "regular-linear", {"dim": 4, "beta": 0.03, "sampler": "exact"}).cells
    assert {row["verdict"] for row in compare([outcome_of(cell, 128) for cell in cells])[1]} == {"inconclusive"}
