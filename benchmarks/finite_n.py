"""Write tests/reference/finite_n_grid.csv: the true mean of each measure in `scaled-linear`, from n = 1 to 100,000.

It shares no code with the package, and takes a few minutes on one core. A mean is A(n) + B(n). A is the mean in the
sequence model z = d + g with the learner's exact prior, by quadrature. B is what real datasets add to that, from exact
posteriors. B falls like 1/n, so beyond n = 300 it is scaled from its value there.
"""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

MEASURES = ["two_n_G", "two_n_T", "two_n_WAIC", "two_n_LOO", "rlct", "nu"]
DISTANCES = [0, 1, 2, 3, 4, 5, 7, 10]
DATASETS = {1: 8192, 2: 8192, 3: 8192, 5: 8192, 10: 8192, 20: 4096, 30: 4096, 50: 4096, 100: 2048, 300: 1024}
LARGE = [1000, 3000, 10_000, 30_000, 100_000]
CHUNK, FRESH_PAIRS = 128, 24


def nodes(n, step):
    """a² and its log prior mass, by the midpoint rule in asinh(a·√n)."""
    t = np.arange(step / 2, np.arcsinh(9 * n**0.5), step)
    a2 = np.sinh(t) ** 2 / n
    return a2, np.log(np.cosh(t)) - a2 / 2


def sequence_model(dim, distance, n, along, g2, step=0.3):
    """The shrinkage of z, and the measures to first order, from g's first entry and its squared length."""
    a2, log_prior = nodes(n, step)
    v, s = n * a2 / (1 + n * a2), g2 + 2 * distance * along + distance**2
    weights = special.softmax(log_prior + dim / 2 * np.log1p(-v) + s[:, None] * v / 2, axis=1)
    shrink = weights @ v
    trace = dim * shrink + s * (weights @ v**2 - shrink**2)
    fresh = shrink**2 * s - 2 * shrink * distance * (distance + along) + distance**2
    training = (1 - shrink) ** 2 * s - g2
    rlct = (fresh + trace - shrink * (g2 + distance * along) + distance * along) / 2
    return shrink, np.column_stack([fresh, training, training + 2 * trace, training + 2 * trace, rlct, trace / 2])


def sequence_mean(dim, distance, n, step=0.3):
    x, x_weights = special.roots_hermitenorm(120)
    half_r2, r_weights = special.roots_genlaguerre(60, (dim - 3) / 2) if dim > 1 else (np.zeros(1), np.ones(1))
    values = sequence_model(dim, distance, n, x.repeat(len(half_r2)), np.add.outer(x**2, 2 * half_r2).ravel(), step)
    return np.average(values[1], axis=0, weights=np.outer(x_weights, r_weights).ravel())


def log_mean(log_weights, r2, v, noise, sign):
    """log E[(p/q)^sign] at each point; arrays are (dataset, node, point)."""
    spread = np.maximum(1 + sign * v, 1e-7)
    exponent = log_weights[:, :, None] - sign / 2 * r2 / spread
    top = exponent.max(axis=1, keepdims=True)
    return np.log((np.exp(exponent - top) / np.sqrt(spread)).sum(axis=1)) + top[:, 0] + sign / 2 * noise**2


def measured(x, noise, fresh_x, fresh_noise, d, truth):
    """The six measures of each dataset. Vectors are in the eigenbasis of XᵀX, whose eigenvalues are d."""
    n, score = x.shape[1], np.einsum("rnj,rn->rj", x, noise)
    a2, log_prior = nodes(n, 0.3)
    h, p = (d * truth + score)[:, None], 1 + a2[:, None] * d[:, None]
    variances = a2[:, None] / p
    log_weights = special.log_softmax(log_prior + (variances * h**2 - np.log(p)).sum(axis=2) / 2, axis=1)
    weights, errors = np.exp(log_weights), variances * h - truth[:, None]
    mean, second = (np.einsum("rk,rkj->rj", weights, values) for values in (errors, errors**2 + variances))
    log_weights, weights, errors, variances = map(np.float32, (log_weights, weights[:, None], errors, variances))
    u, v = errors @ x.mT, variances @ (x * x).mT
    r2 = (noise[:, None] - u) ** 2
    training, loo = (-2 * sign * log_mean(log_weights, r2, v, noise, sign).sum(axis=1) for sign in (1, -1))
    variance = (weights @ (v * (r2 + v / 2) + (r2 + v - weights @ (r2 + v)) ** 2 / 4)).sum(axis=(1, 2))
    u, v = errors @ fresh_x.mT, variances @ (fresh_x * fresh_x).mT
    loss = -log_mean(log_weights, (fresh_noise[:, None] - u) ** 2, v, fresh_noise, 1)
    bias2, square = (weights @ u)[:, 0] ** 2, (weights @ (u * u + v))[:, 0]
    control = (square - fresh_noise**2 * (square - bias2)).mean(axis=1) - (mean**2).sum(axis=1)
    fresh = n * (2 * loss.mean(axis=1) - control / (1 + (second - mean**2).sum(axis=1)))
    rlct = (((n + d) * second).sum(axis=1) / 2 - (score * mean).sum(axis=1)) / 2
    return np.column_stack([fresh, training, training + 2 * variance, loo, rlct, variance / 2])


def chunk(dim, n, rng):
    """For each distance: measures, their values in the sequence model, and controls of mean zero."""
    x, raw, g = rng.normal(size=(CHUNK, n, dim)), rng.normal(size=(CHUNK, n)), rng.normal(size=(CHUNK, dim))
    d, rotation = np.linalg.eigh(x.mT @ x)
    x, axis, noise = x @ rotation, rotation[:, 0], raw
    if n >= dim:
        noise = raw + np.einsum("rnj,rj->rn", x, g / np.sqrt(d) - np.einsum("rnj,rn->rj", x, raw) / d)
    fresh_x, half = np.tile(rng.normal(size=(CHUNK, FRESH_PAIRS, dim)), (2, 1)), rng.normal(size=(CHUNK, FRESH_PAIRS))
    points = [np.float32(values) for values in (x, noise, fresh_x, np.hstack([half, -half]))]
    matrices = [(d - n)[:, None] * np.eye(dim), x.mT * (raw**2 - 1)[:, None] @ x]
    for distance in DISTANCES:
        shrink, first_order = sequence_model(dim, distance, n, (g * axis).sum(axis=1), (g * g).sum(axis=1))
        z = g + distance * axis
        vectors = np.stack([shrink[:, None] * z - distance * axis, g, z / np.linalg.norm(z, axis=1)[:, None]], axis=1)
        forms = [(vectors @ matrix @ vectors.mT)[:, *np.triu_indices(3)] for matrix in matrices]
        traces = [np.einsum("rjj->r", matrix) * factor for matrix in matrices for factor in (1, shrink)]
        yield np.column_stack(
            [measured(*points, np.maximum(d, 0), distance * axis / n**0.5), first_order, *forms, *traces]
        )


def rows(dim):
    rng = np.random.default_rng(dim)
    for n, count in DATASETS.items():
        samples = np.concatenate([list(chunk(dim, n, rng)) for _ in range(count // CHUNK)], axis=1)
        for distance, sample in zip(DISTANCES, samples, strict=True):
            coarse = sequence_mean(dim, distance, n)
            terms = np.column_stack([np.ones(count), sample[:, 6:12] - coarse, sample[:, 12:]])
            fit = np.linalg.lstsq(terms, sample[:, :6], rcond=1e-9)[0]
            added, se = fit[0] - coarse, (sample[:, :6] - terms @ fit).std(axis=0) / count**0.5
            for size in [n, *LARGE] if n == max(DATASETS) else [n]:
                mean = sequence_mean(dim, distance, size, 0.1) + added * n / size
                yield dim, distance, size, *itertools.chain(*zip(mean, se * n / size, strict=True))


if __name__ == "__main__":
    columns = ["dim", "distance", "n", *(name + suffix for name in MEASURES for suffix in ("", "_se"))]
    table = pd.DataFrame([row for dim in range(1, 11) for row in rows(dim)], columns=columns).sort_values(columns[:3])
    table.round(5).to_csv(Path(__file__).parents[1] / "tests/reference/finite_n_grid.csv", index=False)
