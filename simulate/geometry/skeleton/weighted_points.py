"""The skeleton: a few points whose weighted log-likelihood is that of a whole dataset, whatever n is.

Over the region that posteriors visit, l(z, w) has low rank: l(z, w) ≈ φ(z)·c(w). So Σ l(z_i, w) needs only Σ φ(z_i),
and k well-chosen points z_b give c(w), and with it weights u such that Σ_b u_b·l(z_b, w) is that sum. In
gravitational-wave inference this is known as reduced-order quadrature.
"""

from dataclasses import dataclass

import numpy as np

from simulate.geometry.skeleton.span import LogRatio, Span, orthonormalised, pivots
from simulate.models.likelihoods import rows_of
from simulate.models.points import padded_size
from simulate.models.truths import Dataset
from simulate.values import Array, Arrays

_SPARE = 0.02
"""Points that fit in the compiled function anyway are added, until the error is this share of what is allowed."""


@dataclass(frozen=True)
class Skeleton:
    span: Span
    points: Dataset
    interpolation: Array
    """Takes l(z_b, w) to c(w)."""
    error: float
    """The worst, as a multiple of what was allowed. It stays above 1 where l has kinks, or many inputs."""

    @classmethod
    def of(
        cls, log_ratio: LogRatio, draws: Arrays, sample: Dataset, table: Array, allowed: Array, most: int
    ) -> "Skeleton | None":
        """`table` is l as (sample, draws), and `allowed` the root mean square error that each draw's l may have."""
        from scipy.linalg import qr

        chosen, error = list[int](), 0.0
        for column, error in pivots(table / (allowed * np.sqrt(len(table)))):
            is_full = len(chosen) == padded_size(len(chosen))
            if error <= (1 if is_full else _SPARE if chosen else 0) or len(chosen) == most:
                break
            chosen.append(column)
        if not chosen:
            return None  # the likelihood does not depend on the parameters
        basis, mixing = orthonormalised(table[:, chosen])
        rows = qr(basis.T, mode="r", pivoting=True)[1][: len(chosen)]
        span = Span(log_ratio, rows_of(draws, np.array(chosen)), mixing)
        return cls(span, sample.rows(rows), np.linalg.inv(basis[rows]), error)

    @property
    def size(self) -> int:
        return len(self.points.y)

    def coefficients(self, draws: Arrays) -> Array:
        """c(w), as (feature, draw)."""
        with np.errstate(invalid="ignore"):
            return np.asarray(self.interpolation @ self.span.log_ratio(draws, self.points))

    def weights(self, feature_sum: Array) -> Array:
        """u for the dataset with this Σ φ. Some are negative."""
        return np.asarray(feature_sum @ self.interpolation)
