"""Fitting a dataset, judging the fit, and trying a doubtful one again.

Only what the draws show can fail a fit. An exception is a fault of the program or the machine: it ends the run.
"""

import math
from collections.abc import Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from simulate.estimation.design import Stream
from simulate.experiment.cells import Cell
from simulate.inference.fits import Draws, Fit, Optimum, Solved
from simulate.inference.methods import Method
from simulate.inference.optimisers import OPTIMISERS
from simulate.inference.posing import Chains, Posed
from simulate.inference.sampler import Fitter, Problem, Sampler
from simulate.inference.tuning import Moves, Tuning
from simulate.measures.catalogue import DIC, LOO
from simulate.measures.diagnostics import Diagnostics, diagnose
from simulate.measures.plug_in import distance_at_mean, peak_of
from simulate.measures.sketch import Sketch
from simulate.measures.status import Status, is_too_wide, of_chains, of_optimum
from simulate.measures.totals import Marginal, Meter, Peak, Reading
from simulate.models.targets import Target
from simulate.storage.tables import Row
from simulate.values import Array

ATTEMPTS = 3


class Case(NamedTuple):
    """A replication that waits for its fit. It holds no more of the dataset than the fit and the measures need."""

    replication: int
    posed: Posed
    meter: Meter
    controls: Array
    for_peak: Posed | None = None
    """The same dataset for maximum likelihood, where criteria are asked for."""
    peak: Peak = Peak()
    marginal: Marginal = Marginal()
    on_skeleton: Sketch | None = None
    """Where the fit is on a skeleton: what checks it."""
    into_necks: Moves | None = None


class Attempt(NamedTuple):
    fit: Fit
    status: Status
    measures: dict[str, float]
    diagnostics: Diagnostics
    diverged: bool = False
    chains: Chains | None = None
    number: int = 1
    """How many attempts were made in all."""

    @property
    def merit(self) -> tuple[bool, ...]:
        is_ok = self.status is Status.OK
        return is_ok, is_ok and not self.diverged, self.status.has_meaning, self.status is not Status.NOT_FINITE

    def row(self) -> Row:
        """The columns of `replications.csv` from `status` on."""
        return {"status": self.status.value, **self.measures, **self.diagnostics.columns(), "attempts": self.number}


def fit_cases(cell: Cell, cases: Sequence[Case]) -> list[Attempt]:
    """They share a target, so either all of them are on the skeleton or none is."""
    cases = _with_peaks(cell, cases)
    problems = [problem_of(cell, case, 0) for case in cases]
    fits = fitter_of(cell.engine, cases[0].posed.target, tuning_of(cell, cases[0]))(problems)
    return [_settle(cell, case, _judge(cell, case, fit)) for case, fit in zip(cases, fits, strict=True)]


def tuning_of(cell: Cell, case: Case) -> Tuning:
    return cell.tuning._replace(into_necks=case.into_necks)


def problem_of(cell: Cell, case: Case, attempt: int, earlier: Chains | None = None) -> Problem:
    return case.posed.problem(_seed(cell, case, attempt), cell.tuning.chains, earlier)


def _seed(cell: Cell, case: Case, attempt: int) -> int:
    return int(cell.seeds(Stream.SAMPLER, case.replication, attempt).generate_state(1, np.uint64)[0]) >> 1


def _with_peaks(cell: Cell, cases: Sequence[Case]) -> Sequence[Case]:
    """They are the very fits of the method ml, so learners of one model tie in BIC and AIC."""
    if not (posed := [case.for_peak for case in cases if case.for_peak]):
        return cases
    engine, target = OPTIMISERS[Method.ML], posed[0].target
    tuning = engine.tuning(target)
    problems = [one.problem(_seed(cell, case, 0), tuning.chains, None) for one, case in zip(posed, cases, strict=True)]
    fits = [fit for batch in batched(problems, tuning.batch) for fit in fitter_of(engine, target, tuning)(batch)]
    return [case._replace(peak=peak_of(fit, case.meter, cell.n)) for case, fit in zip(cases, fits, strict=True)]


def _settle(cell: Cell, case: Case, first: Attempt) -> Attempt:
    """Try a doubtful fit again on the same dataset, and keep the best. Divergences alone bring one more attempt."""
    best, last, tuning = first, first, tuning_of(cell, case)
    for attempt in range(1, ATTEMPTS):
        if last.status.is_final or (best.status is Status.OK and (not best.diverged or attempt > 1)):
            break
        tuning = tuning.raised()
        (fit,) = fitter_of(cell.engine, case.posed.target, tuning)([problem_of(cell, case, attempt, last.chains)])
        last = _judge(cell, case, fit)
        best = (last if last.merit >= best.merit else best)._replace(number=attempt + 1)
    return last if last.status is Status.OFF_SKELETON else best


@cached(LRUCache(16), key=lambda sampler, target, tuning: (type(sampler), target.key, tuning))
def fitter_of(sampler: Sampler, target: Target, tuning: Tuning) -> Fitter:
    return sampler.compile(target, tuning)


def _judge(cell: Cell, case: Case, fit: Fit) -> Attempt:
    if case.on_skeleton and not case.on_skeleton.confirms(fit.draws().pooled(), cell.learner.beta):
        return Attempt(fit, Status.OFF_SKELETON, {}, Diagnostics())
    reading = case.meter.read(fit, cell.takes(LOO))
    totals = reading.totals._replace(beta=cell.learner.beta, peak=case.peak, marginal=case.marginal)
    if isinstance(fit, Solved):
        totals = totals._replace(log_bayes_factor=fit.mixture.log_bayes_factor)
    if cell.takes(DIC):
        totals = totals._replace(distance_at_mean=distance_at_mean(fit, case.meter))
    measures = {measure.name: float(measure.value(totals)) for measure in cell.measures}
    attempt = Attempt(fit, Status.OK, {measure.name: math.nan for measure in cell.columns} | measures, Diagnostics())
    if isinstance(fit, Draws):
        attempt = _judge_chains(cell, case, attempt, fit, reading)
    if isinstance(fit, Optimum) and (status := of_optimum(fit, totals, case.meter)) is not Status.OK:
        return attempt._replace(status=status)
    if not all(math.isfinite(measures[measure.name]) or measure.may_be_empty for measure in cell.measures):
        return attempt._replace(status=Status.NOT_FINITE)
    if attempt.status.has_meaning and is_too_wide(reading.totals, cell.n):
        return attempt._replace(status=Status.TOO_WIDE)
    return attempt


def _judge_chains(cell: Cell, case: Case, attempt: Attempt, draws: Draws, reading: Reading) -> Attempt:
    if draws.diverging is None or reading.identified is None:
        return attempt
    diagnostics = diagnose(reading.identified, draws.diverging)
    chains = None if reading.log_ratio is None else Chains(draws, reading.log_ratio.reshape(draws.shape))
    status = Status.MISSED_MODE if chains and case.posed.missed_mode(chains) else of_chains(diagnostics)
    diverged = bool(draws.diverging.mean() > tuning_of(cell, case).many_divergences)
    return attempt._replace(status=status, diagnostics=diagnostics, diverged=diverged, chains=chains)
