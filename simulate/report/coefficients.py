"""Learning coefficients as the page, the figure and the terminal see them."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

import pandas as pd

from simulate.comparison.coefficients import COEFFICIENTS, CURVE
from simulate.comparison.facts import KnownFacts
from simulate.geometry.coefficient.interval import LEVEL
from simulate.report import text
from simulate.report.blocks import MAX_ROWS, Column, Paragraph, Section, Table
from simulate.report.run import NO_THEORY, Run
from simulate.report.sweep import Sweep, numbers
from simulate.storage.manifest import Manifest


@dataclass(frozen=True, eq=False)
class Found:
    rows: pd.DataFrame
    """Indexed by series, as `curve` is."""
    curve: pd.DataFrame
    sweep: Sweep

    @classmethod
    def of(cls, tables: Mapping[str, pd.DataFrame], manifest: Manifest) -> "Found | None":
        if COEFFICIENTS not in tables:
            return None
        rows, curve = tables[COEFFICIENTS], tables[CURVE]
        sweep = Sweep(rows, [key for key in rows.columns if key in curve], KnownFacts(manifest))
        return cls(sweep.indexed(rows), sweep.indexed(curve), sweep)

    @property
    def labels(self) -> list[str]:
        """Without the paths of models' files, where the rest tells them apart."""
        whole = [label or self.sweep.fixed([0]) for label in self.sweep.labels(self.rows.index)]
        short = [re.sub(r"^.*\.py:", "", label) for label in whole]
        return short if len(set(short)) == len(short) else whole


def simplest_fraction(low: float, high: float) -> Fraction:
    """The one with the least denominator from `low` to `high`."""
    denominator = 1
    while math.ceil(low * denominator) > high * denominator:
        denominator += 1
    return Fraction(math.ceil(low * denominator), denominator)


def coefficient_columns(rows: pd.DataFrame) -> list[Column]:
    bounds = list(zip(numbers(rows, "rlct_low"), numbers(rows, "rlct_high"), strict=True))
    ranges = zip(numbers(rows, "multiplicity_low"), numbers(rows, "multiplicity_high"), strict=True)
    theories = zip(numbers(rows, "rlct_theory"), numbers(rows, "multiplicity_theory"), strict=True)
    untested = rows["rlct_theory"].isna() & rows["rlct"].notna()
    return [
        Column("rlct", [text.number(value, ".3f") for value in numbers(rows, "rlct")]),
        Column(f"{LEVEL:.0%} interval", [_span(low, high, ".3f") for low, high in bounds]),
        Column("simplest", [str(simplest_fraction(low, high)) if low < high else "" for low, high in bounds]),
        Column("multiplicity", [_span(low, high, "g") for low, high in ranges]),
        Column("theory", [text.number(rlct, ".4g") + f" ({many:g})" * bool(many > 0) for rlct, many in theories]),
        Column("verdict", rows["verdict"].mask(untested, NO_THEORY).tolist(), False),
    ]


def _span(low: float, high: float, form: str) -> str:
    return " to ".join(dict.fromkeys(text.number(value, form) for value in (low, high)))


def coefficients_of_run(run: Run) -> Section:
    return coefficients(Found.of(run.further, run.manifest))


def coefficients(found: Found | None) -> Section:
    if found is None:
        return Section("coefficients", "", [])
    explanation = (
        "The learning coefficient, rlct, is found without data. With K(w) the divergence of the model from the truth, "
        "the free energy is F(n) = −log ∫ prior(w)·exp(−n·K(w)) dw. Its slope, dF/d log n, tends to rlct like "
        "(multiplicity − 1)/log n, or faster. The slope is followed up to n = 10¹⁸, and the interval covers every way "
        "of nearing the limit that fits it. The verdict disagrees where the interval excludes the theory, and agrees "
        "where it includes the theory and is narrow."
    )
    rows = found.rows.head(MAX_ROWS)
    caption = (
        f"The learning coefficients of {found.sweep.fixed(rows.index)}. Simplest is the simplest fraction in the "
        f"interval, and the theory's multiplicity is in brackets. {text.left_out(len(rows), len(found.rows), 'rows')}"
    )
    columns = [*coefficient_columns(rows), Column("note", rows["note"].tolist(), False)]
    disagrees = (rows["verdict"] == "disagrees").tolist()
    table = Table(caption, Column("model", found.labels[:MAX_ROWS]), columns, [COEFFICIENTS, CURVE], disagrees)
    return Section("coefficients", "Learning coefficients", [Paragraph(explanation), table])
