"""A finished results folder. Opening one reads CSV and JSON only: it unpickles nothing and runs nothing."""

import io
import warnings
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from simulate.errors import InputError, RunError, one_line
from simulate.storage import tables
from simulate.storage.files import locked, write_together
from simulate.storage.folder import OF_A_RUN
from simulate.storage.manifest import MANIFEST, Manifest, encode, read_manifest

if TYPE_CHECKING:
    import pandas as pd

    from simulate.report.run import Run

_COLUMNS = {
    "summary.csv": ["cell", "model", "n", "sampler", "design", "replications", "failed", "target_met", "two_n_G"],
    "limits.csv": ["model", "measure", "limit", "limit_se", "half_width", "theory", "verdict", "note"],
    "replications.csv": ["cell", "replication", "status"],
    "coefficients.csv": ["model", "rlct", "rlct_low", "rlct_high", "rlct_theory", "verdict", "note"],
    "curve.csv": ["model", "n", "slope", "slope_se"],
}


@dataclass(frozen=True, eq=False)
class Results:
    """The tables of a run, as pandas DataFrames. After `simulate.coefficient`, `summary` and `limits` are empty."""

    path: Path
    summary: "pd.DataFrame" = field(repr=False)
    limits: "pd.DataFrame" = field(repr=False)
    manifest: Manifest = field(repr=False)
    further: "Mapping[str, pd.DataFrame]" = field(repr=False, default_factory=dict)
    """Any other tables of the run, by file name."""

    @cached_property
    def replications(self) -> "pd.DataFrame":
        """A row for each dataset, read on first use."""
        if (read_manifest(self.path) or {}).get("experiment") != self.manifest["experiment"]:
            raise InputError(f"{self.path} no longer holds this run, so its replications are gone")
        return _read(self.path / "replications.csv")

    @property
    def differences(self) -> "pd.DataFrame | None":
        """Each learner less the first, paired by dataset. None with fewer than two learners."""
        return self.further.get("differences.csv")

    @property
    def selection(self) -> "pd.DataFrame | None":
        """How often each criterion picks each learner. None with fewer than two learners."""
        return self.further.get("selection.csv")

    @property
    def coefficients(self) -> "pd.DataFrame | None":
        """A row for each model whose learning coefficient was sought. None in a run that needed none."""
        return self.further.get("coefficients.csv")

    @property
    def curve(self) -> "pd.DataFrame | None":
        """The free energy and its slope over n, for each of those models."""
        return self.further.get("curve.csv")

    @property
    def failed(self) -> int:
        """The number of failed fits."""
        return 0 if self.summary.empty else int(self.summary["failed"].sum())

    def write_report(self, x: str | None = None) -> Path:
        """Make the figures, `report.html` and `summary.tex` again from the tables, and return the page's path.

        Args:
            x: The swept number to put on the figures' x axis, in place of the default.
        """
        with locked(self.path):
            faults = _write(load(self.path), {}, x)
        if faults:
            raise RunError(_incomplete(self.path, faults))
        return self.path / "report.html"

    def as_run(self, x: str | None = None) -> "Run":
        """The tables as the report and the terminal read them."""
        from simulate.report.run import Run

        return Run.of(self.summary, self.limits, self.manifest, self.further, x)

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        from simulate.report import notebook, notebook_of_coefficients

        return notebook_of_coefficients(self.further, self.manifest) if self.summary.empty else notebook(self.as_run())


def load(folder: str | Path) -> Results:
    """Open a results folder."""
    import pandas as pd

    folder = Path(folder).expanduser()
    manifest = read_manifest(folder)
    if manifest is None:
        unfinished = "; its run has not finished, and the same command goes on" if (folder / "blocks").is_dir() else ""
        raise InputError(f"{folder} is not a results folder: it has no valid {MANIFEST}{unfinished}")
    text = _text_parameters(manifest)
    summary, limits = (
        _read(folder / name, text) if manifest["cells"] else pd.DataFrame() for name in ("summary.csv", "limits.csv")
    )
    further = {name: _read(folder / Path(name).name, text) for name in manifest.get("tables", [])}
    return Results(folder, summary, limits, manifest, further)


def _text_parameters(manifest: Manifest) -> set[str]:
    """Those that the experiment sets to text. Release 0.1.0 did not mark text such as 007 in its tables."""
    from simulate.values import listed

    models = manifest["experiment"].get("model", [])
    return {key for table in models for key, value in table.items() if str in map(type, listed(value))}


def _read(path: Path, text: Collection[str] = ()) -> "pd.DataFrame":
    try:
        table = tables.decode(path, text)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path} ({one_line(error)}); running the experiment again writes it") from None
    for column in _COLUMNS.get(path.name, []):
        if column not in table:
            raise InputError(f"{path} has no column {column}; running the experiment again writes it")
    return table


def publish(
    folder: Path, manifest: Manifest, files: Mapping[str, bytes], replications: Iterable[tables.Row] | None = None
) -> Results:
    """Write the tables, the report and the manifest together. A fault in the report warns, and costs no table.

    The result holds `files` as a reader gets them. The replications may be many, and are only streamed to disk.
    """
    import pandas as pd

    read = {name: tables.decode(io.BytesIO(content)) for name, content in files.items()}
    summary, limits = (read.pop(name, pd.DataFrame()) for name in ("summary.csv", "limits.csv"))
    results = Results(folder, summary, limits, manifest, read)
    streamed = {} if replications is None else {"replications.csv": tables.encode(replications)}
    if faults := _write(results, {**streamed, **{name: [content] for name, content in files.items()}}):
        warnings.warn(_incomplete(folder, faults), RuntimeWarning, stacklevel=3)
    return results


def _incomplete(folder: Path, faults: list[str]) -> str:
    return f"the tables in {folder} are whole, but a part of the report could not be made ({'; '.join(faults)})"


def _write(results: Results, files: Mapping[str, Iterable[bytes]], x: str | None = None) -> list[str]:
    """Returns the report's faults."""
    folder, manifest = results.path, results.manifest
    report, faults = _report(results, x)
    before = _made(read_manifest(folder) or {})
    manifest |= {"tables": list(results.further), "report": list(report)}
    contents = {**files, **{name: [content] for name, content in report.items()}, MANIFEST: [encode(manifest)]}
    write_together({folder / name: chunks for name, chunks in contents.items()})
    # What an earlier run or report made, and this one did not, would now show other numbers than the tables.
    for path in (*folder.glob("*"), *folder.glob("figures/*")):
        if path.relative_to(folder).as_posix() in before - _made(manifest) and not _is_users_own(path):
            path.unlink()
    return faults


def _made(manifest: Manifest) -> set[str]:
    return {*manifest.get("report", []), *manifest.get("tables", []), *(OF_A_RUN if manifest.get("cells") else ())}


def _report(results: Results, x: str | None) -> tuple[dict[str, bytes], list[str]]:
    try:
        from simulate.report import render, render_coefficients

        has_cells = results.manifest["cells"]
        files, faults = (
            render(results.as_run(x)) if has_cells else render_coefficients(results.further, results.manifest)
        )
    except InputError:
        raise
    except Exception as error:
        return {}, [one_line(error)]
    return {name: content for name, content in files.items() if not _is_users_own(results.path / name)}, faults


def _is_users_own(path: Path) -> bool:
    """A summary.tex that someone wrote beside their results is never replaced."""
    from simulate.report.latex import NAME, SIGNATURE

    return path.name == NAME and path.is_file() and not path.read_bytes().startswith(SIGNATURE.encode())
