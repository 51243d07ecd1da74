"""Run every cell to its end, from saved blocks where there are any and on workers where there are none."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from typing import NamedTuple

from simulate.errors import RunError, one_line
from simulate.experiment.plan import Experiment
from simulate.runner.block import inputs_of, run_block
from simulate.runner.executors import Executor
from simulate.runner.tracker import Outcome, Tracker, first_estimate
from simulate.storage.blocks import Block, BlockStore

MAX_LOSSES = 4


class Task(NamedTuple):
    tracker: Tracker
    start: int
    size: int
    losses: int = 0


class Schedule:
    def __init__(self, experiment: Experiment, store: BlockStore, executor: Executor) -> None:
        self._store, self._executor = store, executor
        self._cap, self._target_se = experiment.cap, experiment.settings.target_se
        self._waiting = deque(experiment.cells)
        self._active: list[Tracker] = []
        self._running: dict[Future[Block], Task] = {}
        self._outcomes: list[Outcome] = []
        self._finished = 0

    def run(self, report: Callable[[int, int], None] = lambda done, total: None) -> list[Outcome]:
        """`report` hears of the replications done, and of those expected in all."""
        while self._fill():
            report(*self._standing())
            for future in wait(self._running, timeout=1, return_when=FIRST_COMPLETED).done:
                self._collect(future)
        report(*self._standing())
        return sorted(self._outcomes, key=lambda outcome: outcome.cell.index)

    def _fill(self) -> bool:
        """Keep a block queued behind each worker's. False once every cell has ended."""
        workers = self._executor.workers
        while len(self._running) < 2 * workers and (tracker := self._next(idle=len(self._running) < workers)):
            task = Task(tracker, *tracker.claim())
            block = self._store.read(tracker.cell.shelf, task.start, task.size)
            if block is None or (block.inputs != inputs_of(tracker.cell, task.start, task.size)).any():
                self._submit(task)
            else:
                self._count(task, block)
        return bool(self._active)

    def _next(self, idle: bool) -> Tracker | None:
        """The cell to work on. Blocks that may turn out unneeded go only to workers that would be idle."""
        for tracker in self._active:
            if tracker.has_more(likely=True):
                return tracker
        if self._waiting:
            self._active.append(Tracker(self._waiting.popleft(), self._cap, self._target_se))
            return self._active[-1]
        spare = [tracker for tracker in self._active if idle and tracker.has_more(likely=False)]
        return min(spare, key=lambda tracker: tracker.claimed - tracker.expected, default=None)

    def _submit(self, task: Task) -> None:
        self._running[self._executor.submit(run_block, task.tracker.cell, task.start, task.size)] = task

    def _collect(self, future: Future[Block]) -> None:
        task = self._running.pop(future)
        cell = task.tracker.cell
        try:
            block = future.result()
        except CancelledError as error:
            raise RunError("the scheduler was lost, or cancelled the work") from error
        except Exception as error:
            if not self._executor.lost(error):
                raise RunError(f"a block of cell {cell.index} could not be run ({one_line(error)})") from error
            if task.losses == MAX_LOSSES:
                raise RunError(f"workers keep dying on cell {cell.index}; is there enough memory?") from error
            self._submit(task._replace(losses=task.losses + 1))
            return
        self._store.write(cell.shelf, task.start, block)
        self._count(task, block)

    def _count(self, task: Task, block: Block) -> None:
        tracker = task.tracker
        if tracker.outcome is None:
            tracker.add(task.start, block)
            if (outcome := tracker.outcome) is not None:
                self._active.remove(tracker)
                self._outcomes.append(outcome)
                self._finished += outcome.replications

    def _standing(self) -> tuple[int, int]:
        known = [*(outcome.replications for outcome in self._outcomes[-64:]), *(one.expected for one in self._active)]
        typical = sum(known) // len(known) if known else first_estimate(self._cap, self._target_se)
        expected = sum(tracker.expected for tracker in self._active) + typical * len(self._waiting)
        return self._finished + sum(tracker.count for tracker in self._active), self._finished + expected
