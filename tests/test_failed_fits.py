import numpy as np
import pytest
from conftest import cell_of, command, outcome_of

import simulate
from simulate.inference.fits import Draws
from simulate.runner import attempts, block


@pytest.fixture
def fit_with(monkeypatch):
    """Run four replications under a sampler whose draws `spoil(w, diverging, attempt)` changes for replication 2."""

    def run(spoil):
        cell = cell_of(dim=2, n=100)
        target = attempts.problem_of(cell, block.prepare(cell, 2)[1], 0).data["h"]

        def sample(problem, tuning):
            w = np.random.default_rng(problem.seed).normal(0, 0.1, size=(1, tuning.draws, 2))
            diverging = np.zeros((1, tuning.draws), dtype=bool)
            if np.array_equal(problem.data["h"], target):
                spoil(w, diverging, {1000: 0, 4000: 1, 16000: 2}[tuning.draws])
            return Draws({"w": w}, diverging)

        monkeypatch.setattr(attempts, "fitter_of", lambda _, __, tuning: lambda many: [sample(p, tuning) for p in many])
        rows = block.run_block(cell, 0, 4).rows
        assert np.delete(rows["status"], 2).tolist() == ["ok"] * 3
        return rows["status"][2], rows["attempts"][2], outcome_of(cell, 4)

    return run


def drift(w, distance=0.22):
    w += np.linspace(0, distance, w.shape[1])[:, None]


def test_a_second_attempt_on_the_same_dataset_can_save_a_fit(fit_with):
    status, attempts, outcome = fit_with(lambda w, _, attempt: attempt == 0 and drift(w))
    assert (status, attempts, outcome.failed) == ("ok", 2, 0)


def test_a_finite_failed_row_stays_in_the_means(fit_with):
    healthy = fit_with(lambda *_: None)[2]
    status, attempts, outcome = fit_with(lambda w, *_: drift(w))
    assert (status, attempts, outcome.failed, outcome.replications) == ("r_hat above 1.1", 3, 1, 4)
    assert outcome.means.mean[0] > healthy.means.mean[0] + 0.5


@pytest.mark.parametrize(
    ("spoil", "expected"),
    [(lambda w, *_: w.fill(np.nan), "not finite"), (lambda w, *_: drift(w, 1), "r_hat above 1.5")],
)
def test_a_row_with_no_meaning_stays_and_empties_the_means(fit_with, spoil, expected):
    status, attempts, outcome = fit_with(spoil)
    assert (status, attempts, outcome.failed) == (expected, 3, 1)
    assert np.isnan(outcome.means.mean).all()


def test_divergences_bring_one_retry_and_never_a_failure(fit_with):
    status, attempts, outcome = fit_with(lambda w, diverging, attempt: (diverging.fill(True), attempt and drift(w)))
    assert (status, attempts, outcome.failed, outcome.diagnostics.divergences) == ("ok", 2, 0, 1000)


@pytest.mark.parametrize("fault", [MemoryError, ZeroDivisionError, RuntimeError])
def test_a_fault_of_the_program_is_neither_a_row_nor_a_reason_to_retry(fit_with, fault):
    def spoil(w, diverging, attempt):
        if not attempt:
            raise fault

    with pytest.raises(fault):
        fit_with(spoil)


@pytest.mark.slow
def test_a_run_with_failed_fits_finishes_and_exits_with_1(tmp_path):
    """One point leaves the predictive so wide here that even 16,000 draws often miss its tails."""
    done = command("run --dim 2 --distance 10 --n 1 --replications 64 --out", tmp_path)
    results = simulate.load(tmp_path)
    assert done.returncode == 1
    assert "failed fits" in done.stderr
    assert results.failed == results.replications["status"].ne("ok").sum() > 0
    assert len(results.replications) == 64
