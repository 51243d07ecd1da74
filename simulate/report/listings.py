"""The two tables of the page, as text: the verdicts and the cells."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from simulate.report.columns import at_largest_n, decimals, identities, measures, numbers, settings
from simulate.report.series import describe, left_out

MAX_ROWS = 600
OUTCOMES = ("disagrees", "agrees", "inconclusive", "estimate")  # in the order of the table
DIAGNOSTICS = {"divergences": ",.0f", "r_hat_max": ".3f", "ess_min": ",.0f"}


class Column(NamedTuple):
    heading: str
    kind: str  # its CSS class
    texts: list[str]


class Listing(NamedTuple):
    columns: list[Column]
    marks: list[str]  # the CSS class of each row
    remarks: list[str]


def outcomes(limits: pd.DataFrame) -> pd.Series:
    """The verdicts. A row without a theory has nothing to agree with: it is a plain estimate."""
    return limits["verdict"].astype("str").fillna("inconclusive").where(limits["theory"].notna(), "estimate")


def missed_target(summary: pd.DataFrame) -> pd.Series:
    return summary["target_met"].isin([False])


def verdict_listing(summary: pd.DataFrame, limits: pd.DataFrame) -> Listing:
    outcome = outcomes(limits)
    rows = _first(limits, outcome.map({name: rank for rank, name in enumerate(OUTCOMES)}))
    marks = outcome[rows.index].tolist()
    limit, half_width = numbers(rows, "limit"), numbers(rows, "half_width")
    notes, common = _notes(rows["note"].astype("str").fillna(""))
    varying, fixed = _setting_columns(rows)
    columns = [
        Column("verdict", "verdict", marks),
        *varying,
        Column("measure", "name", rows["measure"].tolist()),
        Column("limit ± half-width", "number", _estimates(limit, half_width)),
        Column("theory", "number", _formatted(numbers(rows, "theory"), ".4f")),
        Column(f"at n = {summary['n'].max():,} ± SE", "number", _last_estimates(summary, rows)),
        Column("note", "note", notes),
    ]
    capped = left_out(len(rows), len(limits), "rows, disagreements first,")
    return Listing(_filled(columns), marks, [capped, fixed, *common])


def cell_listing(summary: pd.DataFrame) -> Listing:
    failed, missed = summary["failed"] > 0, missed_target(summary)
    rows = _first(summary, -2 * failed.astype(int) - missed.astype(int))
    varying, fixed = _setting_columns(rows)
    columns = [
        Column("cell", "number", _formatted(numbers(rows, "cell"), ".0f")),
        *varying,
        *(Column(name, "number", _formatted(numbers(rows, name), ",.0f")) for name in ("n", "replications", "failed")),
        Column("target_met", "name", rows["target_met"].map({True: "yes", False: "no"}).fillna("").tolist()),
        *(column for measure in measures(summary) for column in _measure_columns(rows, measure)),
        *(Column(name, "number", _formatted(numbers(rows, name), form)) for name, form in DIAGNOSTICS.items()),
    ]
    marks = np.select([failed[rows.index], missed[rows.index]], ["failed", "missed"], "").tolist()
    return Listing(_filled(columns), marks, [left_out(len(rows), len(summary), "cells"), fixed])


def _first(table: pd.DataFrame, rank: pd.Series) -> pd.DataFrame:
    return table.loc[rank.sort_values(kind="stable").index[:MAX_ROWS]]


def _filled(columns: list[Column]) -> list[Column]:
    return [column for column in columns if any(column.texts)]


def _setting_columns(rows: pd.DataFrame) -> tuple[list[Column], str]:
    """A column for each setting that varies, and a remark with the others, which leaves room for the results."""
    texts = settings(rows)
    fixed = texts.columns[texts.nunique() == 1]
    columns = [Column(str(name), "name", values.tolist()) for name, values in texts.drop(columns=fixed).items()]
    common = describe(texts[fixed].iloc[0]) if len(fixed) else ""
    return columns, common and f"In every row below: {common}."


def _measure_columns(rows: pd.DataFrame, measure: str) -> list[Column]:
    return [
        Column(f"{measure} ± SE", "number", _estimates(numbers(rows, measure), numbers(rows, f"{measure}_se"))),
        Column("theory", "number theory", _formatted(numbers(rows, f"{measure}_theory"), ".4f")),
    ]


def _last_estimates(summary: pd.DataFrame, limits: pd.DataFrame) -> list[str]:
    """What each row measured at the largest n, which is all there is when no limit could be taken."""
    last = at_largest_n(summary)
    last = last.set_index(identities(last))
    cells = last[~last.index.duplicated()].reindex(identities(limits))
    value, se = np.full((2, len(limits)), np.nan)
    for measure in measures(summary):
        chosen = (limits["measure"] == measure).to_numpy()
        value[chosen], se[chosen] = numbers(cells, measure)[chosen], numbers(cells, f"{measure}_se")[chosen]
    return _estimates(value, se)


def _notes(notes: pd.Series) -> tuple[list[str], list[str]]:
    """The text for each row, and the notes that so many rows share that they are given once, by number."""
    counts = notes[notes != ""].value_counts()
    names = {note: f"Note {number}" for number, note in enumerate(counts[counts > 3].index[:5], start=1)}
    return [names.get(note, note) for note in notes], [f"{name}: {note}" for note, name in names.items()]


def _estimates(values: Iterable[float], errors: Iterable[float]) -> list[str]:
    return [
        " ± ".join(filter(None, _formatted([value, error], f".{decimals(error)}f"))) if np.isfinite(value) else ""
        for value, error in zip(values, errors, strict=True)
    ]


def _formatted(values: Iterable[float], form: str) -> list[str]:
    return [format(value, form).replace("-", "−") if np.isfinite(value) else "" for value in values]
