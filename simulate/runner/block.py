"""A block of replications: the unit of work and of saving."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from simulate.errors import one_line
from simulate.estimation.design import Stream, draw
from simulate.experiment.plan import Cell
from simulate.inference import SAMPLERS
from simulate.inference.sampler import Fitter, Posterior, Problem
from simulate.measures import evidence
from simulate.measures.diagnostics import MANY_DIVERGENCES, Diagnostics, diagnose
from simulate.measures.totals import Evidence, measure_names
from simulate.models.model import Arrays, Dataset, Effort, Form
from simulate.models.regression import Mixture
from simulate.runner.worker import quiet_and_alone
from simulate.storage.tables import Row
from simulate.values import Array

ATTEMPTS = 3
OK = "ok"


class Block(NamedTuple):
    """Each array has a row for each replication."""

    status: Array
    attempts: Array
    measures: Array
    diagnostics: Array
    controls: Array

    def first(self, count: int) -> "Block":
        return Block(*(values[:count] for values in self))


class Case(NamedTuple):
    """A replication that waits for its fit. It holds no more of the dataset than the fit and the measures need."""

    replication: int
    data: Arrays
    evidence: Evidence
    controls: Array


class Fit(NamedTuple):
    status: str
    measures: list[float]
    diagnostics: Diagnostics
    posterior: Posterior | None = None
    diverged: bool = False
    """In many draws: a reason to try again, but never a failure."""
    attempts: int = 1

    @property
    def merit(self) -> tuple[bool, bool, bool]:
        return self.status == OK, self.status == OK and not self.diverged, all(map(math.isfinite, self.measures))


def names_of(cell: Cell) -> list[str]:
    return measure_names(cell.loo, SAMPLERS[cell.sampler].mcmc)


def row_of(cell: Cell, status: str, attempts: int, measures: Sequence[float], diagnostics: Sequence[float]) -> Row:
    """A fit as the columns of `replications.csv` from `status` on."""
    values = dict(zip(names_of(cell), measures, strict=True)) | Diagnostics(*diagnostics).columns()
    return {"status": status, **values, "attempts": attempts}


def run_block(cell: Cell, start: int, count: int) -> Block:
    """Replications start, …, start + count − 1. A row depends on its index alone, not on the block around it."""
    with quiet_and_alone():
        cases = [prepare(cell, replication)[1] for replication in range(start, start + count)]
        fits = fit_cases(cell, cases)
    columns = zip(*((fit.status, fit.attempts, fit.measures, fit.diagnostics) for fit in fits), strict=True)
    return Block(*map(np.array, columns), np.array([case.controls for case in cases]))  # type: ignore[call-arg]


def prepare(cell: Cell, replication: int) -> tuple[Dataset, Case]:
    sampler = SAMPLERS[cell.sampler]
    dataset, controls = draw(cell.model, cell.n, cell.design, cell.seeds, replication)
    kept = evidence(cell.model, dataset, sampler.mcmc, cell.seeds(Stream.FRESH_POINTS, replication))
    return dataset, Case(replication, sampler.reduce(cell.model, dataset), kept, controls)


def problem_of(cell: Cell, case: Case, attempt: int) -> Problem:
    seed = cell.seeds(Stream.SAMPLER, case.replication, attempt).generate_state(1, np.uint64)[0]
    return Problem(case.data, int(seed) >> 1)


def fit_cases(cell: Cell, cases: Sequence[Case]) -> list[Fit]:
    return [_settle(cell, case, fit) for case, fit in zip(cases, _attempt(cell, cases, 0), strict=True)]


def _settle(cell: Cell, case: Case, best: Fit) -> Fit:
    """Try a doubtful fit again on the same dataset, and keep the best. Divergences alone bring one more attempt."""
    for attempt in range(1, ATTEMPTS):
        if best.status == OK and (not best.diverged or attempt > 1):
            break
        (fit,) = _attempt(cell, [case], attempt)
        best = (fit if fit.merit >= best.merit else best)._replace(attempts=attempt + 1)
    return best


@lru_cache(maxsize=16)
def _fitter(sampler: str, form: Form, effort: Effort) -> Fitter:
    return SAMPLERS[sampler].compile(form, effort)


def _attempt(cell: Cell, cases: Sequence[Case], attempt: int) -> list[Fit]:
    effort = cell.effort
    for _ in range(attempt):
        effort = effort.raised()
    fitter = _fitter(cell.sampler, Form.of(cell.model, cell.n), effort)
    try:
        posteriors = fitter([problem_of(cell, case, attempt) for case in cases])
        return [_measure(cell, case, posterior) for case, posterior in zip(cases, posteriors, strict=True)]
    except (MemoryError, OSError):
        raise  # the machine's fault, which must not become a row
    except Exception as error:
        if len(cases) > 1:
            return [_attempt(cell, [case], attempt)[0] for case in cases]
        return [Fit(f"raised {one_line(error)}", [math.nan] * len(names_of(cell)), Diagnostics())]


def _measure(cell: Cell, case: Case, posterior: Posterior) -> Fit:
    totals = case.evidence.totals(posterior, cell.loo)
    values = totals.measures()
    if isinstance(posterior, Mixture):
        values |= {"log_bayes_factor": posterior.log_bayes_factor, "picks_null": posterior.log_bayes_factor < 0}
        diagnostics, fault, diverged = Diagnostics(), "", False
    else:
        diagnostics = diagnose(case.evidence.identified(posterior), posterior.diverging)
        fault = diagnostics.fault() or totals.fault(cell.n)
        diverged = bool(posterior.diverging.mean() > MANY_DIVERGENCES)
    measures = [float(values[name]) for name in names_of(cell)]
    status = (fault or OK) if all(map(math.isfinite, measures)) else "not finite"
    return Fit(status, measures, diagnostics, posterior, diverged)
