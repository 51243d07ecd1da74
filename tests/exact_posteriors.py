"""Posteriors by quadrature, written apart from the package, for models that it fits by NUTS on a skeleton."""

import numpy as np
from scipy import special, stats


def unit_nodes(count):
    nodes, weights = special.roots_legendre(count)
    return (nodes + 1) / 2, weights / 2


def near_zero(count, width, reach):
    """Nodes and weights on [0, reach], as dense within `width` of zero as they are in each factor of e beyond."""
    nodes, weights = unit_nodes(count)
    end = np.arcsinh(reach / width)
    return width * np.sinh(end * nodes), width * np.cosh(end * nodes) * end * weights


def both_signs(count, width, reach):
    nodes, weights = near_zero(count, width, reach)
    return np.append(-nodes, nodes), np.append(weights, weights)


def measures(log_prior, training, fresh, fresh_weights):
    """From the nodes' log prior masses, and l as (point, node) at the training points and at quadrature points."""
    n, total = len(training), training.sum(axis=0)
    weights, tempered = special.softmax(log_prior + total), special.softmax(log_prior + total / np.log(len(training)))
    loss = -2 * np.log(np.exp(training) @ weights).sum()
    variance = (training**2 @ weights - (training @ weights) ** 2).sum()
    return {
        "two_n_G": -2 * n * fresh_weights @ np.log(np.exp(fresh) @ weights),
        "two_n_T": loss,
        "two_n_WAIC": loss + 2 * variance,
        "rlct": -(n * fresh_weights @ fresh + total) @ weights / 2,
        "free_energy": -special.logsumexp(log_prior + total),
        "WBIC": -tempered @ total,
    }


def normal_points(count=24):
    nodes, weights = special.roots_hermitenorm(count)
    return nodes, weights / weights.sum()


def mixture(x, y):
    """`normal-mixture` with one free mean."""
    width = 0.5 / np.sqrt(len(y))
    (a, da), (b, db) = near_zero(30, width, 1), both_signs(32, width, 5)
    log_prior = np.log(np.outer(da, db * stats.norm.pdf(b))).ravel()

    def log_ratio(y):
        return np.log1p(a[:, None] * np.expm1(y[:, None, None] * b - b**2 / 2)).reshape(len(y), -1)

    nodes, weights = normal_points(48)
    return measures(log_prior, log_ratio(y), log_ratio(nodes), weights)


def tanh_unit(x, y):
    """`tanh-network` with one hidden unit. (−a, −b) is the same function, so b > 0 serves."""
    width = 0.5 / np.sqrt(len(y))
    (a, da), (b, db) = both_signs(34, width, 5), near_zero(32, width, 5)
    log_prior = np.log(2 * np.outer(da * stats.norm.pdf(a), db * stats.norm.pdf(b))).ravel()

    def log_ratio(x, y):
        mean = (a[:, None] * np.tanh(x[:, None, None] * b)).reshape(len(x), -1)
        return y[:, None] * mean - mean**2 / 2

    (inputs, of_inputs), (noise, of_noise) = unit_nodes(12), normal_points(12)
    fresh = log_ratio(np.repeat(inputs, 12), np.tile(noise, 12))
    return measures(log_prior, log_ratio(x, y), fresh, np.outer(of_inputs, of_noise).ravel())


def growth(x, y):
    """`own_models.Growth`."""
    width = 0.5 / np.sqrt(len(y))
    (a, da), (rate, dr) = both_signs(28, width, 5), both_signs(28, width, 5)
    log_prior, path = np.log(np.outer(da * stats.norm.pdf(a), dr * stats.norm.pdf(rate))).ravel(), [0.5]
    for _ in range(200):
        path.append(path[-1] + 0.02 * rate * path[-1] * (1 - path[-1]))

    def log_ratio(x, y):
        mean = (a[:, None] * (path[200] - 0.5 + (path[101] - 0.5) * x[:, None, None])).reshape(len(x), -1)
        return y[:, None] * mean - mean**2 / 2

    nodes, weights = normal_points(12)
    fresh = log_ratio(np.repeat(nodes, 12), np.tile(nodes, 12))
    return measures(log_prior, log_ratio(x, y), fresh, np.outer(weights, weights).ravel())


def outlier(x, y):
    """The posterior of the weight is Beta(1, n + 1), or Beta(1, β·n + 1) when it is tempered."""
    n = len(y)
    loss = 2 * n * np.log((n + 2) / (n + 1))
    closed = {"two_n_G": loss, "two_n_T": loss, "two_n_WAIC": loss + 2 * n / (n + 1) ** 2, "rlct": n / (n + 1)}
    return closed | {"free_energy": np.log(n + 1), "WBIC": n / (n / np.log(n) + 1)}
