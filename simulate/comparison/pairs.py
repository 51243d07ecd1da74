"""Learners beside each other on the same datasets: the rows of `differences.csv` and `selection.csv`.

Each is a mean over paired rows, estimated as any measure is: with the design's groups and its control variates.
"""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from simulate.comparison.rows import parameter_names, truth_columns
from simulate.estimation.means import Means, Tally
from simulate.models.regression import Regression
from simulate.runner.block import saved_blocks
from simulate.runner.tracker import Outcome, counted
from simulate.storage import tables
from simulate.storage.blocks import BlockStore
from simulate.storage.tables import Row
from simulate.values import Array

_TIE = 1e-6


def paired_tables(outcomes: Sequence[Outcome], store: BlockStore) -> dict[str, bytes]:
    """Each file by its name; none with fewer than two learners."""
    grouped = itertools.groupby(outcomes, lambda outcome: (id(outcome.cell.model), outcome.cell.n))
    if not (groups := [group for _, members in grouped if len(group := list(members)) > 1]):
        return {}
    keys, differences, selection = parameter_names(outcomes), [], []
    for group in groups:
        where = truth_columns(group[0].cell, keys) | {"n": group[0].cell.n}
        differences += [where | row for outcome in group[1:] for row in _differences(outcome, group[0], store)]
        selection += [where | row for row in _selection(group, store)]
    headings = dict.fromkeys([*where, "criterion", "learner", "share", "share_se"])
    # Where no learner has a criterion, the headings stand alone.
    chosen = tables.whole(selection) or next(tables.encode([headings])).splitlines(keepends=True)[0]
    return {"differences.csv": tables.whole(differences), "selection.csv": chosen}


def _differences(outcome: Outcome, first: Outcome, store: BlockStore) -> Iterator[Row]:
    measures = [measure for measure in outcome.cell.measures if first.cell.takes(measure)]
    # Between two kinds of controls, the slopes of opposite signs are the very thing that a difference needs.
    has_rare_rows = first.cell.has_rare_rows and _kind_of_controls(outcome) == _kind_of_controls(first)
    names = [measure.name for measure in measures]
    tally = Tally(np.array([not measure.is_share for measure in measures]), has_rare_rows)
    for (own, against), controls in _paired([outcome, first], names, store):
        tally.add(own - against, controls)
    means = tally.means()
    for one in (outcome, first):
        if one.cell.learner.method.has_kinks and one.design != "independent":
            means = means.with_unseen_row(one.means.sd[[one.names.index(name) for name in names]], tally.count)
    learners = {"learner": outcome.cell.learner.label, "against": first.cell.learner.label}
    for name, (mean, se) in zip(names, _estimates(means), strict=True):
        yield learners | {"measure": name, "difference": mean, "difference_se": se}


def _selection(group: Sequence[Outcome], store: BlockStore) -> Iterator[Row]:
    """A criterion chooses among the learners that have it."""
    for criterion in (measure for measure in group[0].cell.columns if measure.is_criterion):
        if rivals := [outcome for outcome in group if outcome.cell.takes(criterion)]:
            tally = Tally(np.zeros(len(rivals), dtype=bool))
            for values, controls in _paired(rivals, [criterion.name], store):
                tally.add(picks(values[:, :, 0].T), controls)
            for rival, (share, se) in zip(rivals, _estimates(tally.means()), strict=True):
                yield {"criterion": criterion.name, "learner": rival.cell.learner.label, "share": share, "share_se": se}


def picks(values: Array) -> Array:
    """From (dataset, learner): 1 for the least, shared equally in a tie; and NaN where any learner has no value."""
    with np.errstate(invalid="ignore"):
        is_least = values <= values.min(axis=1, keepdims=True) + _TIE
        return np.asarray(is_least / is_least.sum(axis=1, keepdims=True))


def _kind_of_controls(outcome: Outcome) -> tuple[str, float] | None:
    """The regressions all have the design's. Any other model adds those of its unfitted datasets at each β."""
    learner = outcome.cell.learner
    return None if isinstance(learner.model, Regression) else (learner.model.identity(), learner.beta)


def _paired(outcomes: Sequence[Outcome], names: Sequence[str], store: BlockStore) -> Iterator[tuple[Array, Array]]:
    """Runs of the replications that all these cells have: their measures as (cell, row, measure), and the controls."""
    count = min(outcome.replications for outcome in outcomes)
    size = max(outcome.cell.block_size for outcome in outcomes)  # all are powers of two
    runs = (
        itertools.batched(saved_blocks(store, outcome.cell, count), size // outcome.cell.block_size)
        for outcome in outcomes
    )
    kinds = list(map(_kind_of_controls, outcomes))
    with_own_controls = [0, *(k for k, kind in enumerate(kinds) if k and kind and kind not in kinds[:k])]
    for of_cells in zip(*runs, strict=True):
        measures = [np.concatenate([counted(block, names) for block in blocks]) for blocks in of_cells]
        controls = [np.concatenate([block.controls for block in of_cells[k]]) for k in with_own_controls]
        yield np.array(measures), np.hstack(controls)


def _estimates(means: Means) -> Iterator[tuple[float, float]]:
    return zip(means.mean.tolist(), means.se.tolist(), strict=True)
