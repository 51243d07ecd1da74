"""The page: one file that needs no network and no scripts."""

import base64
import re
from typing import Any

import jinja2
import pandas as pd
import tomli_w

from simulate.report.canvas import Image
from simulate.report.columns import numbers
from simulate.report.listings import cell_listing, missed_target, outcomes, verdict_listing


def page(summary: pd.DataFrame, limits: pd.DataFrame, manifest: dict[str, Any], images: list[Image]) -> bytes:
    html = _template().render(
        models=summary["model"].unique().tolist(),
        totals=_totals(summary),
        counts=outcomes(limits).value_counts().to_dict(),
        verdicts=verdict_listing(summary, limits),
        images=images,
        cells=cell_listing(summary),
        diagnostics=_diagnostics(summary),
        experiment=manifest["experiment"],
        toml=_toml(manifest["experiment"]),
        versions=manifest["versions"],
    )
    return html.encode(errors="backslashreplace")


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("simulate.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    environment.filters["count_of"] = lambda count, noun: f"{count:,} {noun}{'' if count == 1 else 's'}"
    return environment.get_template("page.html")


def _totals(summary: pd.DataFrame) -> dict[str, int]:
    return {
        "cells": len(summary),
        "replications": int(summary["replications"].sum()),
        "failed": int(summary["failed"].sum()),
        "failed_cells": int((summary["failed"] > 0).sum()),
        "missed": int(missed_target(summary).sum()),
    }


def _diagnostics(summary: pd.DataFrame) -> dict[str, str]:
    """The worst value of each diagnostic, and its cell. The exact sampler has none."""
    divergences, r_hat, ess = (
        pd.Series(numbers(summary, name), index=summary["cell"]).dropna()
        for name in ("divergences", "r_hat_max", "ess_min")
    )
    found = {}
    if len(divergences):
        where = f", most in cell {divergences.idxmax()}" if divergences.any() else ""
        found["Divergences"] = f"{divergences.sum():,.0f}{where}"
    if len(r_hat):
        found["Largest R-hat"] = f"{r_hat.max():.3f}, in cell {r_hat.idxmax()}"
    if len(ess):
        found["Smallest effective sample size"] = f"{ess.min():,.0f}, in cell {ess.idxmin()}"
    return found


def _toml(experiment: dict[str, Any]) -> str:
    """The experiment as a file for `simulate run`."""
    given = _given(experiment)
    models = [tomli_w.dumps({"model": model}).replace("[model]", "[[model]]", 1) for model in given.pop("model")]
    text = "\n".join([tomli_w.dumps(given), *models])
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
