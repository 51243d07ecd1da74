"""Σ log(q/p) at one value of the parameters, which BIC, AIC and DIC need."""

import math

import numpy as np

from simulate.inference.fits import Ending, Fit, Optimum, Solved
from simulate.measures.totals import Meter, Peak


def peak_of(fit: Fit, meter: Meter, n: int) -> Peak:
    """S needs only the likelihood's least upper bound, which may exist where no parameters reach it."""
    if not isinstance(fit, Optimum) or fit.ending is Ending.FALLS:
        return Peak()
    return Peak(-float(meter.log_ratio(fit.end.pooled())[0]), fit.parameters, n)


def distance_at_mean(fit: Fit, meter: Meter) -> float:
    """A regression is taken at the mean of its coefficients w, and any other model at that of each free variable."""
    if isinstance(fit, Solved):
        mean = {"w": (np.exp(fit.mixture.log_weights) @ fit.mixture.means)[None]}
    else:
        mean = {name: values.mean(axis=0, keepdims=True) for name, values in fit.draws().pooled().items()}
    distance = -float(meter.log_ratio(mean)[0])
    return distance if math.isfinite(distance) else math.nan
