"""Measured values beside theory: the rows of `summary.csv` and `limits.csv`."""

import math
from collections.abc import Mapping, Sequence
from statistics import NormalDist

import numpy as np

from simulate.bounds import MAX_ENTRIES, MAX_N
from simulate.comparison import obstacles
from simulate.comparison.coefficients import judge_coefficient
from simulate.comparison.known import Known, limits_of
from simulate.comparison.learners import convergence_of, known_of
from simulate.comparison.verdicts import Claimed, Judgement, Verdict, is_vague, judge, multiplier
from simulate.estimation.limits import Limit, Series, extrapolate
from simulate.experiment.cells import Cell
from simulate.experiment.subjects import Subject, needs_coefficient
from simulate.geometry.coefficient.interval import LEVEL, Interval
from simulate.geometry.coefficient.rounds import Coefficient
from simulate.geometry.coefficient.shape import shape_of
from simulate.inference.posing import Learner
from simulate.measures.catalogue import RLCT
from simulate.models.convergence import Convergence
from simulate.runner.tracker import Outcome
from simulate.storage.tables import Row
from simulate.values import as_field

_NO_LIMIT = "the learner may not express the truth, and then its measures grow with n"


def compare(outcomes: Sequence[Outcome], found: Mapping[Subject, Coefficient] = {}) -> tuple[list[Row], list[Row]]:
    """The summary and the limits. A coefficient in `found` gives the limit of `rlct`, and the others' rate."""
    of_model = {id(subject.model): coefficient for subject, coefficient in found.items()}
    series: dict[tuple[int, str], list[Outcome]] = {}
    for outcome in outcomes:
        series.setdefault((id(outcome.cell.model), outcome.cell.learner.label), []).append(outcome)
    groups, keys = list(series.values()), parameter_names(outcomes)
    knowns = [_known(group[0].cell) for group in groups]
    theories = [
        {name: limit for name, limit in limits_of(values or {}).items() if name in group[0].names}
        for group, values in zip(groups, knowns, strict=True)
    ]
    comparisons = sum(math.isfinite(limit) for theory in theories for limit in theory.values())
    summary, limit_rows = [], []
    for group, values, theory in zip(groups, knowns, theories, strict=True):
        cell = group[0].cell
        label = truth_columns(cell, keys) | _learner_columns(cell.learner)
        coefficient = of_model.get(id(cell.model), Coefficient()) if needs_coefficient(cell) else Coefficient()
        shape = shape_of(coefficient) or convergence_of(cell.learner)
        summary += [_summary_row(outcome, label, theory) for outcome in group]
        for name, limit in theory.items():
            if values is None:
                limit_rows.append(label | _without_limit(name))
            elif name == RLCT.name and coefficient.fit:
                judgement = judge_coefficient(coefficient, limit, values.get("multiplicity"))
                limit_rows.append(label | _limit_without_data(coefficient.fit, limit, judgement))
            else:
                limit_rows.append(label | _limit_row(group, name, shape, limit, values.get("error", 0), comparisons))
    return sorted(summary, key=lambda row: row["cell"]), limit_rows


def parameter_names(outcomes: Sequence[Outcome]) -> list[str]:
    return list(dict.fromkeys(key for outcome in outcomes for key in outcome.cell.model.parameters()))


def truth_columns(cell: Cell, keys: Sequence[str]) -> Row:
    return {"model": cell.name} | {key: as_field(cell.model.parameters().get(key)) for key in keys}


def _learner_columns(learner: Learner) -> Row:
    return {"learner": learner.label, "method": learner.method.value, "beta": learner.beta} if learner.label else {}


def _known(cell: Cell) -> Known | None:
    """None where the learner is not known to express the truth."""
    return known_of(cell.learner) if cell.learner.has_truth else None


def _summary_row(outcome: Outcome, label: Row, theory: dict[str, float]) -> Row:
    cell = outcome.cell
    row = {"cell": cell.index, **label, "n": cell.n, "sampler": cell.sampler, "design": outcome.design}
    row |= {"replications": outcome.replications, "failed": outcome.failed, "target_met": outcome.target_met}
    means = dict(zip(outcome.names, np.transpose(outcome.means).tolist(), strict=True))
    for name in (measure.name for measure in cell.columns):
        mean, se, raw, sd = means.get(name, [math.nan] * 4)
        row |= {name: mean, f"{name}_se": se, f"{name}_sd": sd, f"{name}_raw": raw}
        row[f"{name}_theory"] = theory.get(name)
    return row | outcome.diagnostics.columns()


def _without_limit(name: str) -> Row:
    numbers = dict.fromkeys(("limit", "limit_se", "half_width", "theory"))
    return {"measure": name, **numbers, "verdict": Verdict.INCONCLUSIVE, "note": _NO_LIMIT, "limit_from": None}


def _limit_without_data(fit: Interval, theory: float, judgement: Judgement) -> Row:
    """The interval is lopsided: `half_width` is its longer arm, and `limit_se` is that of a normal one as wide."""
    row = {"measure": RLCT.name, "limit": fit.rlct, "limit_se": fit.half_width / NormalDist().inv_cdf((1 + LEVEL) / 2)}
    row |= {"half_width": max(fit.high - fit.rlct, fit.rlct - fit.low), "theory": theory}
    return row | judgement._asdict() | {"limit_from": "coefficient"}


def _limit_row(
    group: Sequence[Outcome], name: str, shape: Convergence, theory: float, theory_error: float, comparisons: int
) -> Row:
    model, k = group[0].cell.learner.model, group[0].names.index(name)
    used = obstacles.usable(group, shape.onset)
    points = [(outcome.cell.n, outcome.means.mean[k], outcome.means.se[k]) for outcome in used]
    n, mean, se = np.reshape(points, (-1, 3)).T
    series = Series(n, mean, se, *shape)
    fewest = min(outcome.replications for outcome in used or group)
    claimed = Claimed(theory, theory_error if math.isfinite(theory) else 0, multiplier(comparisons, fewest))
    limit = extrapolate(series)
    vague = is_vague(limit, series)
    unknown = "no theory to compare with" + ", and the limit is too uncertain to give" * vague
    lack = unknown if math.isnan(theory) else obstacles.shortage(group, shape.onset)
    if obstacle := obstacles.fault(group, shape.onset) or lack:
        verdict, note = Verdict.INCONCLUSIVE, obstacle
    else:
        verdict, note = judge(series, claimed, min(MAX_N, MAX_ENTRIES // model.point_size))
    shown = Limit() if vague else limit
    row = {"measure": name, "limit": shown.value, "limit_se": shown.se, "half_width": claimed.half_width(shown)}
    return row | {"theory": theory, "verdict": verdict, "note": note, "limit_from": "extrapolation"}
