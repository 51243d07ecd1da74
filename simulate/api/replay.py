"""`simulate.replay`: the dataset and the posterior behind one row of a results folder."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from simulate.api.results import Results, load
from simulate.errors import InputError, RunError
from simulate.experiment.cells import Cell
from simulate.experiment.plan import Experiment
from simulate.experiment.sweeps import Catalogue
from simulate.models import MODELS
from simulate.models.own.file import ModelFile
from simulate.models.own.model import OwnModel, is_own_class
from simulate.runner.executors import executor, result_of
from simulate.runner.refit import MAX_LOG_LIKELIHOOD, refit
from simulate.storage.files import write_together
from simulate.storage.versions import changes, library_versions
from simulate.values import listed

if TYPE_CHECKING:
    import pandas as pd

_FILES = ("dataset.csv", "posterior.nc")


class Replay(NamedTuple):
    dataset: "pd.DataFrame"
    posterior: Any
    """An ArviZ DataTree."""
    row: dict[str, Any]
    """The status, measures and diagnostics, as in `replications.csv`."""
    notes: list[str]
    """Anything that keeps this from being the whole of the very fit."""


def replay(
    folder: str | Path,
    cell: int,
    replication: int,
    out: str | Path | None = None,
    *,
    model: Any = None,
    overwrite: bool = False,
) -> Replay:
    """Fit one row again, and with `out` write `dataset.csv` and `posterior.nc` there.

    A model from a file is run from that file, if its density and its inputs are unchanged.
    A model that was an object, as the truth or as a learner, must be given again as `model`; several, as a list.
    """
    import pandas as pd

    paths = [Path(out).expanduser() / name for name in _FILES] if out else []
    for path in paths:
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists; choose another --out, or pass --overwrite")
    results = load(folder)
    chosen = _cell(results, cell, replication, model)
    with executor(1) as pool:
        future = pool.submit(refit, chosen, replication)
        import arviz_base  # while the worker starts

        columns, row, groups = result_of(future, "the fit could not be run")
    notes = list(_doubts(results, cell, replication, row))
    if "log_likelihood" not in groups:
        notes.append(f"the log-likelihood is left out, since draws × n is over {MAX_LOG_LIKELIHOOD:,}")
    replayed = Replay(pd.DataFrame(dict(columns)), arviz_base.from_dict(groups), row, notes)
    if paths:
        _save(replayed, *paths)
    return replayed


def _doubts(results: Results, cell: int, replication: int, row: dict[str, Any]) -> Iterator[str]:
    if changed := _other_versions(results):
        yield f"the numbers may differ, since {changed}"
    if (results.path / "replications.csv").exists():
        rows = results.replications
        for stored in rows["two_n_T"][rows["cell"].eq(cell) & rows["replication"].eq(replication)]:
            if abs(stored - row["two_n_T"]) > 1e-6:
                yield f"the row has two_n_T = {stored:.4f}, so this is not its chain; was it run on another machine?"


def _save(replayed: Replay, dataset: Path, posterior: Path) -> None:
    text = replayed.dataset.to_csv(index=False, lineterminator="\n").encode()
    try:
        write_together({dataset: [text], posterior: [replayed.posterior.to_netcdf(engine="h5netcdf")]})
    except OSError as error:
        raise RunError(f"cannot write to {dataset.parent}: {error.strerror}") from error


def _cell(results: Results, index: int, replication: int, model: Any) -> Cell:
    if results.summary.empty:
        raise InputError(f"{results.path} holds learning coefficients, which have no datasets to replay")
    counts = dict(zip(results.summary["cell"], results.summary["replications"], strict=True))
    if index not in counts:
        raise InputError(f"cell = {index} is not valid; allowed: 0 to {max(counts)}")
    if replication not in range(counts[index]):
        raise InputError(f"replication = {replication} is not valid; allowed in cell {index}: 0 to {counts[index] - 1}")
    values = {key: value for key, value in results.manifest["experiment"].items() if value is not None}
    objects = [type(given) if isinstance(given, OwnModel) else given for given in listed(model)]
    classes = {given.__name__: given for given in objects if is_own_class(given)}
    for key in values.keys() & {"model", "learner"}:
        values[key] = [
            table | {"name": _found(table["name"], classes)} if "name" in table else table for table in values[key]
        ]
    try:
        cell = Experiment.of(values, Catalogue(lambda name: _model_file(results, name))).cells[index]
    except InputError as error:
        raise InputError(f"cannot rebuild the experiment: {error}") from None
    fingerprint = results.manifest["cells"].get(cell.description)
    if fingerprint is None or (fingerprint != cell.fingerprint and not _other_versions(results)):
        names = " or ".join(filter(None, [cell.name, cell.learner.name]))
        raise InputError(f"the model {names} or its data has been edited since the run, so its fits are gone")
    return cell


def _found(name: str, classes: Mapping[str, type[OwnModel]]) -> str | type[OwnModel]:
    if name not in classes and name not in MODELS and ".py:" not in name:
        raise InputError(f"the model {name} was an object, so it needs simulate.replay(…, model=…)")
    return classes.get(name, name)


def _other_versions(results: Results) -> str:
    return changes(results.manifest["versions"], library_versions())


def _model_file(results: Results, name: str) -> ModelFile:
    """Under other versions a model's fingerprint tells nothing, so then its text must be as it was."""
    recorded = results.manifest.get("model_files", {}).get(name, {})
    file = ModelFile.read(results.path.resolve() / recorded.get("path", name))
    if _other_versions(results) and file.digest != recorded.get("digest"):
        raise InputError(f"{name} has been edited since the run, and the libraries have changed too")
    return file
