"""The limits in n, and the verdict on each."""

import numpy as np
import pandas as pd

from simulate.comparison.verdicts import RELATIVE_TOLERANCE, TOLERANCE
from simulate.estimation.limits import CONFIDENCE, MIN_SIZES
from simulate.measures.catalogue import MEASURES
from simulate.report import text
from simulate.report.blocks import MAX_ROWS, Block, Column, Definitions, Paragraph, Section, Table, most_pressing
from simulate.report.run import LIMIT_COLUMNS, NO_THEORY, OUTCOMES, Run
from simulate.report.sweep import numbers

MEANINGS = {
    "disagrees": "The interval excludes the theory.",
    "inconclusive": "There is no interval to trust, or it is too wide to tell. The note says what would settle it.",
    "agrees": (
        f"The interval includes the theory, and its half-width is at most {TOLERANCE}, or {RELATIVE_TOLERANCE:.0%} of "
        "the theory if that is more."
    ),
    NO_THEORY: "The limit is an estimate with nothing to be compared with.",
}


def verdicts(run: Run) -> Section:
    blocks = _with_limits(run) if run.has_limits else _without_limits(run)
    return Section("verdicts", "Verdicts", blocks)


def reasons(run: Run) -> pd.Series:
    """How many of the open verdicts have each note."""
    return run.limits["note"][run.outcomes == "inconclusive"].dropna().value_counts()


def pressing_limits(run: Run, cap: int) -> pd.DataFrame:
    """The first rows of the limits, disagreements first, with `verdict` as it is shown."""
    rank = run.outcomes.map({outcome: rank for rank, outcome in enumerate(OUTCOMES)})
    rows = most_pressing(run.limits.assign(verdict=run.outcomes.to_numpy()), rank, cap)
    return rows.assign(note=np.where(rows["verdict"] == NO_THEORY, "", rows["note"].astype("str").fillna("")))


def limit_columns(rows: pd.DataFrame) -> list[Column]:
    limits = map(text.estimate, numbers(rows, "limit"), numbers(rows, "half_width"))
    return [
        Column("measure", [MEASURES[name].label if name in MEASURES else name for name in rows["measure"]], False),
        Column("verdict", rows["verdict"].tolist(), False),
        Column("limit ± half-width", list(limits)),
        Column("theory", [text.number(value) for value in numbers(rows, "theory")]),
    ]


def _without_limits(run: Run) -> list[Block]:
    explanation = (
        "A verdict compares the theory with the limit of a measure, which is extrapolated in n. No limit could be "
        "taken in this run, so no theory is confirmed or rejected."
    )
    if len(run.sizes) < MIN_SIZES:
        explanation += (
            f" To settle it, run the experiment again with {MIN_SIZES} or more n, such as n = "
            f"{_suggested(run.sizes[-1])}. The fits that are in the folder are kept, if their n stay in the list."
        )
    if (notes := reasons(run)).empty:
        return [Paragraph(explanation)]
    counts = Column("comparisons", [f"{count:,}" for count in notes])
    table = Table(
        "Why the comparisons are inconclusive.", Column("note", notes.index.tolist()), [counts], ["limits.csv"]
    )
    return [Paragraph(explanation), table]


def _suggested(n: int) -> str:
    """Three sizes a decade apart that include n, none of them tiny."""
    sizes = [n // 100, n // 10, n] if n >= 10_000 else [n // 10, n, n * 10] if n >= 1000 else [n, n * 10, n * 100]
    return str(sizes)


def _with_limits(run: Run) -> list[Block]:
    explanation = (
        f"The means at the several n are extrapolated to their limit. The half-width is that of a {CONFIDENCE:.0%} "
        "interval around the limit, widened so that all the intervals of the run hold together."
    )
    counts = run.outcomes.value_counts()
    terms = {f"{outcome} ({counts.get(outcome, 0):,})": meaning for outcome, meaning in MEANINGS.items()}
    rows = pressing_limits(run, MAX_ROWS)
    others = [
        Column(str(key).replace("_", " "), rows[key].astype("str").fillna("").tolist(), False)
        for key in rows.columns.drop([*run.sweep.keys, *LIMIT_COLUMNS])
    ]
    caption = f"The verdicts, the most pressing first, for {run.sweep.fixed(rows.index)}. "
    measure, *columns = limit_columns(rows)
    labels = [", ".join(filter(None, pair)) for pair in zip(run.sweep.labels(rows.index), measure.texts, strict=True)]
    table = Table(
        caption + text.left_out(len(rows), len(run.limits), "rows"),
        Column("comparison", labels),
        [*columns, *others, Column("note", rows["note"].tolist(), False)],
        ["limits.csv"],
        (rows["verdict"] == "disagrees").tolist(),
    )
    return [Paragraph(explanation), Definitions(terms), table]
