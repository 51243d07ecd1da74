import numpy as np
import pytest
from conftest import cell_of, command, outcome_of

import simulate
from simulate.inference.sampler import Draws
from simulate.runner import block


@pytest.fixture
def fit_with(monkeypatch):
    """Run four replications under a sampler whose draws `spoil(w, diverging, attempt)` changes for replication 2."""

    def run(spoil):
        cell, seen = cell_of(dim=2, n=100), []
        target = block.prepare(cell, 2)[1].data["h"]

        def sample(problem, effort):
            w = np.random.default_rng(problem.seed).normal(0, 0.1, size=(1, effort.draws, 2))
            diverging = np.zeros((1, effort.draws), dtype=bool)
            if np.array_equal(problem.data["h"], target):
                seen.append(effort.draws)
                spoil(w, diverging, {1000: 0, 4000: 1, 16000: 2}[effort.draws])
            return Draws({"w": w}, diverging)

        monkeypatch.setattr(block, "_fitter", lambda _, __, effort: lambda many: [sample(p, effort) for p in many])
        rows = block.run_block(cell, 0, 4)
        assert np.delete(rows.status, 2).tolist() == ["ok"] * 3
        return rows.status[2], rows.attempts[2], outcome_of(cell, 4)

    return run


def drift(w):
    w += np.linspace(0, 1, w.shape[1])[:, None]


def test_a_second_attempt_on_the_same_dataset_can_save_a_fit(fit_with):
    status, attempts, outcome = fit_with(lambda w, _, attempt: attempt == 0 and drift(w))
    assert (status, attempts, outcome.failed) == ("ok", 2, 0)


def test_a_finite_failed_row_stays_in_the_means(fit_with):
    healthy = fit_with(lambda *_: None)[2]
    status, attempts, outcome = fit_with(lambda w, *_: drift(w))
    assert (status, attempts, outcome.failed, outcome.replications) == ("r_hat above 1.1", 3, 1, 4)
    assert outcome.means.mean[0] > healthy.means.mean[0] + 5


@pytest.mark.parametrize(
    ("spoil", "expected"),
    [(lambda w, *_: w.fill(np.nan), "not finite"), (lambda *_: 1 / 0, "raised ZeroDivisionError: division by zero")],
)
def test_a_row_with_no_numbers_stays_and_empties_the_means(fit_with, spoil, expected):
    status, attempts, outcome = fit_with(spoil)
    assert (status, attempts, outcome.failed) == (expected, 3, 1)
    assert np.isnan(outcome.means.mean).all()


def test_divergences_bring_one_retry_and_never_a_failure(fit_with):
    status, attempts, outcome = fit_with(lambda w, diverging, attempt: (diverging.fill(True), attempt and drift(w)))
    assert (status, attempts, outcome.failed, outcome.diagnostics.divergences) == ("ok", 2, 0, 1000)


def test_a_lack_of_memory_is_no_row(fit_with):
    def spoil(*_):
        raise MemoryError

    with pytest.raises(MemoryError):
        fit_with(spoil)


def test_a_run_with_failed_fits_finishes_and_exits_with_1(tmp_path):
    """One point leaves the predictive so wide here that even 16,000 draws often miss its tails."""
    done = command("run --dim 2 --distance 10 --n 1 --replications 64 --out", tmp_path)
    results = simulate.load(tmp_path)
    assert done.returncode == 1
    assert "failed fits" in done.stderr
    assert results.failed == results.replications["status"].ne("ok").sum() > 0
    assert len(results.replications) == 64
