import numpy as np
import pandas as pd
import pytest
from conftest import REFERENCE, assert_mean, cell_of
from scipy import signal, special, stats

from simulate.estimation.design import Stream, draw
from simulate.inference import SAMPLERS
from simulate.inference.fits import Draws, Solved
from simulate.inference.posing import Learner, pose
from simulate.measures import catalogue
from simulate.measures.any_model import AnyModelMeter
from simulate.measures.deviations import ExactDeviation, Points
from simulate.measures.diagnostics import diagnose
from simulate.measures.pointwise import loo_excess, pointwise
from simulate.measures.regression import Quadratic, RegressionMeter, fresh_loss
from simulate.measures.status import Status, of_chains
from simulate.models.builtin.scaled_linear import ScaledLinear
from simulate.models.truths import RegressionDataset, truth_of

DATASETS = pd.read_csv(REFERENCE / "datasets.csv").to_dict("records")
MEASURES = ["two_n_G", "two_n_T", "two_n_WAIC", "two_n_LOO"]


def reference_dataset(row):
    model = ScaledLinear(dim=row["dim"], distance=row["distance"])
    table = pd.read_csv(REFERENCE / "datasets" / row["file"]).to_numpy()
    e, y = table[:, :-1].copy(), table[:, -1].copy()
    noise = y[:, None] - e @ model.w0(len(y))
    return model, RegressionDataset(e, y, model, e, noise, noise, e.T @ e, e.T @ y[:, None])


def solved(model, dataset, seed=0):
    posed = pose(Learner(model), SAMPLERS["exact"], dataset, None)
    return Solved(posed.target.quadrature(), posed.problem(seed, 1, None).data, seed)


def measured(meter, fit, loo=True):
    totals = meter.read(fit, loo).totals
    return {name: measure.value(totals) for name, measure in catalogue.MEASURES.items()}


@pytest.mark.parametrize("row", DATASETS, ids=lambda row: row["file"])
def test_exact_matches_the_reference(row):
    model, dataset = reference_dataset(row)
    fit = solved(model, dataset)
    found = measured(RegressionMeter.of(dataset, True, np.random.SeedSequence(0)), fit)
    found["log_bayes_factor"] = fit.mixture.log_bayes_factor
    error = ExactDeviation(fit.mixture, model.w0(row["n"]))
    quadratic = Quadratic(error.mean, error.covariance, model.shape)
    many = special.ndtri(stats.qmc.Sobol(model.dim + 1, rng=0).random(2**19) + 2.0**-31).reshape(128, -1, model.dim + 1)
    losses = [fresh_loss(error, quadratic, Points(part[:, 1:], part[:, :1]))[0] for part in many]
    found["two_n_G"] = 2 * row["n"] * np.mean(losses)
    for name in [*MEASURES, "log_bayes_factor"]:
        assert found[name] == pytest.approx(row[name], abs=1e-3), name


@pytest.mark.parametrize("row", DATASETS, ids=lambda row: row["file"])
def test_the_meter_for_any_model_matches_the_reference(row):
    model, dataset = reference_dataset(row)
    meters = [AnyModelMeter(truth_of(model, row["n"]), model, dataset, np.random.SeedSequence(k)) for k in range(8)]
    found = pd.DataFrame([measured(meter, solved(model, dataset, k), loo=False) for k, meter in enumerate(meters)])
    for name in MEASURES[:3]:
        assert_mean(found[name], row[name], slack=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["blackjax", "nutpie", "pymc"])
def test_each_sampler_is_within_its_monte_carlo_error_on_the_reference_datasets(name):
    """The error of one fit is measured on repeats of exact draws, and scaled by the sampler's own ESS."""
    sampler, fitters = SAMPLERS[name], {}
    for row in DATASETS:
        model, dataset = reference_dataset(row)
        posed, fits = pose(Learner(model), sampler, dataset, None), 1 if name == "pymc" else 4
        key, tuning = posed.target.key, sampler.tuning(posed.target)

        def measure(draws, seed, dataset=dataset):
            found = measured(RegressionMeter.of(dataset, False, np.random.SeedSequence(seed)), draws)
            return [found[key] for key in MEASURES]

        fitter = fitters[key] = fitters.get(key) or sampler.compile(posed.target, tuning)
        posteriors = fitter([posed.problem(seed, tuning.chains, None) for seed in range(fits)])
        exact = [solved(model, dataset, seed).draws() for seed in range(12)]
        spread = np.std([measure(draws, seed) for seed, draws in enumerate(exact)], axis=0, ddof=1)
        ess = min(diagnose(p.pooled()["w"].T, p.diverging).ess_min for p in posteriors)
        found = np.mean([measure(draws, seed) for seed, draws in enumerate(posteriors)], axis=0)
        # Squares mix about half as fast as w itself, and the subsample of training points is common to all fits.
        shared = abs(np.mean([measure(draws, 0)[1:] for draws in exact], axis=0) - [row[key] for key in MEASURES[1:]])
        tolerance = 4 * spread * np.sqrt(max(2000 / ess, 1) / fits) + [0, *shared]
        assert (abs(found - [row[key] for key in MEASURES]) < tolerance).all(), row["file"]
        assert (shared < 0.25).all()


def plain_measures(dataset, w, w0, rng):
    """The definitions, with no shortcut: G from many fresh points and Gauss–Hermite in y."""
    n, dim = dataset.features.shape

    def log_ratio(e, noise):
        u = e @ (w - w0).T
        return noise * u - u**2 / 2

    def loss(values):
        return np.log(len(w)) - special.logsumexp(values, axis=1)

    training = log_ratio(dataset.features, dataset.noise)
    nodes, weights = special.roots_hermitenorm(7)
    fresh = rng.normal(size=(300, dim))
    g = sum(weight * loss(log_ratio(fresh, node)).mean() for node, weight in zip(nodes, weights, strict=True))
    t = 2 * loss(training).sum()
    rlct = (n * ((w - w0) ** 2).sum(axis=1).mean() / 2 - training.mean(axis=1).sum()) / 2
    return [2 * n * g / weights.sum(), t, t + 2 * training.var(axis=1).sum(), rlct]


@pytest.mark.parametrize(("dim", "distance", "n"), [(2, 1, 400), (12, 4, 6), (4, 6, 200)])
def test_the_shortcuts_are_unbiased_against_the_plain_formulas(dim, distance, n):
    cell, rng, gaps = cell_of(dim=dim, distance=distance, n=n), np.random.default_rng(0), []
    for k in range(150):
        dataset, _ = draw(cell.model, n, cell.design, cell.seeds, k)
        mixture = solved(cell.model, dataset).mixture
        w = rng.multivariate_normal(mixture.means[-20], np.eye(dim) / (n + dim), 100) * rng.uniform(size=(100, 1))
        # With four equal quarters the jackknife changes nothing, so both sides describe the same 100 draws.
        kept = RegressionMeter.of(dataset, False, cell.seeds(Stream.FRESH_POINTS, k))
        fast = measured(kept, Draws({"w": np.tile(w, (4, 1, 1))}), loo=False)
        plain = plain_measures(dataset, w, cell.model.true_w(n), rng)
        gaps.append(np.subtract([fast[key] for key in [*MEASURES[:3], "rlct"]], plain))
    assert (abs(np.mean(gaps, axis=0)) < 4 * np.std(gaps, axis=0) / np.sqrt(len(gaps)) + 1e-9).all()


def test_the_jackknife_removes_the_bias_of_a_short_chain():
    """For l ~ N(0, 0.3²), −log E[e^l] = −0.045 and Var[l] = 0.09."""
    log_ratio = np.random.default_rng(0).normal(0, 0.3, size=(400_000, 8))
    loss, variance = pointwise(log_ratio)
    plain = np.log(8) - special.logsumexp(log_ratio, axis=1)
    assert abs(loss.mean() + 0.045) < 4 * stats.sem(loss) < abs(plain.mean() + 0.045) / 4
    assert abs(variance.mean() - 0.09) < 4 * stats.sem(variance)


def test_loo_has_no_bias_from_smoothing_light_tails():
    """For a Gaussian l, the leave-one-out loss is the training loss plus the variance, exactly."""
    excess = loo_excess(np.random.default_rng(0).normal(0, 0.02, size=(300, 1000)))
    assert abs(excess.mean()) < 4 * stats.sem(excess) < 0.002 * 0.02**2


def test_loo_is_arvizs_psis_where_the_tail_is_heavy_and_copes_where_it_is_constant():
    from arviz_stats.base import array_stats

    log_ratio = np.tile(-1.5 * np.random.default_rng(0).exponential(size=250), (1, 4))
    loss, variance = pointwise(log_ratio)
    assert loo_excess(log_ratio) + loss + variance == pytest.approx(-array_stats.loo(log_ratio.reshape(4, -1))[0])
    assert np.isfinite(loo_excess(np.tile([0.0, -3.0], (1, 500)))).all()


def test_diagnostics_pass_healthy_chains_and_catch_stuck_ones():
    healthy, calm = np.random.default_rng(0).normal(size=(3, 1000)), np.zeros((4, 250))
    assert of_chains(diagnose(healthy, calm)) is Status.OK
    elsewhere, frozen = healthy.copy(), healthy.copy()
    elsewhere[1, :250] += 9
    frozen[:, :250] = 0
    for identified in (elsewhere, frozen, np.zeros_like(healthy)):
        assert of_chains(diagnose(identified, calm)) is Status.CHAINS_APART
    assert of_chains(diagnose(elsewhere, calm.reshape(1, -1))) is Status.CHAINS_APART


@pytest.mark.parametrize(("chains", "r_hat", "ess"), [(1, "split", "mean"), (4, "rank", "bulk")])
def test_diagnostics_are_arvizs(chains, r_hat, ess):
    from arviz_stats.base import array_stats

    draws = signal.lfilter([1], [1, -0.7], np.random.default_rng(0).standard_t(4, size=(3, 1000)))
    found, grouped = diagnose(draws, np.zeros((chains, 1000 // chains))), draws.reshape(3, 4, -1)
    assert found.r_hat_max == pytest.approx(array_stats.rhat(grouped, method=r_hat).max(), rel=1e-9)
    assert found.ess_min == pytest.approx(array_stats.ess(grouped, method=ess).min(), rel=0.01)
