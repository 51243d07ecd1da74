"""How far a move may go where the residuals are flat: the scales s, tuned to the model as t rises.

No one scale serves. Near a singularity a particle needs a small one, and along a flat direction a large one. So each
move draws its own from a menu, independently of the particle, and an entry is drawn as often as it has lately helped.
"""

import numpy as np

from simulate.geometry.coefficient.landscape import Indices
from simulate.values import Array

LEVELS = 10
"""The menu has this many multiples of a fixed spread, and then as many of the distance between particles."""
LARGEST = 6
"""The largest multiple."""
MEMORY = 0.8
"""What the experience so far counts for after each new move."""
EXPLORATION = 0.15
"""The share of the moves that is spread evenly over the menu."""


class Scales:
    def __init__(self, spread: Array) -> None:
        self._spread = spread
        self._tried, self._jumped = np.ones(2 * LEVELS), np.full(2 * LEVELS, 1e-2)

    @property
    def merit(self) -> float:
        """The mean jump of the moves that it would draw now."""
        return float(self._shares() @ (self._jumped / self._tried))

    def _shares(self) -> Array:
        favour = (self._jumped / self._tried + 1e-12) ** 2
        return np.asarray((1 - EXPLORATION) * favour / favour.sum() + EXPLORATION / len(favour))

    def draw(self, count: int, least: float, cloud: Array, rng: np.random.Generator) -> tuple[Indices, Array]:
        """Entries and their scales, for `count` moves among particles like `cloud`. `least` is the least multiple."""
        entries = rng.choice(2 * LEVELS, count, p=self._shares())
        depth = ((entries % LEVELS + rng.random(count)) / LEVELS)[:, None]
        fixed = LARGEST * self._spread * (least / LARGEST) ** depth
        # The spread of three particles gives each coordinate a scale of its own.
        apart = np.maximum(cloud[rng.integers(len(cloud), size=(3, count))].std(axis=0, ddof=1), least * self._spread)
        return entries, np.where(entries[:, None] < LEVELS, fixed, LARGEST * apart * 200.0**-depth)

    def learn(self, entries: Indices, jumps: Array) -> None:
        self._tried = MEMORY * self._tried + np.bincount(entries, minlength=2 * LEVELS)
        self._jumped = MEMORY * self._jumped + np.bincount(entries, jumps, minlength=2 * LEVELS)
