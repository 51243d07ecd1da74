"""One cell's way to its last block: which blocks count, and when it stops."""

import math
from typing import NamedTuple

import numpy as np

from simulate.estimation.design import SCRAMBLES
from simulate.estimation.means import Means, Tally
from simulate.experiment.plan import Cell
from simulate.measures.diagnostics import Diagnostics
from simulate.runner.block import OK, Block, names_of

FLOOR = 4 * SCRAMBLES
"""No cell stops for `target_se` with fewer replications: an early standard error is too often a lucky one."""


class Outcome(NamedTuple):
    cell: Cell
    names: list[str]
    replications: int
    failed: int
    target_met: bool | None
    means: Means
    diagnostics: Diagnostics


class Progress:
    """Takes blocks in any order, and counts them in theirs, so that nothing depends on which finished first."""

    def __init__(self, cell: Cell, cap: int, target_se: float | None) -> None:
        self.cell, self._cap, self._target_se, self._names = cell, cap, target_se, names_of(cell)
        # A corrected share could leave [0, 1].
        self._tally = Tally(np.array([name != "picks_null" for name in self._names]))
        self._early: dict[int, Block] = {}
        self._failed, self._diagnostics = 0, Diagnostics()
        self.claimed = 0
        self.expected = first_estimate(cap, target_se)
        self.outcome: Outcome | None = None

    @property
    def count(self) -> int:
        return self._tally.count

    def has_more(self, likely: bool) -> bool:
        """Whether there is a block to claim; if `likely`, one that will probably count."""
        return self.outcome is None and self.claimed < (self.expected if likely else self._cap)

    def claim(self) -> tuple[int, int]:
        """The start and the size of the next block."""
        start, self.claimed = self.claimed, min(self.claimed + self.cell.block_size, self._cap)
        return start, self.claimed - start

    def add(self, start: int, block: Block) -> None:
        self._early[start] = block
        while self.outcome is None and self.count in self._early:
            self._count_in(self._early.pop(self.count))

    def _count_in(self, block: Block) -> None:
        self._tally.add(block.measures, block.controls)
        self._failed += int((block.status != OK).sum())
        divergences, r_hat, ess = np.vstack([self._diagnostics, block.diagnostics]).T
        total = math.nan if np.isnan(divergences).all() else np.nansum(divergences)
        self._diagnostics = Diagnostics(float(total), float(np.fmax.reduce(r_hat)), float(np.fmin.reduce(ess)))
        may_stop = self._target_se is not None and self.count >= FLOOR and self.count % SCRAMBLES == 0
        if not may_stop and self.count < self._cap:
            return
        means = self._tally.means()
        excess = float(np.max(means.se[:2])) / (self._target_se or 1)
        # With a row that is not finite there is no mean, and more rows cannot bring one.
        if self.count == self._cap or not excess > 1:
            met = None if self._target_se is None else excess <= 1
            self.outcome = Outcome(self.cell, self._names, self.count, self._failed, met, means, self._diagnostics)
            self.expected = self.count
        else:
            self.expected = max(self.count + 1, math.ceil(min(self.count * min(excess, 1e6) ** 2, self._cap)))


def first_estimate(cap: int, target_se: float | None) -> int:
    """The replications that a cell is sure to need."""
    return cap if target_se is None else min(cap, FLOOR)
