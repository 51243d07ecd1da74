"""Learning coefficients beside theory: the rows of `coefficients.csv` and `curve.csv`."""

import math
from collections.abc import Mapping

from simulate.comparison.known import known, limits_of
from simulate.comparison.verdicts import Judgement, Verdict
from simulate.experiment.subjects import Subject
from simulate.geometry.coefficient.interval import Interval
from simulate.geometry.coefficient.rounds import Coefficient, tolerance
from simulate.storage.tables import Row
from simulate.values import as_field

COEFFICIENTS, CURVE = "coefficients.csv", "curve.csv"
CURVE_COLUMNS = ("n", "free_energy", "slope", "slope_se")
_OF_A_FIT = {
    "rlct": "rlct",
    "rlct_low": "low",
    "rlct_high": "high",
    "multiplicity_low": "multiplicity_low",
    "multiplicity_high": "multiplicity_high",
}


def coefficient_tables(found: Mapping[Subject, Coefficient]) -> dict[str, list[Row]]:
    """By file name. A model with no curve has one empty row of it."""
    keys = dict.fromkeys(key for subject in found for key in subject.model.parameters())
    rows, curves = [], []
    for subject, coefficient in found.items():
        parameters = subject.model.parameters()
        label = {"model": subject.name} | {column_of(key): as_field(parameters.get(key)) for key in keys}
        rows.append(label | _row(subject, coefficient))
        points = coefficient.curve.T.tolist() or [[math.nan] * len(CURVE_COLUMNS)]
        curves += [label | dict(zip(CURVE_COLUMNS, point, strict=True)) for point in points]
    return {COEFFICIENTS: rows, CURVE: curves}


def column_of(parameter: str) -> str:
    """A parameter keeps its name, unless these tables have a column of their own by it, as they do for `slope`."""
    taken = parameter in (*CURVE_COLUMNS, *_OF_A_FIT, "multiplicity_theory")
    return f"{parameter}_parameter" if taken else parameter


def _row(subject: Subject, coefficient: Coefficient) -> Row:
    theory = {} if subject.model.truth_moves else known(subject.model)
    rlct, multiplicity = limits_of(theory)["rlct"], theory.get("multiplicity")
    verdict, note = judge_coefficient(coefficient, rlct, multiplicity)
    row = {column: getattr(coefficient.fit, name, None) for column, name in _OF_A_FIT.items()}
    return row | {"rlct_theory": rlct, "multiplicity_theory": multiplicity, "verdict": verdict, "note": note}


def judge_coefficient(coefficient: Coefficient, rlct: float, multiplicity: float | None = None) -> Judgement:
    """The verdict is on `rlct`, which is NaN where there is no theory. The note speaks of the multiplicity."""
    if (fit := coefficient.fit) is None:
        return Judgement(Verdict.INCONCLUSIVE, coefficient.remark)
    verdict, reason = _verdict(fit, rlct)
    best = f"multiplicity {fit.multiplicity} fits best"
    if multiplicity is not None and not fit.multiplicity_low <= multiplicity <= fit.multiplicity_high:
        best += f", and the theory's {multiplicity:g} does not fit"
    return Judgement(verdict, "; ".join(filter(None, [reason, best, coefficient.remark])))


def _verdict(fit: Interval, theory: float) -> Judgement:
    if math.isnan(theory):
        return Judgement(Verdict.INCONCLUSIVE, "no theory to compare with")
    if not fit.low <= theory <= fit.high:
        return Judgement(Verdict.DISAGREES)
    if fit.half_width <= (allowed := tolerance(fit.rlct)):
        return Judgement(Verdict.AGREES)
    why = "the slope still moves, or is too noisy to show that it does not"
    if abs(fit.change) > fit.half_width / 3:
        why = f"the particles mix too little: twice the moves changed the slope by {fit.change:+.2g}"
    return Judgement(Verdict.INCONCLUSIVE, f"the half-width is above {allowed:.2g}, as {why}")
