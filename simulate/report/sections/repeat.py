"""The experiment as a file, and the versions that its numbers came from."""

import re
from collections.abc import Mapping
from typing import Any

import tomli_w

from simulate.report.blocks import Code, Definitions, Paragraph, Section
from simulate.report.run import Run
from simulate.storage.manifest import Manifest


def repeat(run: Run) -> Section:
    return repeating(run.manifest, "run")


def repeating(manifest: Manifest, command: str) -> Section:
    how = f"Save this as experiment.toml, and run “simulate {command} experiment.toml”."
    if manifest.get("model_files"):
        how += " The path of a model's file is relative to that file."
    blocks = (
        Paragraph(how),
        Code(as_toml(manifest["experiment"])),
        Paragraph("The numbers came from these versions:"),
    )
    return Section("repeat", "Repeating the run", [*blocks, Definitions(manifest["versions"])])


def as_toml(experiment: Mapping[str, Any]) -> str:
    given = _given(experiment)
    lists = {key: value for key, value in given.items() if isinstance(value, list) and dict in map(type, value)}
    tables = [
        tomli_w.dumps({key: table}).replace(f"[{key}]", f"[[{key}]]", 1) for key in lists for table in given.pop(key)
    ]
    text = "\n".join([tomli_w.dumps(given), *tables])
    # tomli-w gives each item of a list a line. It escapes the line breaks in strings, so these are all its own.
    for pattern, replacement in ((r"\[\n +", "["), (r",\n *\]", "]"), (r",\n +", ", ")):
        text = re.sub(pattern, replacement, text)
    return text


def _given(value: Any) -> Any:
    """TOML has no null: an unset key is left out."""
    if isinstance(value, dict):
        return {key: _given(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [_given(item) for item in value]
    return value
