"""Posterior averages at single points, from MCMC draws, with the bias of a finite chain removed.

The log of a mean over draws is biased by about its variance, which adds up to dim/ESS in 2nG and 2nT. A jackknife over
four chains, or four quarters of one, removes that term.
"""

from typing import NamedTuple

import numpy as np

from simulate.models.tensors import quick_exp
from simulate.values import Array

GROUPS = 4

_TAME_RANGE = 2  # of the log weights: within it there is no tail to judge


class Pointwise(NamedTuple):
    """For each point, with l its log-likelihood ratio against the truth and E the posterior mean."""

    loss: Array
    """−log E[e^l]."""
    variance: Array
    """Var[l]."""


def _jackknife(whole: Array, left_out: Array) -> Array:
    return np.asarray(GROUPS * whole - (GROUPS - 1) * left_out.mean(axis=1))


def _group_means(values: Array) -> Array:
    """(point, draw) to (point, group)."""
    grouped = values.reshape(len(values), GROUPS, -1)
    return np.asarray(np.einsum("pgd->pg", grouped) / grouped.shape[2])


_OTHERS = (1 - np.eye(GROUPS)) / (GROUPS - 1)


def predictive_loss(log_ratio: Array) -> tuple[Array, Array]:
    """−log E[e^l] for each row of (point, draw), and the bias that was taken out of it."""
    top = np.nan_to_num(log_ratio.max(axis=1, keepdims=True), nan=np.nan)  # a point may have no density at all
    # The floor keeps a group finite where one draw of another outweighs all of its own.
    means = np.maximum(_group_means(quick_exp(log_ratio - top)), np.finfo(float).tiny)
    whole = np.log(means.mean(axis=1))
    corrected = _jackknife(whole, np.log(means @ _OTHERS))
    return -top[:, 0] - corrected, corrected - whole


def pointwise(log_ratio: Array) -> Pointwise:
    centred = log_ratio - log_ratio.mean(axis=1, keepdims=True)
    means = _group_means(centred)
    squares = _group_means(np.square(centred, out=centred))
    variance = _jackknife(squares.mean(axis=1), squares @ _OTHERS - (means @ _OTHERS) ** 2)
    return Pointwise(predictive_loss(log_ratio)[0], variance)


def loo_excess(log_ratio: Array) -> Array:
    """The leave-one-out loss, log E[e^(−l)], less the training loss and the variance.

    ArviZ's PSIS judges the tail of the weights e^(−l), and smooths it where their variance is infinite. Elsewhere the
    raw weights serve: smoothing a light tail of 1,000 draws would add 0.7% of the penalty, which no jackknife removes.
    """
    loss, bias = predictive_loss(log_ratio)
    loo_loss = -predictive_loss(-log_ratio)[0]
    for k in np.flatnonzero(np.ptp(log_ratio, axis=1) > _TAME_RANGE):
        if (smoothed := _psis_loss(log_ratio[k])) is not None:
            loo_loss[k] = smoothed + bias[k]  # to first order, the two losses have opposite biases
    return np.asarray(loo_loss - loss - pointwise(log_ratio).variance)


def _psis_loss(log_ratio: Array) -> float | None:
    """None where the tail is light."""
    from arviz_stats.base import array_stats

    try:
        log_weights, k_hat = array_stats.psislw(log_ratio)  # it takes the log-likelihood, and negates it itself
    except ValueError:  # a constant tail
        return None
    return -float(np.logaddexp.reduce(log_weights + log_ratio)) if k_hat > 0.5 else None
