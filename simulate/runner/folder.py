"""A results folder: whose it is, who is using it, and whether a run may go on in it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from simulate.errors import InputError
from simulate.experiment import Experiment
from simulate.files import PARTIAL, library_versions, write_atomically
from simulate.manifest import FORMAT, LOCK, MANIFEST, Manifest, encode, locked, read_manifest
from simulate.runner.blocks import BlockStore

_BLOCKS = "blocks"
_OUR_NAMES = ("summary.csv", "replications.csv", "limits.csv", MANIFEST, "report.html", "figures", _BLOCKS)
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
        of_blocks = read_manifest(folder / _BLOCKS)
        held = of_blocks or read_manifest(folder)
        if held and not overwrite and (difference := _difference(held, manifest, of_blocks is not None)):
            raise InputError(f"{folder} holds {difference}; {_ADVICE} to replace it")
        if overwrite or of_blocks is None:
            store.clear()
        for leftover in folder.rglob(f".*{PARTIAL}"):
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
    """The files at or below `path`, less what a killed run may leave."""
    for found in path.rglob("*") if path.is_dir() else [path]:
        if found.is_file() and found.name != LOCK and not found.name.endswith(PARTIAL):
            yield found


def _difference(held: Manifest, wanted: Manifest, has_blocks: bool) -> str:
    if changes := _changes(held["experiment"], wanted["experiment"], ["seed", "sampler", "design", "loo"]):
        return f"another experiment ({changes})"
    for description, fingerprint in held["cells"].items():
        if description not in wanted["cells"]:
            return f"another experiment (it has the cell {description}, and this run does not)"
        if fingerprint != wanted["cells"][description]:
            return f"another experiment (the model {description.split()[0]} has been edited since)"
    if has_blocks and (changes := version_changes(held)):
        return f"blocks from other library versions ({changes})"
    return ""


def version_changes(held: Manifest) -> str:
    return _changes(held["versions"], library_versions(), list(library_versions()))


def _changes(old: dict[str, Any], new: dict[str, Any], keys: list[str]) -> str:
    return ", ".join(f"{key} is {old.get(key)} there and {new[key]} here" for key in keys if old.get(key) != new[key])
