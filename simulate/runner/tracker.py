"""One cell's way to its last block: which blocks count, and when it stops."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from simulate.estimation.design import SCRAMBLED, SCRAMBLES
from simulate.estimation.means import Means, Tally
from simulate.experiment.cells import Cell
from simulate.measures.diagnostics import Diagnostics
from simulate.measures.status import Status
from simulate.storage.blocks import Block
from simulate.values import Array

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
    design: str
    """The one that was used: `independent` too where no unfitted datasets corrected the means."""


class Tracker:
    """Takes blocks in any order, and counts them in theirs, so that nothing depends on which finished first."""

    def __init__(self, cell: Cell, cap: int, target_se: float | None) -> None:
        self.cell, self._cap, self._target_se, self._names = cell, cap, target_se, [m.name for m in cell.measures]
        self._tally = Tally(np.array([not measure.is_share for measure in cell.measures]), cell.has_rare_rows)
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
        self._tally.add(counted(block, self._names), block.controls)
        self._failed += int((block.rows["status"] != Status.OK.value).sum())
        divergences, r_hat, ess = (
            np.append(block.rows[name], old) for name, old in self._diagnostics._asdict().items()
        )
        total = math.nan if np.isnan(divergences).all() else np.nansum(divergences)
        self._diagnostics = Diagnostics(float(total), float(np.fmax.reduce(r_hat)), float(np.fmin.reduce(ess)))
        if self.count < self._cap and (self._target_se is None or self.count % SCRAMBLES):
            return
        means = self._tally.means()
        if self.cell.learner.method.has_kinks and block.controls.size:
            means = means.with_unseen_row(means.sd, self.count)
        excess = float(np.max(means.se[:2])) / (self._target_se or 1)
        # With a row that is not finite there is no mean, and more rows cannot bring one.
        if self.count == self._cap or (self.count >= FLOOR and not excess > 1):
            design = self.cell.design if self.cell.design in SCRAMBLED or self._tally.uses_controls else "independent"
            met = None if self._target_se is None else excess <= 1
            self.outcome = Outcome(
                self.cell, self._names, self.count, self._failed, met, means, self._diagnostics, design
            )
            self.expected = self.count
        elif self.count >= FLOOR or self.cell.design not in SCRAMBLED:  # whose many controls start late
            needed = self.count * min(np.nan_to_num(excess), 1e6) ** 2
            self.expected = min(SCRAMBLES * math.ceil(max(needed, self.count + 1, FLOOR) / SCRAMBLES), self._cap)


def counted(block: Block, names: Sequence[str]) -> Array:
    """These measures as (row, measure). A row that has no meaning is NaN, which leaves its cell with no mean."""
    has_meaning = np.array([[Status(status).has_meaning] for status in block.rows["status"]])
    return np.where(has_meaning, np.column_stack([block.rows[name] for name in names]), np.nan)


def first_estimate(cap: int, target_se: float | None) -> int:
    """The replications that a cell is sure to need."""
    return cap if target_se is None else min(cap, FLOOR)
