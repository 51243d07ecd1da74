"""Sections as HTML: a page that needs no network and no scripts, or a fragment for a notebook."""

import base64
import re
from collections.abc import Iterable

import jinja2

from simulate.report.blocks import Section


def page(title: str, sections: Iterable[Section]) -> bytes:
    html = _template("page.html").render(title=title, sections=[one for one in sections if one.blocks])
    return html.encode(errors="backslashreplace")


def fragment(sections: Iterable[Section]) -> str:
    """Without links, since a notebook need not lie beside the files."""
    return _template("notebook.html").render(sections=[one for one in sections if one.blocks])


def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("simulate.report", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["minus"] = lambda text: re.sub(r"-(?=\d)", "−", text)
    return environment.get_template(name)
