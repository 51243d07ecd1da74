"""The errors that users see as one line, with no traceback."""

import difflib
import textwrap
from collections.abc import Iterable


class InputError(ValueError):
    """The experiment, a model or a folder cannot be used as given. Nothing has been lost."""


class RunError(RuntimeError):
    """The machine let a run down, such as by a full disk. Finished blocks are kept."""


def choices(given: object, allowed: Iterable[str]) -> str:
    """List what is allowed, and suggest the nearest match to what was given."""
    allowed = list(allowed)
    nearest = difflib.get_close_matches(str(given).lower(), allowed, n=1)
    return f"allowed: {', '.join(allowed)}" + (f". Did you mean {nearest[0]}?" if nearest else "")


def one_line(error: BaseException) -> str:
    """The kind of an exception and the first paragraph of its message."""
    paragraph = str(error).strip().partition("\n\n")[0]
    return textwrap.shorten(f"{type(error).__name__}: {paragraph}", 300, placeholder=" …")
