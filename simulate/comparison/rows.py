"""Measured values beside theory: the rows of `summary.csv` and `limits.csv`."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from simulate.bounds import MAX_ENTRIES, MAX_N
from simulate.comparison import obstacles
from simulate.comparison.known import known, limits_of
from simulate.comparison.verdicts import Claimed, Verdict, is_vague, judge, multiplier
from simulate.estimation.limits import Limit, Series, extrapolate
from simulate.runner.tracker import Outcome
from simulate.storage.tables import Row
from simulate.values import as_field


def compare(outcomes: Sequence[Outcome]) -> tuple[list[Row], list[Row]]:
    """The summary and the limits."""
    keys = list(dict.fromkeys(key for outcome in outcomes for key in outcome.cell.model.parameters()))
    series = [list(group) for _, group in itertools.groupby(outcomes, lambda outcome: id(outcome.cell.model))]
    knowns = [known(group[0].cell.model) for group in series]
    theories = [limits_of(values) for values in knowns]
    comparisons = sum(math.isfinite(theory.get(name, math.nan)) for theory in theories for name in outcomes[0].names)
    summary, limit_rows = [], []
    for group, values, theory in zip(series, knowns, theories, strict=True):
        parameters = group[0].cell.model.parameters()
        label = {"model": group[0].cell.name} | {key: as_field(parameters.get(key)) for key in keys}
        summary += [_summary_row(outcome, label, theory) for outcome in group]
        limit_rows += [
            label | _limit_row(group, name, theory[name], values.get("error", 0), comparisons)
            for name in group[0].names
            if name in theory
        ]
    return summary, limit_rows


def _summary_row(outcome: Outcome, label: Row, theory: dict[str, float]) -> Row:
    cell = outcome.cell
    row = {"cell": cell.index, **label, "n": cell.n, "sampler": cell.sampler, "design": cell.design}
    row |= {"replications": outcome.replications, "failed": outcome.failed, "target_met": outcome.target_met}
    for name, mean, se, raw, sd in zip(outcome.names, *(values.tolist() for values in outcome.means), strict=True):
        row |= {name: mean, f"{name}_se": se, f"{name}_sd": sd, f"{name}_raw": raw}
        row[f"{name}_theory"] = theory.get(name)
    return row | outcome.diagnostics.columns()


def _limit_row(group: Sequence[Outcome], name: str, theory: float, theory_error: float, comparisons: int) -> Row:
    model, k = group[0].cell.learner.model, group[0].names.index(name)
    used = obstacles.usable(group)
    points = [(outcome.cell.n, outcome.means.mean[k], outcome.means.se[k]) for outcome in used]
    n, mean, se = np.reshape(points, (-1, 3)).T
    series = Series(n, mean, se, *model.convergence())
    fewest = min(outcome.replications for outcome in used or group)
    claimed = Claimed(theory, theory_error if math.isfinite(theory) else 0, multiplier(comparisons, fewest))
    limit = extrapolate(series)
    vague = is_vague(limit, series)
    unknown = "no theory to compare with" + ", and the limit is too uncertain to give" * vague
    if obstacle := obstacles.fault(group) or (unknown if math.isnan(theory) else obstacles.shortage(group)):
        verdict, note = Verdict.INCONCLUSIVE, obstacle
    else:
        verdict, note = judge(series, claimed, min(MAX_N, MAX_ENTRIES // model.point_size))
    shown = Limit() if vague else limit
    row = {"measure": name, "limit": shown.value, "limit_se": shown.se, "half_width": claimed.half_width(shown)}
    return row | {"theory": theory, "verdict": verdict, "note": note}
