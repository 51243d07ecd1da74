"""Standard output and error that survive a reader who leaves, a full disk, and an encoding without Greek."""

import codecs
import io
import os
import sys
from collections.abc import Buffer, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import BinaryIO, TextIO

from simulate.errors import RunError

_SPELL_OUT = "simulate.spell_out"
_SPELLINGS = {
    "λ": "lambda",
    "μ": "mu",
    "ν": "nu",
    "β": "beta",
    "₀": "0",
    "±": "+/-",
    "−": "-",
    "·": "*",
    "×": "x",
    "‖": "||",
    "≤": "<=",
    "≥": ">=",
    "…": "...",
    "√": "sqrt ",
}


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    missing = error.object[error.start : error.end]
    return "".join(_SPELLINGS.get(character, ascii(character)[1:-1]) for character in missing), error.end


codecs.register_error(_SPELL_OUT, _spell_out)


def as_printed(text: str) -> str:
    """The text as standard output will show it, so that a table can be laid out by its true widths."""
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, _SPELL_OUT).decode(encoding)


class _Outlet(io.RawIOBase):
    """Passes bytes on until that fails, and discards them from then on."""

    def __init__(self, target: BinaryIO, essential: bool) -> None:
        self._target, self._essential = target, essential

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._target.isatty()

    def fileno(self) -> int:
        return self._target.fileno()

    def write(self, data: Buffer, /) -> int:
        if not (content := bytes(data)):  # libraries probe a stream with empty writes, and swallow the errors
            return 0
        try:
            self._target.write(content)
            self._target.flush()
        except OSError as error:
            # Python flushes the stream once more as it exits, and that must succeed.
            with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self.fileno())
            # A reader such as `head` closes the pipe because it has all that it wants.
            if self._essential and not isinstance(error, BrokenPipeError):
                raise RunError(f"cannot write to standard output: {error.strerror}") from None
        return len(content)


def _guarded(stream: TextIO | None, essential: bool) -> TextIO:
    if stream is None:  # closed before the command started
        return io.TextIOWrapper(io.BytesIO(), "utf-8", _SPELL_OUT)
    if not isinstance(stream, io.TextIOWrapper):  # a notebook's, or a StringIO
        return stream
    outlet = _Outlet(stream.buffer, essential)
    return io.TextIOWrapper(outlet, stream.encoding, _SPELL_OUT, write_through=True)  # type: ignore[type-var]


@contextmanager
def guarded_streams() -> Iterator[None]:
    """A closed pipe leaves the command and its exit status alone. Output that cannot be stored is a `RunError`."""
    with redirect_stdout(_guarded(sys.stdout, essential=True)), redirect_stderr(_guarded(sys.stderr, essential=False)):
        yield
