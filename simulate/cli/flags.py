"""The text of a flag, turned into the value that an experiment file would hold."""

import tomllib
from collections.abc import Iterable
from decimal import Context, Decimal, localcontext
from typing import Any

from simulate.bounds import MAX_CELLS
from simulate.errors import InputError


def value(text: str | None) -> Any:
    """A TOML value. A bare word is a string, and validation then says whether one is allowed."""
    if text is None:
        return None
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):  # also an integer of thousands of digits, or as many brackets
        try:
            return float(text)  # .5 and 5. are numbers to everyone but TOML
        except ValueError:
            return text.strip()


def sweep(key: str, text: str | None) -> list[Any] | None:
    """Values between commas, each a number or a range start:stop:step that includes both ends."""
    if text is None:
        return None
    values: list[Any] = []
    for item in text.strip(" []").split(","):
        values += _range(key, item, MAX_CELLS - len(values)) if ":" in item else [value(item)]
    return values


def _range(key: str, text: str, room: int) -> list[float]:
    invalid = InputError(f"{key} = {text!r} is not valid; allowed: start:stop:step, with start ≤ stop and step > 0")
    try:
        start, stop, step = map(Decimal, [*text.split(":"), "1"][:3] if text.count(":") <= 2 else [])
    except (ArithmeticError, ValueError):
        raise invalid from None
    if not (all(number.is_finite() for number in (start, stop, step)) and step > 0 and stop >= start):
        raise invalid
    with localcontext(Context(traps=[])):  # an overflow gives infinity
        # Compared as a Decimal: making an int of 1e999999 takes many seconds.
        if (steps := (stop - start) / step) >= room:
            raise InputError(f"{key} = {text!r} has too many values; allowed: at most {MAX_CELLS:,} cells or rows")
        return [float(start + k * step) for k in range(int(steps) + 1)]


def assignments(texts: Iterable[str]) -> dict[str, Any]:
    """The parameters of `--set KEY=VALUE`."""
    values = {}
    for text in texts:
        key, equals, rest = (part.strip() for part in text.partition("="))
        if not (key and equals):
            raise InputError(f"--set {text!r} is not valid; allowed: KEY=VALUE, such as a0=2 or 'b0=[0.6, 0.8]'")
        if key in values:
            raise InputError(f"--set gives {key} twice; to sweep it, write {key}=[…, …]")
        values[key] = value(rest)
    return values
