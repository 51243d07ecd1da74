"""Checks of arguments. Each error names the argument, what is allowed and what came."""

import reprlib

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simulate.bounds import MAX_DISTANCE

type Array = NDArray[np.float64]


def refusal(name: str, allowed: str, value: object) -> ValueError:
    shown = " ".join(reprlib.repr(value.tolist() if isinstance(value, np.ndarray | np.generic) else value).split())
    return ValueError(f"{name} must be {allowed}, got {shown}")


def numbers(name: str, value: ArrayLike, low: float = -np.inf, high: float = np.inf, *, whole: bool = False) -> Array:
    """`value` as an array of finite numbers from `low` to `high`."""
    allowed = "an integer" if whole else "a finite number"
    if np.isfinite(low):
        allowed += f" from {low:g} to {high:g}" if np.isfinite(high) else f" of at least {low:g}"
    try:
        given = np.asarray(value)
    except ValueError:
        raise refusal(name, allowed, value) from None
    if given.dtype.kind not in "iuf":
        raise refusal(name, allowed, value)
    array = given.astype(np.float64)
    good = np.isfinite(array) & (low <= array) & (array <= high)
    if whole:
        good &= array == np.round(array)
    if not good.all():
        raise refusal(name, allowed, given[~good][0])
    return array


def number(name: str, value: float, low: float = -np.inf, high: float = np.inf, *, whole: bool = False) -> float:
    array = numbers(name, value, low, high, whole=whole)
    if array.ndim:
        raise refusal(name, "a single number", value)
    return float(array)


def integer(name: str, value: int, low: float, high: float = np.inf) -> int:
    return int(number(name, value, low, high, whole=True))


def vector(name: str, value: ArrayLike, length: int) -> Array:
    array = np.atleast_1d(numbers(name, value))
    if array.shape != (length,):
        raise refusal(name, f"of length {length}", value)
    return array


def true_mean(a0: float, f0: Array) -> Array:
    """m = a0·f(b0), all that Theorem 1 needs of the truth."""
    with np.errstate(over="ignore"):
        m = number("a0", a0) * f0
        distance = np.linalg.norm(m)
    if distance > MAX_DISTANCE * (1 + 1e-12):  # a unit b0 may round to just above 1
        raise refusal("the distance |a0|·‖f(b0)‖", f"at most {MAX_DISTANCE}", distance)
    return m
