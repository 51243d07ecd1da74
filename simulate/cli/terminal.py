"""What the command shows: the tables and verdicts on stdout, and remarks on stderr."""

import sys
from collections.abc import Iterator, Sequence

import pandas as pd
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from simulate.api.results import Results
from simulate.cli.streams import as_printed
from simulate.estimation.limits import CONFIDENCE
from simulate.report import text
from simulate.report.blocks import Column
from simulate.report.coefficients import Found, coefficient_columns
from simulate.report.run import NO_THEORY, Run
from simulate.report.sections.learners import DIFFERENCES, SELECTION, caption_of, difference_columns, selection_columns
from simulate.report.sections.means import mean_columns
from simulate.report.sections.verdicts import limit_columns, pressing_limits, reasons

WIDTH = 100
MAX_ROWS = 200
_SETTINGS_WIDTH = 40  # leaves room for the widest group of results
_GAP = 2
_COLOURS = {"agrees": "green", "disagrees": "bold red", "inconclusive": "yellow"}


def show(results: Results) -> None:
    """Print the means beside theory, and then the verdicts."""
    run = results.as_run()
    samplers = text.in_words(run.summary["sampler"].dropna().unique())
    say(f"{run.sweep.fixed(run.summary.index)}; sampler {samplers}")
    _show_means(run)
    _show_pairs(run)
    _show_verdicts(run)
    for remark in _remarks(run):
        print(remark, file=sys.stderr)
    print(f"Tables and report.html are in {results.path}", file=sys.stderr)


def show_coefficients(results: Results) -> None:
    """Print each learning coefficient beside its theory."""
    if found := Found.of(results.further, results.manifest):
        say(found.sweep.fixed(found.rows.index))
        rows, labels = found.rows.head(MAX_ROWS), found.labels[:MAX_ROWS]
        numbered, notes = _numbered(rows["note"])
        columns = coefficient_columns(rows)
        show_table([Column("model", labels, False)] * (len(rows) > 1), [columns[:4], [*columns[4:], numbered]])
        say(text.left_out(len(rows), len(found.rows), "rows"))
        say(notes)
    print(f"Tables and report.html are in {results.path}", file=sys.stderr)


def _numbered(notes: pd.Series) -> tuple[Column, str]:
    """A column that refers to the notes by number, and the lines that spell them out."""
    numbers = {note: str(number) for number, note in enumerate(filter(None, notes.unique()), start=1)}
    lines = "".join(f"\nNote {number}: {note}" for note, number in numbers.items())
    return Column("note", [numbers.get(note, "") for note in notes]), lines


def say(words: str) -> None:
    if words:
        _console().print(as_printed(words))


def show_table(labels: Sequence[Column], groups: Sequence[Sequence[Column]]) -> None:
    """Groups of columns beside their row labels. Those that do not fit go on in a table below."""
    tables: list[list[Column]] = []
    for group in groups:
        filled = [column for column in group if any(column.texts)]
        if not tables or _width([*tables[-1], *filled]) > WIDTH:
            tables.append(list(labels))
        tables[-1] += filled
    for columns in tables:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, _GAP - 1))
        for heading, _, is_number in columns:
            justify, widest = ("right", None) if is_number else ("left", _SETTINGS_WIDTH)
            table.add_column(as_printed(heading), justify=justify, max_width=widest, overflow="fold")  # type: ignore[arg-type]
        for row in zip(*(column.texts for column in columns), strict=True):
            table.add_row(*(Text(as_printed(words), _COLOURS.get(words, "")) for words in row))
        _console().print("", table)


def _console() -> Console:
    return Console(markup=False, highlight=False, emoji=False, width=WIDTH)


def _width(columns: Sequence[Column]) -> int:
    widths = (max(cell_len(as_printed(words)) for words in (column.heading, *column.texts)) for column in columns)
    return sum(min(width, _SETTINGS_WIDTH) + _GAP for width in widths) - _GAP


def _settings(run: Run, rows: pd.DataFrame) -> list[Column]:
    """A column for each setting that varies; or, where they would crowd out the results, one for all."""
    varying = run.sweep.varying(rows.index)
    columns = [Column(str(key), varying[key].tolist()) for key in varying]
    return (
        columns if _width(columns) < _SETTINGS_WIDTH - _GAP else [Column("series", run.sweep.labels(rows.index), False)]
    )


def _show_means(run: Run) -> None:
    cells = run.summary.head(MAX_ROWS)
    cell, n, fits = (
        Column(heading, [str(value) for value in cells[name]])
        for heading, name in (("cell", "cell"), ("n", "n"), ("fits", "replications"))
    )
    show_table([cell, *_settings(run, cells), n, fits], [mean_columns(cells, measure) for measure in run.main_measures])
    say(text.left_out(len(cells), len(run.summary), "cells"))


def _show_pairs(run: Run) -> None:
    for file, columns_of in ((DIFFERENCES, difference_columns), (SELECTION, selection_columns)):
        cells, columns = columns_of(run, MAX_ROWS)
        if len(cells):
            say(f"\n{caption_of(run, file)}:")
            show_table([*_settings(run, cells), Column("n", list(map(str, cells["n"])))], [[one] for one in columns])
            say(f"Only the first {MAX_ROWS} rows are shown; {file} holds them all." * (len(cells) == MAX_ROWS))


def _show_verdicts(run: Run) -> None:
    if not run.has_limits:
        why = "; ".join(reasons(run).index)
        say(f"\ninconclusive: {why}" if why else "\nThere is no theory to compare with.")
        return
    rows = pressing_limits(run, MAX_ROWS)
    numbered, notes = _numbered(rows["note"])
    measure, *columns = limit_columns(rows)
    show_table([*_settings(run, rows), measure], [[*columns, numbered]])
    say(text.left_out(len(rows), len(run.limits), "rows"))
    say(notes)
    counts = run.outcomes.value_counts().drop(NO_THEORY, errors="ignore")
    if totals := ", ".join(f"{count} {verdict}" for verdict, count in counts.items()):
        say(f"\nVerdicts, from {CONFIDENCE:.0%} intervals that hold together: {totals}.")


def _remarks(run: Run) -> Iterator[str]:
    summary, asked = run.summary, run.manifest["experiment"]["design"]
    cases = {
        "reached the cap on replications before target_se": run.missed_target & summary["two_n_G"].notna(),
        "have plain means, for want of replications or of a design that applies": summary["design"].eq("independent")
        & (asked != "independent"),
        "had failed fits; see status in replications.csv": summary["failed"].gt(0),
    }
    for remark, applies in cases.items():
        if cells := summary["cell"][applies].tolist():
            yield f"Cells that {remark}: {', '.join(map(str, cells[:20]))}{' …' * (len(cells) > 20)}"
