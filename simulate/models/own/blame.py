"""What goes wrong in a user's code, as one line in the user's terms, with its place."""

import logging
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from simulate.errors import InputError, one_line
from simulate.models.model import Tensor
from simulate.models.own.model import OwnModel

_MEMBERS = ("<module>", "learner", "truth", "inputs", "y_shape", "theory")


@contextmanager
def users_code(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {line_of(error)}{error}") from None
    except Exception as error:
        raise InputError(f"{name}: {line_of(error)}{one_line(error)}") from error


@contextmanager
def pytensor_on_our_terms() -> Iterator[None]:
    """float64 whatever the user's .pytensorrc says, a record of the line that makes each variable, and no chatter."""
    import pytensor

    level = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with (
            pytensor.config.change_flags(floatX="float64", traceback__limit=40),
            warnings.catch_warnings(action="ignore"),
        ):
            yield
    finally:
        logging.disable(level)


def line_of(error: BaseException) -> str:
    """Where the user's method raised it, or nothing."""
    frames = traceback.walk_tb(error.__traceback__)
    lines = [
        line
        for frame, line in frames
        if frame.f_code.co_name in _MEMBERS and frame.f_globals.get("__name__") != OwnModel.__module__
    ]
    return f"line {lines[0]}: " if lines else ""


def line_that_makes(variable: Tensor, own: OwnModel) -> str:
    """Where `learner` declared a variable, or nothing."""
    code = own.learner.__code__
    frames = (frame for trace in getattr(variable.tag, "trace", ()) for frame in trace)
    lines = [line for file, line, name, _ in frames if (file, name) == (code.co_filename, code.co_name)]
    return f"line {lines[0]}: " if lines else ""


def came_through(error: BaseException, function: object) -> bool:
    code = getattr(function, "__code__", None)
    return any(frame.f_code is code for frame, _ in traceback.walk_tb(error.__traceback__))
