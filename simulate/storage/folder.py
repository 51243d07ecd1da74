"""A results folder: whose it is, who is using it, and whether a run may go on in it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from simulate.errors import InputError
from simulate.storage.blocks import BlockStore
from simulate.storage.files import LOCK, PARTIAL, locked, write_atomically
from simulate.storage.manifest import MANIFEST, Manifest, encode, read_manifest
from simulate.storage.versions import PACKAGE, changes, library_versions

_BLOCKS = "blocks"
OF_A_RUN = ("summary.csv", "replications.csv", "limits.csv")
_OUR_NAMES = (
    *OF_A_RUN,
    "differences.csv",
    "selection.csv",
    "coefficients.csv",
    "curve.csv",
    MANIFEST,
    "report.html",
    "figures",
    _BLOCKS,
)
_NOBODYS = (LOCK, ".DS_Store", "Thumbs.db", "desktop.ini")
ADVICE = "choose another --out, or pass --overwrite"


@contextmanager
def opened(
    folder: Path, manifest: Manifest, overwrite: bool, check: Callable[[BlockStore], None] = lambda store: None
) -> Iterator[BlockStore]:
    """Hold the folder for a run, and give its blocks. Unless `overwrite`, `check` may refuse before anything changes.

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
            raise InputError(f"{folder} holds {difference}; {ADVICE} to replace it")
        if not overwrite:
            check(store)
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
        raise InputError(f"{folder} holds files that are not results, such as {other.name}; {ADVICE} to add to it")


def _files(path: Path) -> Iterator[Path]:
    """The files at or below `path`, less what a killed run or a file manager leaves."""
    for found in path.rglob("*") if path.is_dir() else [path]:
        if found.is_file() and found.name not in _NOBODYS and not found.name.endswith(PARTIAL):
            yield found


def _difference(of_blocks: Manifest | None, of_tables: Manifest | None, wanted: Manifest) -> str:
    if (held := of_blocks or of_tables) is None:
        return ""
    if held["cells"] and not wanted["cells"]:
        return "a run"
    if not held["cells"]:  # learning coefficients alone, which a run of the same models may take over
        return _other_coefficients(held, wanted, has_blocks=of_blocks is not None)
    settings = {key: wanted["experiment"][key] for key in ("seed", "sampler", "design", "loo", "criteria", "draws")}
    has_no_auto = str(held["versions"][PACKAGE]).startswith(("0.1.", "0.2."))
    if has_no_auto and (held["experiment"]["design"], settings["design"]) == ("sobol", "auto"):
        del settings["design"]  # `sobol` was the default
    if changed := changes({"criteria": False, **held["experiment"]}, settings):  # format 1 had no criteria
        return f"another experiment ({changed})"
    # Cells that an unfinished run added to finished tables may be dropped again.
    needed = of_tables["cells"] if of_tables and of_tables["cells"].keys() <= held["cells"].keys() else held["cells"]
    other_versions = changes(held["versions"], library_versions())
    if of_blocks and other_versions:
        return f"blocks from other library versions ({other_versions})"
    for description, fingerprint in held["cells"].items():
        if description in needed and description not in wanted["cells"]:
            return f"another experiment (it has the cell {description}, and this run does not)"
        if fingerprint != wanted["cells"].get(description, fingerprint):
            cause = "or its data has been edited since" + ", or the libraries have changed" * bool(other_versions)
            return f"another experiment (the model of the cell {description} {cause})"
    return ""


def _other_coefficients(held: Manifest, wanted: Manifest, has_blocks: bool) -> str:
    if changed := changes(held["experiment"], {"seed": wanted["experiment"]["seed"]}):
        return f"another experiment ({changed})"
    if has_blocks and (other_versions := changes(held["versions"], library_versions())):
        return f"blocks from other library versions ({other_versions})"
    for description, fingerprint in held.get("coefficients", {}).items():
        if description not in wanted.get("coefficients", {}):
            return f"another experiment (it has the learning coefficient of {description}, and this run does not)"
        if fingerprint != wanted["coefficients"][description]:
            return f"another experiment (the model {description.split()[0]} or its data has been edited since)"
    return ""
