"""What the command shows: the tables and verdicts on stdout, and remarks on stderr."""

import math
import sys
from collections.abc import Iterator
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from simulate.api.results import Results
from simulate.values import as_text

_MAX_ROWS = 200
_TITLES = {"two_n_G": "2nG", "two_n_T": "2nT", "two_n_WAIC": "WAIC", "two_n_LOO": "LOO", "rlct": "rlct", "nu": "nu"}
_COLOURS = {"agrees": "green", "disagrees": "bold red", "inconclusive": "yellow"}


def show(results: Results) -> None:
    """Print the means beside theory, and then the verdicts."""
    console = Console(markup=False, highlight=False, emoji=False, width=10_000)
    columns = list(results.summary.columns)
    labels = columns[columns.index("model") : columns.index("n")]
    varied = [key for key in labels if results.summary[key].nunique(dropna=False) > 1]
    first = results.summary.iloc[0].to_dict()
    shared = [f"{key} {_text(first[key])}" for key in [*labels, "sampler"] if key not in varied]
    console.print(", ".join(shared), end="\n\n")
    console.print(_means(results.summary.to_dict("records"), varied))
    console.print()
    console.print(_verdicts(results.limits.to_dict("records"), varied))
    counts = results.limits.dropna(subset="theory")["verdict"].value_counts()
    if len(counts) and results.limits["limit"].notna().any():
        totals = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
        console.print(f"\nVerdicts, from 99% intervals that hold together: {totals}.")
    for remark in _remarks(results):
        print(remark, file=sys.stderr)


def _table(titles: list[str], rows: int) -> Table:
    caption = f"The first {_MAX_ROWS} of {rows:,} rows." if rows > _MAX_ROWS else None
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1), caption=caption)
    for title in titles:
        table.add_column(title, justify="right")
    return table


def _means(rows: list[dict[Any, Any]], labels: list[str]) -> Table:
    # rlct is the point of a model whose theory has no μ.
    singular = any(math.isnan(row["two_n_T_theory"]) for row in rows)
    measures = ["two_n_G", "two_n_T", *(["rlct"] if singular else [])]
    titles = [title for name in measures for title in (f"{_TITLES[name]} ± SE", "theory")]
    table = _table(["cell", *labels, "n", "fits", *titles], len(rows))
    for row in rows[:_MAX_ROWS]:
        pairs = [(_interval(row[name], row[f"{name}_se"]), _number(row[f"{name}_theory"])) for name in measures]
        table.add_row(*(_text(row[key]) for key in ["cell", *labels, "n", "replications"]), *sum(pairs, ()))
    return table


def _verdicts(rows: list[dict[Any, Any]], labels: list[str]) -> Table | str:
    estimated = [row for row in rows if math.isfinite(row["limit"])]
    if not estimated:
        notes = dict.fromkeys(row["note"] for row in rows if math.isfinite(row["theory"]))
        return f"inconclusive: {'; '.join(notes or [rows[0]['note']])}"
    table = _table([*labels, "measure", "limit ± half-width", "theory", "verdict"], len(rows))
    table.columns[-1].justify = "left"
    for row in rows[:_MAX_ROWS]:
        verdict = row["verdict"] + (f" ({row['note']})" if isinstance(row["note"], str) else "")
        numbers = _interval(row["limit"], row["half_width"]), _number(row["theory"])
        shown = Text(verdict, _COLOURS[row["verdict"]]) if math.isfinite(row["theory"]) else "no theory"
        table.add_row(*(_text(row[key]) for key in labels), _TITLES[row["measure"]], *numbers, shown)
    return table


def _remarks(results: Results) -> Iterator[str]:
    summary = results.summary
    has_mean = summary["two_n_G"].notna()
    cases = {
        "reached the cap on replications before target_se": summary["target_met"].eq(False) & has_mean,
        "used independent datasets, as sobol needs a regression with n ≥ dim": summary["design"].ne(
            results.manifest["experiment"]["design"]
        ),
        "had failed fits; see status in replications.csv": summary["failed"].gt(0),
    }
    for remark, applies in cases.items():
        if cells := summary["cell"][applies].tolist():
            yield f"Cells that {remark}: {', '.join(map(str, cells[:20]))}{' …' * (len(cells) > 20)}"
    yield f"Tables and report.html are in {results.path}"


def _text(value: Any) -> str:
    return as_text(value) if value == value else ""


def _number(value: float) -> str:
    return "" if math.isnan(value) else f"{value:.4f}"


def _interval(value: float, error: float) -> str:
    return _number(value) + ("" if math.isnan(error) else f" ± {error:.4f}")
