"""How a model's means approach their limits as n grows."""

from typing import NamedTuple


class Term(NamedTuple):
    """n^(-power) · (log n)^log_power: one term of the gap between finite n and the limit."""

    power: float
    log_power: float = 0


type Rate = tuple[Term, Term]

REGULAR: Rate = (Term(1), Term(2))
LOGARITHMIC: Rate = (Term(0, -1), Term(0, -2))


class Convergence(NamedTuple):
    rate: Rate = LOGARITHMIC
    """The slowest is the safe default."""
    onset: float = 1
    """The n from which the rate can be trusted. Below it, a mean can be flat in n and far from its limit."""
