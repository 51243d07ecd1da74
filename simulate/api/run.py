"""`simulate.run`: from an experiment to its results folder."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from simulate.api.coefficient import coefficient_files, find_coefficients
from simulate.api.progress import progress_bar
from simulate.api.results import Results, publish
from simulate.comparison.pairs import paired_tables
from simulate.comparison.rows import compare
from simulate.errors import InputError
from simulate.estimation.design import SCRAMBLED, SCRAMBLES
from simulate.estimation.limits import MIN_SIZES
from simulate.experiment.plan import Experiment, plan
from simulate.experiment.subjects import fingerprints, needs_coefficient, subjects_of
from simulate.geometry.coefficient.rounds import RUNS
from simulate.runner.block import rows_in, saved_blocks
from simulate.runner.executors import executor, worker_count
from simulate.runner.preflight import preflight
from simulate.runner.schedule import Schedule
from simulate.runner.tracker import FLOOR, Outcome
from simulate.storage import tables
from simulate.storage.blocks import BlockStore
from simulate.storage.folder import ADVICE, opened
from simulate.storage.manifest import read_manifest


def run(
    experiment: str | Path | Mapping[str, Any] | None = None,
    /,
    *,
    model: Any = None,
    out: str | Path | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    overwrite: bool = False,
    progress: bool = True,
    **overrides: Any,
) -> Results:
    """Run an experiment, or go on with it, and return its tables.

    Args:
        experiment: A TOML file, or a dict with the same keys.
        model: A model's name, `"file.py:Name"`, an `OwnModel` class or instance, a dict like a `[model]` table, or a
            list of these.
        out: The results folder: `results/<the file's stem>` by default, and `results/run` with no file.
        workers: The number of processes; by default, the cores that this process is allowed.
        scheduler: A Dask scheduler's address, or a `distributed.Client`, to use in their place.
        overwrite: Start afresh in a folder that holds another experiment.
        progress: Show a progress bar on stderr.
        **overrides: `n`, `target_se`, `replications`, `seed`, `sampler`, `design`, `loo`, `criteria`, `draws`,
            `method`, `beta`, `learner` (as `model` is given, for `[[learner]]` tables), and any parameter of the
            model, such as `dim` and `distance`. They override the file. A list is swept.

    Raises:
        InputError: Before any sampling, when the experiment, the model or the folder cannot be used.
        RunError: When the machine fails the run. The same call goes on from the blocks that were saved.
    """
    file = Path(experiment).expanduser() if isinstance(experiment, str | Path) else None
    processes = worker_count(workers)
    checked = plan(file or experiment or {}, model, overrides)
    path = Path(out or Path("results", file.stem if file else "run")).expanduser()
    subjects = subjects_of(filter(needs_coefficient, checked.cells)) if len(checked.settings.n) >= MIN_SIZES else []
    manifest = checked.manifest(path) | {"coefficients": fingerprints(subjects)}
    blocks = sum(-(-checked.cap // cell.block_size) for cell in checked.cells)
    with ExitStack() as stack:
        chosen = stack.enter_context(executor(min(processes, max(blocks, RUNS * len(subjects))), scheduler))
        preflight(checked.cells, chosen)
        store = stack.enter_context(opened(path, manifest, overwrite, partial(_check_nothing_is_lost, checked, path)))
        with progress_bar(progress) as report:
            outcomes = Schedule(checked, store, chosen).run(report)
        found = find_coefficients(subjects, store, chosen, progress)
        summary, limits = map(tables.whole, compare(outcomes, found))
        files = {
            "summary.csv": summary,
            "limits.csv": limits,
            **paired_tables(outcomes, store),
            **coefficient_files(found),
        }
        return publish(path, manifest, files, _replications(outcomes, store))


def _check_nothing_is_lost(experiment: Experiment, folder: Path, store: BlockStore) -> None:
    """Fewer replications may replace finished tables only while the blocks hold the rest."""
    held, target = read_manifest(folder), experiment.settings.target_se
    if held is None or not held["cells"]:
        return
    try:
        counts = dict(zip(held["cells"], map(int, tables.decode(folder / "summary.csv")["replications"]), strict=True))
    except (OSError, ValueError, KeyError):  # a damaged table holds nothing to lose
        return
    looser = target is not None and target > (held["experiment"]["target_se"] or 0)
    for cell in experiment.cells:
        count = counts.get(cell.description, 0)
        if (experiment.cap < count or (looser and count > FLOOR)) and not all(store.first(cell.shelf, count)):
            problem = f"{count:,} replications of {cell.description} with no blocks, and this run may make fewer"
            raise InputError(f"{folder} holds {problem}; {ADVICE} to replace them")


def _replications(outcomes: Sequence[Outcome], store: BlockStore) -> Iterator[tables.Row]:
    for outcome in outcomes:
        cell, blocks = outcome.cell, saved_blocks(store, outcome.cell, outcome.replications)
        for replication, row in enumerate(row for block in blocks for row in rows_in(block)):
            # An independent dataset is a scramble of its own.
            scramble = replication % SCRAMBLES if cell.design in SCRAMBLED else replication
            yield {"cell": cell.index, "replication": replication, "scramble": scramble} | row
