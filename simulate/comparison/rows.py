"""Measured values beside theory: the rows of `summary.csv` and `limits.csv`."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from simulate.comparison.known import known, limits_of
from simulate.estimation import limits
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
    for name, mean, se, raw in zip(outcome.names, *(values.tolist() for values in outcome.means), strict=True):
        row |= {name: mean, f"{name}_se": se, f"{name}_raw": raw, f"{name}_theory": theory.get(name)}
    return row | outcome.diagnostics.columns()


def _limit_row(group: Sequence[Outcome], name: str, theory: float, theory_error: float, comparisons: int) -> Row:
    model, k = group[0].cell.model, group[0].names.index(name)
    points = sorted((outcome.cell.n, outcome.means.mean[k], outcome.means.se[k]) for outcome in group)
    n, mean, se = np.reshape([point for point in points if point[0] >= model.convergence().onset], (-1, 3)).T
    limit = limits.extrapolate(n, mean, se, model.convergence().rate)
    fewest = min(outcome.replications for outcome in group)
    half_width = limit.se * limits.multiplier(comparisons, fewest) + (theory_error if math.isfinite(theory) else 0)
    if obstacle := _obstacle(group, theory, fewest, len(n)):
        verdict, note = "inconclusive", obstacle
    else:
        verdict, note = limits.verdict(limit, half_width, theory)
    row = {"measure": name, "limit": limit.value, "limit_se": limit.se, "half_width": half_width, "theory": theory}
    return row | {"verdict": verdict, "note": note}


def _obstacle(group: Sequence[Outcome], theory: float, fewest: int, sizes: int) -> str:
    """What keeps any verdict from being given."""
    if math.isnan(theory):
        return "no theory to compare with"
    if any(outcome.failed for outcome in group):
        return "some fits failed: see status in replications.csv"
    if sizes < limits.MIN_SIZES:
        large = f" of at least {math.ceil(group[0].cell.model.convergence().onset):,}" if sizes < len(group) else ""
        return f"a limit needs {limits.MIN_SIZES} or more n{large}"
    if fewest < limits.MIN_REPLICATIONS:
        return f"a verdict needs {limits.MIN_REPLICATIONS} or more replications in each cell"
    return ""
