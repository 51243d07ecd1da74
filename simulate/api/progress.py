"""The progress bar, on stderr."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TimeElapsedColumn, TimeRemainingColumn


@contextmanager
def progress_bar(shown: bool, unit: str = "fits") -> Iterator[Callable[[int, int], None]]:
    """Gives a function of the units done and the units expected."""
    count = "{task.completed:,}/{task.total:,} " + unit
    columns = (BarColumn(), count, TimeElapsedColumn(), "elapsed,", TimeRemainingColumn(), "left")
    with Progress(*columns, console=Console(stderr=True), disable=not shown, refresh_per_second=4) as bar:
        task = bar.add_task("", total=1)
        started = False

        def report(done: int, total: int) -> None:
            nonlocal started
            if not started:  # blocks read from disk say nothing of the speed
                bar.reset(task, completed=done, total=total)
                started = True
            bar.update(task, completed=done, total=total, visible=total > 0)

        yield report
