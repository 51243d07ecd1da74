"""Whether a row can be trusted."""

from enum import StrEnum

from simulate.inference.fits import Ending, Optimum
from simulate.measures.diagnostics import Diagnostics
from simulate.measures.totals import Meter, Totals

# A healthy fit has an ESS of several hundred and an R-hat within 0.03 of 1; to fail, it must miss these three times.
MAX_R_HAT = 1.1
MIN_ESS = 50
APART = 1.5  # the R-hat of four chains of which one shares no draw with the others


class Status(StrEnum):
    OK = "ok"
    SLOW_MIXING = f"r_hat above {MAX_R_HAT}"
    FEW_DRAWS = f"ess below {MIN_ESS}"
    CHAINS_APART = f"r_hat above {APART}"
    MISSED_MODE = "every chain is far less likely than the truth"
    TOO_WIDE = "too few draws for so wide a predictive"
    NOT_FINITE = "not finite"
    NOT_REACHED = "the optimum was not reached"
    NO_OPTIMUM = "the optimum lies at infinity"
    ON_EDGE = "the optimum lies on an edge where G has no limit"
    OFF_SKELETON = "beyond the reach of the skeleton"
    """Such a fit is made again on more of the points, so no row has this status."""

    @property
    def is_final(self) -> bool:
        """Another attempt would end alike, or hide this ending behind a lesser, local optimum."""
        return self in (Status.NOT_REACHED, Status.NO_OPTIMUM, Status.ON_EDGE, Status.OFF_SKELETON)

    @property
    def has_meaning(self) -> bool:
        """Whether the row is a noisy estimate of the right thing. If it is not, its cell has no mean."""
        return self in (Status.OK, Status.SLOW_MIXING, Status.FEW_DRAWS)


def of_chains(diagnostics: Diagnostics) -> Status:
    """ArviZ answers NaN for chains that never moved."""
    if not diagnostics.r_hat_max <= APART:
        return Status.CHAINS_APART
    if diagnostics.r_hat_max > MAX_R_HAT:
        return Status.SLOW_MIXING
    return Status.OK if diagnostics.ess_min >= MIN_ESS else Status.FEW_DRAWS


def of_optimum(optimum: Optimum, totals: Totals, meter: Meter) -> Status:
    """On an edge such as p = 0, a point that the truth gives can have no density: G then grows with every step."""
    if optimum.ending is not Ending.REACHED:
        return Status.NO_OPTIMUM if optimum.ending is Ending.RUNS_AWAY else Status.NOT_REACHED
    if optimum.before_edge is None:
        return Status.OK
    before = meter.read(optimum.before_edge, False).totals.fresh_loss
    return Status.OK if abs(totals.fresh_loss - before) < 0.5 + 0.05 * abs(before) else Status.ON_EDGE


def is_too_wide(totals: Totals, n: int) -> bool:
    """A large correction means that the draws miss the tails of a wide predictive, which no jackknife mends."""
    return totals.fresh_bias > 0.1 + 0.05 * min(abs(totals.fresh_loss), n)
