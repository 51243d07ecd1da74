"""The main measures of every cell, as a table to `\\input` in a paper."""

from simulate.report import text
from simulate.report.run import Run, mean_and_se, theory

NAME = "summary.tex"
SIGNATURE = "% Written by simulate from summary.csv; `simulate report` writes it again."
MAX_ROWS = 2000
ROWS_ON_A_PAGE = 40  # more need a longtable

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {character: f"${character}$" for character in "<>|"}
    | {character: f"{{{character}}}" for character in "[*"}  # or the \\ before a row would take them
    | {"λ": r"$\lambda$", "μ": r"$\mu$", "ν": r"$\nu$", "β": r"$\beta$"}
)


def latex(run: Run) -> bytes:
    cells = run.summary.head(MAX_ROWS)
    settings = run.sweep.varying(cells.index)
    columns = [[_escaped(str(key)), *map(_escaped, settings[key])] for key in settings]
    columns.append(["$n$", *(f"{n:,}" for n in cells["n"])])
    for measure in run.main_measures:
        estimates = map(text.estimate, *mean_and_se(cells, measure))
        columns.append([rf"{_escaped(measure.label)} $\pm$ SE", *map(_formula, estimates)])
        if any(known := [_formula(text.number(value)) for value in theory(cells, measure)]):
            columns.append(["theory", *known])
    heading, *rows = (" & ".join(row) + r" \\" for row in zip(*columns, strict=True))
    long = len(rows) > ROWS_ON_A_PAGE
    environment = "longtable" if long else "tabular"
    remarks = [
        f"In every row: {run.sweep.fixed(cells.index)}.",
        text.left_out(len(cells), len(run.summary), "cells"),
        r"It needs \usepackage{longtable}." if long else "",
    ]
    lines = [
        SIGNATURE,
        *(f"% {' '.join(remark.split())}" for remark in remarks if remark),
        r"\begingroup\small\setlength{\tabcolsep}{4pt}",  # seven columns then fit the text of an article
        rf"\begin{{{environment}}}{{{'l' * settings.shape[1]:r<{len(columns)}}}}",
        *(r"\hline", heading, r"\hline"),
        *([r"\endhead"] if long else []),
        *(*rows, r"\hline"),
        rf"\end{{{environment}}}\endgroup",
    ]
    return "".join(f"{line}\n" for line in lines).encode(errors="backslashreplace")


def _escaped(words: str) -> str:
    return " ".join(words.split()).translate(_ESCAPES)


def _formula(number: str) -> str:
    return number and f"${number.replace('±', r'\pm')}$"
