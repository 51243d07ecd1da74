"""The mean of each measure over a cell's replications, with its standard error, in constant memory."""

from typing import NamedTuple

import numpy as np

from simulate.estimation.design import SCRAMBLES
from simulate.values import Array

_ROWS_PER_CONTROL = 4
"""Fitting K coefficients on N rows multiplies the variance by about 1/(1 − K/N), so by 4/3 at most."""
_MIN_ROWS = 32
"""With fewer, the spread of the corrected rows is itself too uncertain."""
_RIDGE = 0.5
"""In rows, added to each control's sum of squares. Controls that nearly coincide, except at a rare dataset, would get
large slopes of opposite signs, which then throw that row far off."""
_ALLOWANCE = 8
"""The standard error grows by this over N. Few rows often lack a rare one, and their spread is then too small."""


class Means(NamedTuple):
    """An entry for each measure. A measure with a row that is not finite is NaN."""

    mean: Array
    se: Array
    raw: Array
    """The plain mean of the rows."""
    sd: Array
    """Their standard deviation."""

    def with_unseen_row(self, sd: Array, count: int) -> "Means":
        """Allow for one row in `count` that is `sd` off the pattern, on the far side of a kink that no row has crossed.

        Up to the kink the control variates may explain the rows so well that their spread shows no sign of it.
        """
        return self._replace(se=np.hypot(self.se, sd / count))


class Tally:
    """Sums of products of (1, controls, measures), for each group of replications.

    Replication r is in group r % 64, which under `sobol` is its scramble. The groups must be independent, and the
    controls must have mean zero; nothing else is assumed of them, and their order and scale do not matter. Rows without
    controls are independent, and get the plain mean and standard error.
    """

    def __init__(self, controlled: Array, has_rare_rows: bool = False) -> None:
        """`controlled` says for each measure whether the control variates may correct it.

        `has_rare_rows` says that a rare dataset is far from what the controls predict for it.
        """
        self.count = 0
        self._controlled, self._has_rare_rows = controlled, has_rare_rows
        self._finite = np.ones(len(controlled), dtype=bool)
        self._products = np.zeros((0, 0, 0))

    def add(self, measures: Array, controls: Array) -> None:
        """The next replications, in order."""
        finite = np.isfinite(measures)
        self._finite &= finite.all(axis=0)
        rows = np.column_stack([np.ones(len(measures)), controls, np.where(finite, measures, 0)])
        if not self.count:
            self._products = np.zeros((SCRAMBLES, rows.shape[1], rows.shape[1]))
        # A group gets its rows one at a time, so that rounding does not depend on how they were split into blocks.
        while len(rows):
            group = self.count % SCRAMBLES
            part, rows = rows[: SCRAMBLES - group], rows[SCRAMBLES - group :]
            self._products[group : group + len(part)] += np.einsum("ri,rj->rij", part, part)
            self.count += len(part)

    @property
    def uses_controls(self) -> bool:
        controls = self._products.shape[1] - len(self._controlled) - 1
        return controls > 0 and self.count >= max(_ROWS_PER_CONTROL * controls, _MIN_ROWS)

    def means(self) -> Means:
        """The estimates from the replications so far."""
        first = self._products.shape[1] - len(self._controlled)
        products = self._products[: self.count]
        total = products.sum(axis=0)
        mean = raw = total[0, first:] / self.count
        if self.count == 1:
            se = sd = np.nan * raw
        else:
            sd = np.sqrt(np.maximum(np.diag(total)[first:] - self.count * raw**2, 0) / (self.count - 1))
            mean, se = self._from_groups(products, first) if first > 1 else (raw, sd / np.sqrt(self.count))
        return Means(*(np.where(self._finite, values, np.nan) for values in (mean, se, raw, sd)))

    def _from_groups(self, products: Array, first: int) -> tuple[Array, Array]:
        """The mean of y − cᵀβ, where each group's β is fitted on the other groups, so that there is no bias.

        The error has a part that each group makes alone, of variance A. It has another that each ordered pair makes, as
        one group's controls meet the other's effect on β: with variance B, and covariance C between the two orders. The
        spread of the corrected groups has the mean A + B, and the jackknife A + 2B + 2C.
        Their average is the variance A + B + C, with B/2 to spare.
        """
        sizes, controls, sums = products[:, 0, 0], products[:, 0, 1:first], products[:, 0, first:]
        influence, per_row = np.zeros_like(sums), (self._has_rare_rows and self.uses_controls) / self.count
        if self.uses_controls:
            total = products[:, :first].sum(axis=0)
            parts = total, total - products[:, :first]
            of_all, of_others = (self._controlled * _slopes(part, _RIDGE * per_row) for part in parts)
            sums = sums - np.einsum("gc,gcm->gm", controls, of_others)
            # Leaving a group out also moves the β of every other group: to first order, as it moves the β of all.
            influence = np.einsum("gc,gcm->gm", controls.sum(axis=0) - controls, of_others - of_all)
        mean = sums.sum(axis=0) / self.count
        deviations = sums - np.outer(sizes, mean)
        spread, jackknife = (values.var(axis=0, ddof=1) for values in (deviations, deviations + influence))
        se = np.sqrt(len(sizes) * (spread + jackknife) / 2) / self.count
        return mean, se * (1 + _ALLOWANCE * per_row * self._controlled)


def _slopes(products: Array, ridge: float) -> Array:
    """Least squares of the measures on (1, controls), from their products; as (control, measure)."""
    size = products.shape[-2]
    gram, diagonal = products[..., :size].copy(), np.arange(size)
    gram[..., diagonal[1:], diagonal[1:]] *= 1 + ridge
    # This much lets controls coincide or vanish. It is far too small to shrink any that tells datasets apart.
    gram[..., diagonal, diagonal] = gram[..., diagonal, diagonal] * (1 + 1e-10) + 1e-24
    return np.asarray(np.linalg.solve(gram, products[..., size:])[..., 1:, :])
