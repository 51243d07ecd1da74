"""How a model's means approach their limits as n grows."""

from typing import NamedTuple

import numpy as np

from simulate.values import Array


class Term(NamedTuple):
    """n^(-power) · (log n)^log_power: one term of the gap between finite n and the limit."""

    power: float
    log_power: float = 0

    def at(self, n: Array) -> Array:
        return np.asarray(n**-self.power * np.log(n + 1) ** self.log_power)


class Tabulated(NamedTuple):
    """A term that was measured: the gap between the free energy's slope and the learning coefficient."""

    log_n: Array
    values: Array
    power: float = 0
    """It may be as slow as a logarithm."""

    def at(self, n: Array) -> Array:
        return np.interp(np.log(n), self.log_n, self.values)


type Rate = tuple[Term | Tabulated, Term]

REGULAR: Rate = (Term(1), Term(2))
LOGARITHMIC: Rate = (Term(0, -1), Term(0, -2))


class Convergence(NamedTuple):
    rate: Rate = LOGARITHMIC
    """The slowest is the safe default."""
    onset: float = 1
    """The n from which the rate can be trusted. Below it, a mean can be flat in n and far from its limit."""
