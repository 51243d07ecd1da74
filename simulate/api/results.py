"""A finished results folder. Opening one reads CSV and JSON only: it unpickles nothing and runs nothing."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from simulate.errors import InputError, one_line
from simulate.storage import tables
from simulate.storage.files import locked, write_together
from simulate.storage.manifest import MANIFEST, Manifest, encode, read_manifest

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = {
    "summary.csv": ["cell", "model", "n", "sampler", "replications", "failed", "two_n_G", "two_n_G_se", "rlct"],
    "limits.csv": ["model", "measure", "limit", "limit_se", "half_width", "theory", "verdict", "note"],
    "replications.csv": ["cell", "replication", "status"],
}


@dataclass(frozen=True, eq=False)
class Results:
    """The tables of a run, as pandas DataFrames."""

    path: Path
    summary: "pd.DataFrame" = field(repr=False)
    limits: "pd.DataFrame" = field(repr=False)
    manifest: Manifest = field(repr=False)

    @cached_property
    def replications(self) -> "pd.DataFrame":
        """A row for each dataset, read on first use."""
        if (read_manifest(self.path) or {}).get("experiment") != self.manifest["experiment"]:
            raise InputError(f"{self.path} no longer holds this run, so its replications are gone")
        return _read(self.path / "replications.csv")

    @property
    def failed(self) -> int:
        """The number of failed fits."""
        return int(self.summary["failed"].sum())

    def write_report(self) -> Path:
        """Make the figures and `report.html` again from the tables, and return the page's path."""
        with locked(self.path):
            publish(load(self.path), {})
        return self.path / "report.html"


def load(folder: str | Path) -> Results:
    """Open a results folder."""
    folder = Path(folder).expanduser()
    manifest = read_manifest(folder)
    if manifest is None:
        unfinished = "; its run has not finished, and the same command goes on" if (folder / "blocks").is_dir() else ""
        raise InputError(f"{folder} is not a results folder: it has no valid {MANIFEST}{unfinished}")
    return Results(folder, _read(folder / "summary.csv"), _read(folder / "limits.csv"), manifest)


def _read(path: Path) -> "pd.DataFrame":
    try:
        table = tables.decode(path)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path} ({one_line(error)}); running the experiment again writes it") from None
    for column in _COLUMNS[path.name]:
        if column not in table:
            raise InputError(f"{path} has no column {column}; running the experiment again writes it")
    return table


def publish(results: Results, files: Mapping[str, Iterable[bytes]]) -> None:
    """Write `files`, the report and the manifest together, and remove the figures that no longer apply."""
    from simulate.report import render

    report = render(results.summary, results.limits, results.manifest)
    old = (read_manifest(results.path) or {}).get("report", [])
    results.manifest["report"] = list(report)
    contents = {**files, **{name: [content] for name, content in report.items()}, MANIFEST: [encode(results.manifest)]}
    write_together({results.path / name: chunks for name, chunks in contents.items()})
    for path in (results.path / "figures").glob("*"):
        if (name := f"figures/{path.name}") in old and name not in report:
            path.unlink()
