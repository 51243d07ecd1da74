"""Find the learning coefficient of each subject, from saved rounds where there are any and on workers where not."""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from simulate.bounds import MAX_PARAMETERS
from simulate.errors import InputError, RunError, one_line
from simulate.experiment.subjects import Subject
from simulate.geometry.coefficient import tasks
from simulate.geometry.coefficient.rounds import RUNS, Coefficient, Size, conclude, next_round
from simulate.geometry.coefficient.tracks import CurveEnd, Track
from simulate.runner.executors import Executor, result_of
from simulate.runner.schedule import MAX_LOSSES
from simulate.storage.blocks import BlockStore

MOVING = "there is no learning coefficient, since the truth depends on n"

type Task = Callable[[], object]
type Steps = Generator[Sequence[Task], list[Any], Coefficient]
"""Yields tasks that may run side by side, and is sent their results."""


def refuse_large(subjects: Sequence[Subject], executor: Executor) -> None:
    fixed = [subject for subject in subjects if not subject.model.truth_moves]
    counts = [executor.submit(tasks.parameters_of, subject.model) for subject in fixed]
    for subject, count in zip(fixed, counts, strict=True):
        if (parameters := result_of(count, "the model could not be checked")) > MAX_PARAMETERS:
            raise InputError(f"{subject.description}: {_too_large(parameters)}")


def _too_large(parameters: int) -> str:
    return f"the model has {parameters:,} parameters, and a learning coefficient is found for at most {MAX_PARAMETERS}"


def _steps(subject: Subject, store: BlockStore) -> Steps:
    if subject.model.truth_moves:
        return Coefficient(remark=MOVING)
    tracks, size = _read(subject, store)
    if size is None or next_round(tracks, size):
        (parameters,) = yield [partial(tasks.parameters_of, subject.model)]
        if parameters > MAX_PARAMETERS:
            return Coefficient(remark=_too_large(parameters))
        ((squares, residuals),) = yield [partial(tasks.prepare, subject.model, subject.stream())]
        size = Size(parameters, residuals)
        while effort := next_round(tracks, size):
            run = partial(tasks.track, subject.model, squares, effort)
            tracks += yield [partial(run, subject.stream(len(tracks) + k)) for k in range(RUNS)]
            _write(subject, store, tracks, size)
    return conclude(tracks, size.parameters)


def _read(subject: Subject, store: BlockStore) -> tuple[list[Track], Size | None]:
    if (saved := store.read_arrays(subject.shelf, 0, [*Track._fields, "size"])) is None:
        return [], None
    *columns, size = saved
    rows = zip(*columns, strict=True)
    tracks = [Track(energy, slope, CurveEnd[ending], int(moves)) for energy, slope, ending, moves in rows]
    return tracks, Size(*size.tolist())


def _write(subject: Subject, store: BlockStore, tracks: Sequence[Track], size: Size) -> None:
    columns = zip(*((*track[:2], track.ending.name, track.moves) for track in tracks), strict=True)
    arrays = {name: np.array(column) for name, column in zip(Track._fields, columns, strict=True)}
    store.write_arrays(subject.shelf, 0, arrays | {"size": np.array(size)})


@dataclass(eq=False)
class _Job:
    subject: Subject
    steps: Steps
    tasks: Sequence[Task] = ()
    results: dict[int, object] = field(default_factory=dict)
    done: int = 0
    losses: int = 0


class Coefficients:
    """As many subjects are under way as there are workers, so that each worker compiles few of them."""

    def __init__(self, subjects: Sequence[Subject], store: BlockStore, executor: Executor) -> None:
        self._executor, self._jobs = executor, [_Job(subject, _steps(subject, store)) for subject in subjects]
        self._running: dict[Future[object], tuple[_Job, int]] = {}
        self._found: dict[Subject, Coefficient] = {}

    def run(self, report: Callable[[int, int], None]) -> dict[Subject, Coefficient]:
        """`report` hears of the steps done, and of those expected in all."""
        waiting = deque(self._jobs)
        while waiting or self._running:
            while waiting and len(self._running) < self._executor.workers:
                self._advance(waiting.popleft())
            report(*self._standing())
            for future in wait(self._running, timeout=1, return_when=FIRST_COMPLETED).done:
                self._collect(future)
        report(*self._standing())
        return {job.subject: self._found[job.subject] for job in self._jobs}

    def _advance(self, job: _Job) -> None:
        try:
            job.tasks = job.steps.send([job.results[k] for k in sorted(job.results)]) if job.tasks else next(job.steps)
        except StopIteration as end:
            self._found[job.subject] = end.value
            return
        job.done, job.results = job.done + len(job.results), {}
        for k, task in enumerate(job.tasks):
            self._running[self._executor.submit(task)] = job, k

    def _collect(self, future: Future[object]) -> None:
        job, k = self._running.pop(future)
        try:
            job.results[k] = future.result()
        except (RunError, CancelledError) as error:
            raise RunError(f"the annealing of {job.subject.description} was stopped ({one_line(error)})") from error
        except Exception as error:
            if not self._executor.lost(error):  # a user's code can raise anything, and the other subjects go on
                self._found.setdefault(job.subject, Coefficient(remark=f"the annealing failed ({one_line(error)})"))
                return
            if (losses := job.losses + 1) > MAX_LOSSES * RUNS:
                raise RunError(f"workers keep dying on {job.subject.description}; is there enough memory?") from error
            job.losses, self._running[self._executor.submit(job.tasks[k])] = losses, (job, k)
        if len(job.results) == len(job.tasks):
            self._advance(job)

    def _standing(self) -> tuple[int, int]:
        usual = 2 + 2 * RUNS  # counting the parameters, choosing the set of squares, and two rounds
        done = [job.done + len(job.results) for job in self._jobs]
        expected = [
            count if job.subject in self._found else max(usual, job.done + len(job.tasks))
            for job, count in zip(self._jobs, done, strict=True)
        ]
        return sum(done), sum(expected)
