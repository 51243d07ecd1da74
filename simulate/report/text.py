"""Numbers and lists as the page, the terminal and LaTeX write them."""

import math
from collections.abc import Iterable, Sequence


def number(value: float, form: str = ".4f") -> str:
    return format(value, f"z{form}" if form[0] != "+" else f"+z{form[1:]}") if math.isfinite(value) else ""


def estimate(value: float, error: float) -> str:
    """value ± error, to the place of the error's second digit."""
    if not math.isfinite(value):
        return ""
    places = min(max(1 - math.floor(math.log10(error)), 0), 8) if 0 < error < math.inf else 4
    return " ± ".join(filter(None, [number(value, f".{places}f"), number(error, f".{places}f")]))


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def in_words(items: Iterable[str], most: int = 6) -> str:
    """a, b and c; or, of more than `most`, the first few and a count of the others."""
    words = list(items)
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def span(ascending: Sequence[str]) -> str:
    """The values of a swept number: all of a few, and the ends of many."""
    return in_words(ascending) if len(ascending) <= 3 else f"{ascending[0]} to {ascending[-1]}"


def sentence(phrase: str) -> str:
    return f"{phrase[:1].upper()}{phrase[1:]}."


def left_out(shown: int, total: int, things: str) -> str:
    return f"Only {shown:,} of {total:,} {things} are shown; the CSV file holds them all." if shown < total else ""
