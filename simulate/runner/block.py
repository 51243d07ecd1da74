"""Making a block of replications, on a worker. A row depends on its index alone, not on the block around it."""

from collections.abc import Iterator

import numpy as np

from simulate.errors import RunError
from simulate.estimation.design import Stream, draw
from simulate.experiment.cells import Cell
from simulate.inference.methods import Method
from simulate.inference.optimisers import OPTIMISERS
from simulate.inference.posing import Learner, pose
from simulate.measures import meter_for
from simulate.measures.diagnostics import Diagnostics
from simulate.models.own.probe import digest
from simulate.models.regression import Regression
from simulate.models.truths import Dataset, truth_of
from simulate.runner.attempts import Case, fit_cases
from simulate.storage.blocks import Block, BlockStore
from simulate.storage.tables import Row
from simulate.values import Array


def run_block(cell: Cell, start: int, count: int) -> Block:
    """Replications start, …, start + count − 1."""
    cases = [prepare(cell, replication)[1] for replication in range(start, start + count)]
    rows = [attempt.row() for attempt in fit_cases(cell, cases)]
    records = np.rec.fromrecords([tuple(row.values()) for row in rows], names=list(rows[0]))
    return Block(np.asarray(records), np.array([case.controls for case in cases]), inputs_of(cell, start, count))


def prepare(cell: Cell, replication: int) -> tuple[Dataset, Case]:
    truth, learner = truth_of(cell.model, cell.n), cell.learner.model
    dataset, controls = draw(cell.model, cell.n, cell.design, cell.seeds, replication)
    # A regression's truth is a w, and no value of its own variables.
    is_own_truth = learner.identity() == cell.model.identity() and not isinstance(learner, Regression)
    values = truth.values if is_own_truth else None
    posed = pose(cell.learner, cell.engine, dataset, values)
    for_peak = pose(Learner(learner), OPTIMISERS[Method.ML], dataset, values) if cell.criteria else None
    meter = meter_for(truth, learner, dataset, cell.engine.closed_form, cell.seeds(Stream.FRESH_POINTS, replication))
    return dataset, Case(replication, posed, meter, controls, for_peak)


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
