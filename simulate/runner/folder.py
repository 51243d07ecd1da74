"""A results folder: whose it is, who is using it, and whether a run may go on in it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from simulate.errors import InputError
from simulate.experiment.plan import Experiment
from simulate.runner.store import BlockStore
from simulate.storage.files import LOCK, PARTIAL, locked, write_atomically
from simulate.storage.manifest import FORMAT, MANIFEST, Manifest, encode, read_manifest
from simulate.storage.versions import changes, library_versions

_BLOCKS = "blocks"
_OUR_NAMES = ("summary.csv", "replications.csv", "limits.csv", MANIFEST, "report.html", "figures", _BLOCKS)
_NOBODYS = (LOCK, ".DS_Store", "Thumbs.db", "desktop.ini")
_ADVICE = "choose another --out, or pass --overwrite"


def manifest_of(experiment: Experiment, folder: Path) -> Manifest:
    files = {
        name: {"path": Path(os.path.relpath(file.path.resolve(), folder.resolve())).as_posix(), "digest": file.digest}
        for name, file in experiment.files.items()
    }
    return {
        "format": FORMAT,
        "experiment": experiment.record(),
        "versions": library_versions(),
        "model_files": files,
        "cells": {cell.description: cell.model.fingerprint(cell.n) for cell in experiment.cells},
    }


@contextmanager
def opened(folder: Path, manifest: Manifest, overwrite: bool) -> Iterator[BlockStore]:
    """Hold the folder for a run, and give its blocks.

    `blocks/manifest.json` describes the blocks from the start; the one at the top changes only with the tables.
    """
    store = BlockStore(folder / _BLOCKS)
    try:
        _check_owner(folder, overwrite)
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot use {folder} as a results folder: {error.strerror}") from None
    with locked(folder):
        of_blocks, of_tables = read_manifest(folder / _BLOCKS), read_manifest(folder)
        if not overwrite and (difference := _difference(of_blocks, of_tables, manifest)):
            raise InputError(f"{folder} holds {difference}; {_ADVICE} to replace it")
        if overwrite or of_blocks is None:
            store.clear()
        for place in ("", "figures/", f"{_BLOCKS}/**/"):
            for leftover in folder.glob(f"{place}.*{PARTIAL}"):
                leftover.unlink()
        write_atomically(folder / _BLOCKS / MANIFEST, [encode(manifest)])
        yield store


def _check_owner(folder: Path, overwrite: bool) -> None:
    if any([read_manifest(folder), read_manifest(folder / _BLOCKS)]):
        return
    for name in _OUR_NAMES:
        if clash := next(_files(folder / name), None):
            raise InputError(f"{clash} was not written by simulate, which never replaces it; choose another --out")
    if not overwrite and (other := next(_files(folder), None)) and other != folder:
        raise InputError(f"{folder} holds files that are not results, such as {other.name}; {_ADVICE} to add to it")


def _files(path: Path) -> Iterator[Path]:
    """The files at or below `path`, less what a killed run or a file manager leaves."""
    for found in path.rglob("*") if path.is_dir() else [path]:
        if found.is_file() and found.name not in _NOBODYS and not found.name.endswith(PARTIAL):
            yield found


def _difference(of_blocks: Manifest | None, of_tables: Manifest | None, wanted: Manifest) -> str:
    if (held := of_blocks or of_tables) is None:
        return ""
    settings = {key: wanted["experiment"][key] for key in ("seed", "sampler", "design", "loo")}
    if changed := changes(held["experiment"], settings):
        return f"another experiment ({changed})"
    # Cells that an unfinished run added to finished tables may be dropped again.
    needed = of_tables["cells"] if of_tables and of_tables["cells"].keys() <= held["cells"].keys() else held["cells"]
    for description, fingerprint in held["cells"].items():
        if description in needed and description not in wanted["cells"]:
            return f"another experiment (it has the cell {description}, and this run does not)"
        if fingerprint != wanted["cells"].get(description, fingerprint):
            return f"another experiment (the model {description.split()[0]} has been edited since)"
    if of_blocks and (changed := changes(held["versions"], library_versions())):
        return f"blocks from other library versions ({changed})"
    return ""
