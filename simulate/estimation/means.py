"""The mean of each measure over a cell's replications, with its standard error, in constant memory."""

from typing import NamedTuple

import numpy as np

from simulate.estimation.controls import QUADRATIC
from simulate.estimation.design import SCRAMBLES
from simulate.values import Array

_ROWS_PER_CONTROL = 16
_MIN_ROWS = 4 * SCRAMBLES  # with fewer, the corrected rows are too skewed for their spread to be trusted


class Means(NamedTuple):
    """An entry for each measure. A measure with a row that is not finite is NaN."""

    mean: Array
    se: Array
    raw: Array


class Tally:
    """Sums of products of (1, controls, measures), for each scramble.

    Independent datasets have no controls and no scrambles: there each row is a group of its own.
    """

    def __init__(self, controlled: Array) -> None:
        """`controlled` says for each measure whether the control variates may correct it."""
        self.count = 0
        self._controlled = controlled
        self._finite = np.ones(len(controlled), dtype=bool)
        self._products = np.zeros((0, 0, 0))

    def add(self, measures: Array, controls: Array) -> None:
        """The next replications, in order."""
        self._finite &= np.isfinite(measures).all(axis=0)
        rows = np.column_stack([np.ones(len(measures)), controls, np.nan_to_num(measures, posinf=0, neginf=0)])
        if not self.count:
            self._products = np.zeros((SCRAMBLES, rows.shape[1], rows.shape[1]))
        for replication, row in enumerate(rows, self.count):
            self._products[replication % SCRAMBLES] += np.outer(row, row)
        self.count += len(rows)

    def means(self) -> Means:
        first = self._products.shape[1] - len(self._controlled)
        products = self._products[: self.count]
        sizes, sums = products[:, 0, 0], products[:, 0, first:]
        mean = raw = sums.sum(axis=0) / self.count
        if first == 1:
            groups, squares = self.count, np.diag(products.sum(axis=0))[1:] - self.count * raw**2
        else:
            used = min(first - 1, self.count // _ROWS_PER_CONTROL) if self.count >= _MIN_ROWS else 0
            sums = sums - self._controlled * self._corrections(1 + used, first) if used else sums
            mean = sums.sum(axis=0) / self.count
            groups, squares = len(sizes), ((sums - np.outer(sizes, mean)) ** 2).sum(axis=0)
            squares /= (1 - used / self.count) ** 2  # for the fitted coefficients, as the jackknife would
            squares += self._controlled * self._unseen(1 + used, first)
        se = np.sqrt(np.maximum(squares, 0) * groups / (groups - 1)) / self.count if groups > 1 else np.nan * raw
        return Means(*(np.where(self._finite, values, np.nan) for values in (mean, se, raw)))

    def _corrections(self, used: int, first: int) -> Array:
        """Each scramble's controls, times coefficients fitted on all the other scrambles: so their mean is zero."""
        others = self._products[:, :used].sum(axis=0) - self._products[:, :used]
        coefficients = np.linalg.solve(_ridged(others[:, :, :used]), others[:, :, first:])
        return np.asarray(np.einsum("sc,scm->sm", self._products[:, 0, 1:used], coefficients[:, 1:]))

    def _unseen(self, used: int, first: int) -> Array:
        """The squared residual to allow for one dataset so rare that no scramble holds its like.

        The controls fit the bulk of g closely and its tails badly, so without this a lucky sample looks too precise.
        The later a control comes, the more of the variance that it removes lies in the tails.
        """
        products = self._products[:, :used].sum(axis=0)
        removed = np.linalg.solve(np.linalg.cholesky(_ridged(products[:, :used])), products[:, first:]) ** 2
        return np.asarray(np.maximum(np.arange(used) - QUADRATIC, 0) @ removed / self.count)


def _ridged(gram: Array) -> Array:
    """Some controls coincide, or vanish."""
    identity = np.eye(gram.shape[-1])
    return gram * (1 + 1e-8 * identity) + 1e-12 * identity
