"""`simulate.coefficient`: the learning coefficient of each model of an experiment, without data."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from simulate.api.progress import progress_bar
from simulate.api.results import Results, publish
from simulate.comparison.coefficients import coefficient_tables
from simulate.errors import InputError
from simulate.experiment.checks import FREE_FOR_PARAMETERS
from simulate.experiment.plan import plan
from simulate.experiment.settings import Settings
from simulate.experiment.subjects import Subject, fingerprints, subjects_of
from simulate.geometry.coefficient.rounds import RUNS, Coefficient
from simulate.runner.coefficients import Coefficients, refuse_large
from simulate.runner.executors import Executor, executor, worker_count
from simulate.runner.preflight import preflight
from simulate.storage import tables
from simulate.storage.blocks import BlockStore
from simulate.storage.folder import opened
from simulate.storage.manifest import read_manifest


def coefficient(
    experiment: str | Path | Mapping[str, Any] | None = None,
    /,
    *,
    model: Any = None,
    seed: int | None = None,
    out: str | Path | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    overwrite: bool = False,
    progress: bool = True,
    **parameters: Any,
) -> Results:
    """Find the learning coefficient of each model. The result's tables are `coefficients` and `curve`.

    Args:
        experiment: A TOML file, or a dict with the same keys. Only its models and its seed are used.
        model: A model, in any form that `simulate.run` takes.
        seed: Of the annealing. It overrides the file.
        out: The results folder: `results/<the file's stem>` by default, and `results/coefficient` with no file. Where
            that default holds a run, `-coefficient` is added to its name.
        workers: The number of processes; by default, the cores that this process is allowed.
        scheduler: A Dask scheduler's address, or a `distributed.Client`, to use in their place.
        overwrite: Start afresh in a folder that holds another experiment.
        progress: Show a progress bar on stderr.
        **parameters: Any parameter of the model. They override the file. A list is swept.

    Raises:
        InputError: Before any annealing, when the experiment, the model or the folder cannot be used.
        RunError: When the machine fails the run. The same call goes on from the rounds that were saved.
    """
    for key in parameters.keys() & Settings.model_fields.keys() - FREE_FOR_PARAMETERS:
        raise InputError(f"{key} is a setting of simulate run; a learning coefficient needs no data and no sampler")
    file, processes = (
        Path(experiment).expanduser() if isinstance(experiment, str | Path) else None,
        worker_count(workers),
    )
    checked = plan(file or experiment or {}, model, {**parameters, "seed": seed})
    subjects, path = subjects_of(checked.cells), Path(out).expanduser() if out else _default_folder(file)
    manifest = checked.manifest(path) | {"cells": {}, "coefficients": fingerprints(subjects)}
    manifest["experiment"] = {key: manifest["experiment"][key] for key in ("seed", "model")}
    with ExitStack() as stack:
        chosen = stack.enter_context(executor(min(processes, RUNS * len(subjects)), scheduler))
        preflight(checked.cells, chosen)
        refuse_large(subjects, chosen)
        store = stack.enter_context(opened(path, manifest, overwrite))
        return publish(path, manifest, coefficient_files(find_coefficients(subjects, store, chosen, progress)))


def _default_folder(file: Path | None) -> Path:
    folder = Path("results", file.stem if file else "coefficient")
    held = read_manifest(folder / "blocks") or read_manifest(folder)
    return folder.with_name(f"{folder.name}-coefficient") if held and held["cells"] else folder


def find_coefficients(
    subjects: Sequence[Subject], store: BlockStore, chosen: Executor, progress: bool
) -> dict[Subject, Coefficient]:
    with progress_bar(progress and bool(subjects), "annealing steps") as report:
        return Coefficients(subjects, store, chosen).run(report)


def coefficient_files(found: Mapping[Subject, Coefficient]) -> dict[str, bytes]:
    return {name: tables.whole(rows) for name, rows in coefficient_tables(found).items() if rows}
