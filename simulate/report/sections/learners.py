"""Learners beside each other: their paired differences, and the share of datasets in which a criterion picks each."""

import pandas as pd

from simulate.measures.catalogue import GENERALIZATION, MEASURES, TRAINING
from simulate.report import text
from simulate.report.blocks import MAX_ROWS, Column, Paragraph, Section, Table
from simulate.report.run import Run
from simulate.report.sweep import numbers

DIFFERENCES, SELECTION = "differences.csv", "selection.csv"
COMPARED = (GENERALIZATION, TRAINING)


def differences(run: Run) -> Section:
    cells, columns = difference_columns(run, MAX_ROWS)
    how = (
        "All learners are fitted to the same datasets. A difference is the mean, over the datasets that both have, of "
        "a learner's measure less that of the first learner, so its standard error leaves out the noise that they "
        f"share. A learner with a negative difference in 2nG predicts better. {DIFFERENCES} has the other measures."
    )
    return _section(run, "differences", "Differences between learners", how, cells, columns, DIFFERENCES)


def selection(run: Run) -> Section:
    cells, columns = selection_columns(run, MAX_ROWS)
    how = (
        "On each dataset, a criterion picks the learner for which it is least, among those that have it. Learners "
        "that tie share the pick. A criterion that has no value on some dataset has no shares."
    )
    return _section(run, "selection", "What each criterion picks", how, cells, columns, SELECTION)


def _section(
    run: Run, name: str, heading: str, how: str, cells: pd.DataFrame, columns: list[Column], file: str
) -> Section:
    if cells.empty:
        return Section(name, heading, [])
    caption = f"{caption_of(run, file)}, for {run.sweep.fixed(cells.index)}."
    caption += f" Only the first {MAX_ROWS} rows are shown." * (len(cells) == MAX_ROWS)
    return Section(
        name, heading, [Paragraph(how), Table(caption, Column("cell", run.cell_labels(cells)), columns, [file])]
    )


def caption_of(run: Run, file: str) -> str:
    if file == SELECTION:
        return "The share of datasets in which each criterion picks each learner"
    return f"Each learner less {text.in_words(run.paired(DIFFERENCES)['against'].unique())}, on the same datasets"


def difference_columns(run: Run, most: int) -> tuple[pd.DataFrame, list[Column]]:
    """The first cells that have a difference, and a column for each of the main measures."""
    rows = run.paired(DIFFERENCES)
    return _columns(
        rows[rows["measure"].isin([m.name for m in COMPARED])] if len(rows) else rows, "measure", "difference", most
    )


def selection_columns(run: Run, most: int) -> tuple[pd.DataFrame, list[Column]]:
    return _columns(contested(run), "criterion", "share", most)


def contested(run: Run) -> pd.DataFrame:
    """The rows of the criteria that had two or more learners to choose from."""
    rows = run.paired(SELECTION)
    return rows[rows.groupby("criterion")["learner"].transform("nunique").to_numpy() > 1] if len(rows) else rows


def _columns(rows: pd.DataFrame, kind: str, value: str, most: int) -> tuple[pd.DataFrame, list[Column]]:
    if rows.empty:
        return rows, []
    cells = rows.drop_duplicates("cell").sort_values("cell").head(most)
    columns = []
    for name in rows[kind].unique():
        own = rows[rows[kind] == name].set_index("cell").reindex(cells["cell"])
        texts = list(map(text.estimate, numbers(own, value), numbers(own, f"{value}_se")))
        columns.append(Column(f"{MEASURES[name].label} ± SE", texts))
    return cells, columns
