"""The mean of every measure in every cell."""

import itertools

import pandas as pd

from simulate.measures.catalogue import Measure
from simulate.report import latex, text
from simulate.report.blocks import MAX_ROWS, Column, Section, Table
from simulate.report.run import Run, gaps, mean_and_se, measured, theory

MEASURES_IN_A_TABLE = 3  # more would not fit a printed page


def means(run: Run) -> Section:
    cells = run.summary.head(MAX_ROWS)
    labels = Column("cell", run.cell_labels(cells))
    remark = f"for {run.sweep.fixed(cells.index)}. {text.left_out(len(cells), len(run.summary), 'cells')}"
    failed = (cells["failed"] > 0).tolist()
    remark += " Highlighted cells had failed fits." * any(failed)
    main = [measure for measure in run.main_measures if len(measured(cells, measure))]
    others = [measure for measure in run.measures if measure not in main and len(measured(cells, measure))]
    tables = []
    for group in filter(None, [main, *itertools.batched(others, MEASURES_IN_A_TABLE)]):
        columns = []
        for measure in group:
            columns += mean_columns(cells, measure)
            if group is main:
                columns.append(Column("gap in SE", [text.number(score, "+.1f") for score in gaps(cells, measure)[1]]))
        caption = f"{text.in_words(measure.label for measure in group)} {remark}"
        files = ["summary.csv", *([latex.NAME] if group is main else [])]
        tables.append(Table(caption, labels, columns, files, failed))
    return Section("means", "Means", tables)


def mean_columns(cells: pd.DataFrame, measure: Measure) -> list[Column]:
    return [
        Column(f"{measure.label} ± SE", list(map(text.estimate, *mean_and_se(cells, measure)))),
        Column("theory", [text.number(value) for value in theory(cells, measure)]),
    ]
