"""`simulate.run`: from an experiment to its results folder."""

import io
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from simulate.api.progress import progress_bar
from simulate.api.results import Results, publish
from simulate.comparison.rows import compare
from simulate.errors import InputError, RunError
from simulate.estimation.design import SCRAMBLES
from simulate.experiment.plan import Experiment, overridden, read_file
from simulate.experiment.sweeps import Catalogue
from simulate.runner import folder
from simulate.runner.block import row_of
from simulate.runner.executors import allowed_cores, executor
from simulate.runner.progress import Outcome
from simulate.runner.schedule import Schedule
from simulate.runner.store import BlockStore
from simulate.storage import tables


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
        **overrides: `n`, `target_se`, `replications`, `seed`, `sampler`, `design`, `loo`, and any parameter of the
            model, such as `dim` and `distance`. They override the file. A list is swept.

    Raises:
        InputError: Before any sampling, when the experiment, the model or the folder cannot be used.
        RunError: When the machine fails the run. The same call goes on from the blocks that were saved.
    """
    if workers is not None and (not isinstance(workers, int) or workers < 1):
        raise InputError(f"workers = {workers!r} is not valid; allowed: a whole number from 1 up")
    file = Path(experiment).expanduser() if isinstance(experiment, str | Path) else None
    checked = plan(file or experiment or {}, model, overrides)
    path = Path(out or Path("results", file.stem if file else "run")).expanduser()
    manifest = folder.manifest_of(checked, path)
    blocks = sum(-(-checked.cap // cell.block_size) for cell in checked.cells)
    with (
        executor(min(workers or allowed_cores(), blocks), scheduler) as chosen,
        folder.opened(path, manifest, overwrite) as store,
    ):
        with progress_bar(progress) as report:
            outcomes = Schedule(checked, store, chosen).run(report)
        summary, limits = (b"".join(tables.encode(rows)) for rows in compare(outcomes))
        results = Results(path, tables.decode(io.BytesIO(summary)), tables.decode(io.BytesIO(limits)), manifest)
        replications = tables.encode(_replications(outcomes, store))
        publish(results, {"replications.csv": replications, "summary.csv": [summary], "limits.csv": [limits]})
    return results


def plan(source: Any, model: Any, overrides: Mapping[str, Any]) -> Experiment:
    """The experiment in a file or a dict, under the overrides that are not None."""
    values = read_file(source) if isinstance(source, Path) else source
    merged = overridden(values, model, {key: value for key, value in overrides.items() if value is not None})
    # A path is relative to where it was written: the file, or the working folder.
    in_file = [table.get("name") for table in overridden(values, None, {})["model"]]
    from_file = isinstance(source, Path) and all(table.get("name") in in_file for table in merged["model"])
    return Experiment.of(merged, Catalogue.beside(source.parent if from_file else Path()))


def _replications(outcomes: Sequence[Outcome], store: BlockStore) -> Iterator[tables.Row]:
    """Read back a block at a time, so that memory does not grow with the run."""
    for outcome in outcomes:
        cell = outcome.cell
        for start in range(0, outcome.replications, cell.block_size):
            block = store.read(cell, start, min(cell.block_size, outcome.replications - start))
            if block is None:
                raise RunError(f"a block of cell {cell.index} was removed or damaged during the run")
            for replication, fit in enumerate(zip(*(values.tolist() for values in block[:4]), strict=True), start):
                # An independent dataset is a scramble of its own.
                scramble = replication % SCRAMBLES if cell.design == "sobol" else replication
                yield {"cell": cell.index, "replication": replication, "scramble": scramble} | row_of(cell, *fit)
