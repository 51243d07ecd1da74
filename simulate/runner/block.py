"""Making a block of replications, on a worker. A row depends on its index alone, not on the block around it."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from simulate.errors import RunError
from simulate.estimation.design import Stream, draw
from simulate.experiment.cells import Cell
from simulate.inference.methods import Method
from simulate.inference.optimisers import OPTIMISERS
from simulate.inference.posing import Learner, pose
from simulate.inference.tuning import THRIFTY
from simulate.measures import meter_for
from simulate.measures.catalogue import FREE_ENERGY
from simulate.measures.diagnostics import Diagnostics
from simulate.measures.marginal import marginal_of
from simulate.measures.status import Status
from simulate.models.own.probe import digest
from simulate.models.truths import Dataset, truth_of
from simulate.runner.attempts import Attempt, Case, fit_cases
from simulate.runner.shortcuts import shortcuts_of
from simulate.storage.blocks import Block, BlockStore
from simulate.storage.tables import Row
from simulate.values import Array


def run_block(cell: Cell, start: int, count: int) -> Block:
    """Replications start, …, start + count − 1."""
    cases = [_with_controls(cell, *prepare(cell, replication)) for replication in range(start, start + count)]
    rows = [attempt.row() for attempt in fitted(cell, cases)]
    records = np.rec.fromrecords([tuple(row.values()) for row in rows], names=list(rows[0]))
    return Block(np.asarray(records), np.array([case.controls for case in cases]), inputs_of(cell, start, count))


def fitted(cell: Cell, cases: Sequence[Case]) -> list[Attempt]:
    """A fit on the skeleton that the exact log-likelihood does not bear out is made again on more of the points."""
    attempts = [
        attempt
        for _, alike in groupby(cases, lambda case: case.posed.target.key)
        for attempt in fit_cases(cell, list(alike))
    ]
    for k, case in enumerate(cases):
        for way in range(1, len(shortcuts_of(cell).ways) + 1):
            if attempts[k].status is not Status.OFF_SKELETON:
                break
            (attempts[k],) = fit_cases(cell, [prepare(cell, case.replication, way)[1]])
    return attempts


def prepare(cell: Cell, replication: int, way: int = 0) -> tuple[Dataset, Case]:
    """`way` counts those that have failed this dataset. After the last, nothing is shortened."""
    truth, learner, shortcuts = truth_of(cell.model, cell.n), cell.learner.model, shortcuts_of(cell)
    dataset, controls = draw(cell.model, cell.n, cell.design, cell.seeds, replication)
    sketch = shortcuts.sketch(dataset, cell.seeds(Stream.SAMPLED_POINTS, replication), way)
    on_skeleton = sketch if shortcuts.ways else None
    weighted = on_skeleton.weighted_points if on_skeleton else None
    values, fresh = cell.true_values, cell.seeds(Stream.FRESH_POINTS, replication)
    meter = meter_for(truth, learner, dataset, cell.engine.closed_form, fresh, sketch)
    posed = pose(cell.learner, cell.engine, dataset, values, weighted)
    moves = THRIFTY if shortcuts.into_necks and not on_skeleton else shortcuts.into_necks
    case = Case(replication, posed, meter, controls, on_skeleton=on_skeleton, into_necks=moves)
    if cell.criteria:
        case = case._replace(for_peak=pose(Learner(learner), OPTIMISERS[Method.ML], dataset, values))
    if cell.takes(FREE_ENERGY):
        rng = np.random.default_rng(cell.seeds(Stream.TEMPERING, replication))
        case = case._replace(marginal=marginal_of(learner, dataset, meter, weighted, rng))
    return dataset, case


def _with_controls(cell: Cell, dataset: Dataset, case: Case) -> Case:
    if (surrogate := shortcuts_of(cell).surrogate) is None:
        return case
    unfitted = surrogate.controls(dataset, np.random.default_rng(cell.seeds(Stream.UNFITTED, case.replication)))
    return case._replace(controls=np.concatenate([case.controls, unfitted]))


def inputs_of(cell: Cell, start: int, count: int) -> Array:
    """The digests that these replications' inputs have today."""
    if not cell.model.fingerprint:
        return np.full(count, "")
    truth, seeds = truth_of(cell.model, cell.n), (cell.seeds(Stream.DATASET, start + k) for k in range(count))
    return np.array([digest([truth.inputs(cell.n, np.random.default_rng(seed))]) for seed in seeds])


def saved_blocks(store: BlockStore, cell: Cell, count: int) -> Iterator[Block]:
    """Those of a finished cell's first `count` replications."""
    for block in store.first(cell.shelf, count):
        if block is None:
            raise RunError(f"a block of cell {cell.index} was removed or damaged during the run")
        yield block


def rows_in(block: Block) -> Iterator[Row]:
    for values in block.rows.tolist():
        row = dict(zip(block.rows.dtype.names or (), values, strict=True))
        yield row | Diagnostics(*(row[name] for name in Diagnostics._fields)).columns()
