"""Sequential Monte Carlo from the prior through prior · likelihood^β, which gives the normalising constant too.

Each stage draws a few chains from all the states of the last, moves them by Hamiltonian Monte Carlo, and keeps every
state that they pass through (Dau and Chopin 2022). The chains form islands that never meet, so that their spread shows
the error.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from simulate.inference.cache import Function, compiled
from simulate.models.graph import graph_of
from simulate.models.likelihoods import prior_pool
from simulate.models.model import Model
from simulate.models.points import WEIGHTS
from simulate.models.targets import LIKELIHOOD, Target
from simulate.models.tensors import Traced, of_position
from simulate.values import Array, Arrays

ISLANDS = 4
_CHAINS, _MOVES = 48, 8  # on each island, at each stage

_KEPT = 0.6
"""β rises until only this share of the weighted states still counts."""
_ACCEPTANCE = 0.75
_ENTRIES_AT_ONCE = 2**19  # of the data, over all the chains that move in step: this bounds the memory
_MAX_LEAPS = 48
_MAX_STAGES = 500
_SETTLING = 10
"""The stages at the first β, where the starts are not draws from the prior."""


class Stage(NamedTuple):
    """Equally weighted states, as (island, state)."""

    beta: float
    log_mass: Array
    """Each island's log ∫ prior · likelihood^β."""
    positions: Array
    log_likelihood: Array


def temper(
    model: Model,
    target: Target,
    data: Arrays,
    stops: Sequence[float],
    rng: np.random.Generator,
    effort: int = 1,
    prior_draws: int = 2048,
) -> Iterator[Stage]:
    """The stages up to the last of `stops`, each of which is one. They end early where no state has a density.

    `effort` multiplies the moves. The first starts are among `prior_draws` that all runs share, and the first stage
    leaves them behind.
    """
    walker, prior, beta = _Walker(target, data, rng, effort), prior_pool(model, prior_draws), 0.0
    if not (graph := graph_of(model)).can_draw_prior:
        # An improper prior needs a few points for each parameter to hold it. `log_mass` then lacks a constant.
        beta = min((2 * graph.size + 4) / data[WEIGHTS].sum(), min(stops) / 2)
    starts, cloud = prior.positions[rng.integers(len(prior.positions), size=(ISLANDS, _CHAINS))], prior.positions
    for _ in range(1 if prior.is_prior else _SETTLING):
        stage = Stage(beta, np.zeros(ISLANDS), *walker.walk(starts, beta, cloud))
        starts, cloud = stage.positions[:, _MOVES - 1 :: _MOVES], np.concatenate(stage.positions)
    for _ in range(_MAX_STAGES):
        if stage.beta >= max(stops) or not np.isfinite(stage.log_likelihood).any(axis=1).all():
            return
        beta = _next_beta(stage, min(stop for stop in stops if stop > stage.beta))
        top = stage.log_likelihood.max(axis=1)
        weights = np.exp((beta - stage.beta) * (stage.log_likelihood - top[:, None]))
        log_mass = stage.log_mass + (beta - stage.beta) * top + np.log(weights.mean(axis=1))
        cloud = np.array(
            [states[resample(own, len(own), rng)] for states, own in zip(stage.positions, weights, strict=True)]
        )
        starts = cloud[:, rng.integers(_MOVES) :: _MOVES]
        yield (stage := Stage(beta, log_mass, *walker.walk(starts, beta, np.concatenate(cloud))))


def resample(weights: Array, count: int, rng: np.random.Generator) -> Array:
    """Systematic resampling: rows in proportion to their weights, as evenly as can be."""
    total = np.cumsum(weights)
    return np.asarray(np.searchsorted(total, (rng.random() + np.arange(count)) / count * total[-1], side="right"))


def _next_beta(stage: Stage, stop: float) -> float:
    from scipy.optimize import brentq

    values = stage.log_likelihood[np.isfinite(stage.log_likelihood)]
    values = values - values.max()

    def excess(log_rise: float) -> float:
        weights = np.exp(math.exp(log_rise) * values)
        return float(weights.mean() ** 2 / (weights**2).mean()) - _KEPT

    most = math.log(stop - stage.beta)
    least = min(most, -math.log1p(-10 * values.min()))  # where no weight is under 0.9
    return stop if excess(most) >= 0 else stage.beta + math.exp(brentq(excess, least, most, xtol=0.01))


class _Walker:
    """Tunes the step from one stage to the next, and takes the metric from the states."""

    def __init__(self, target: Target, data: Arrays, rng: np.random.Generator, effort: int) -> None:
        self._target, self._data, self._rng, self._effort, self._step = target, dict(data), rng, effort, 0.7

    def walk(self, starts: Array, beta: float, cloud: Array) -> tuple[Array, Array]:
        metric, last = _covariance(cloud), starts.reshape(ISLANDS * _CHAINS, -1)
        for _ in range(self._effort):
            # A trajectory of about one standard deviation; steps of many sizes, since a singular posterior has no one.
            leaps = np.clip(math.ceil(1.6 / self._step), 3, _MAX_LEAPS)
            steps = self._step * np.exp(self._rng.uniform(-1, 0.3, (_MOVES, len(last))))
            noise = np.int64(self._rng.integers(2**63))
            arguments = noise, last, np.float64(beta), metric, steps, np.int64(leaps), self._data
            states, log_likelihood, acceptance = map(np.asarray, _moves(self._target, arguments)(*arguments))
            last = states[:, -1]
            self._step = min(self._step * math.exp(2.5 * (np.nanmean(acceptance) - _ACCEPTANCE)), 1.5)
        log_likelihood = np.where(np.isfinite(log_likelihood), log_likelihood, -np.inf)
        return states.reshape(ISLANDS, _CHAINS * _MOVES, -1), log_likelihood.reshape(ISLANDS, -1)


def _covariance(cloud: Array) -> Array:
    """With the tails cut, and shrunk to its diagonal as far as the parameters are many."""
    covariance = np.atleast_2d(np.cov(np.clip(cloud, *np.quantile(cloud, [0.01, 0.99], axis=0)), rowvar=False))
    shrinkage = min((len(covariance) / _CHAINS / ISLANDS) ** 2, 1) + 1e-9
    return np.asarray((1 - shrinkage) * covariance + shrinkage * np.diag(np.diag(covariance) + 1e-100))


@cached(LRUCache(16), key=lambda target, example: target.key)
def _moves(target: Target, example: Sequence[object]) -> Function:
    key = f"tempering {target.key}"  # its chains run as fast at level 1, which compiles sooner
    return compiled(lambda: _build_moves(target), example, key, target.is_ours, xla_backend_optimization_level=1)


def _build_moves(target: Target) -> Function:
    import blackjax
    import jax
    import jax.numpy as jnp

    learner = target.build()
    likelihood = learner[LIKELIHOOD]
    prior = [*learner.free_RVs, *(term for term in learner.potentials if term is not likelihood)]
    parts = of_position(learner, [learner.logp(prior), learner.logp([likelihood])], list(target.example()))
    at_once = int(
        np.clip(_ENTRIES_AT_ONCE // sum(values.size for values in target.example().values()), 1, ISLANDS * _CHAINS)
    )
    kernel = blackjax.mcmc.hmc.build_kernel()

    def moves(
        seed: Traced, starts: Traced, beta: Traced, metric: Traced, steps: Traced, leaps: Traced, data: Traced
    ) -> Traced:
        def log_density(position: Traced) -> Traced:
            log_prior, log_likelihood = parts(position, data)
            return log_prior + beta * log_likelihood

        def move(state: Traced, noise: Traced) -> Traced:
            moved, info = kernel(noise[0], state, log_density, noise[1], metric, leaps)
            # A diverging path's kinetic energy can overflow to −∞ under a dense metric, and BlackJAX accepts that.
            is_sound = jnp.isfinite(info.energy)
            state = jax.tree.map(lambda new, old: jnp.where(is_sound, new, old), moved, state)
            return state, (state.position, parts(state.position, data)[1], jnp.where(is_sound, info.acceptance_rate, 0))

        def chain(start: Traced, keys: Traced, steps: Traced) -> Traced:
            return jax.lax.scan(move, blackjax.mcmc.hmc.init(start, log_density), (keys, steps))[1]

        keys = jax.random.split(jax.random.key(seed, impl="philox4x32"), (len(starts), _MOVES))
        states, log_likelihood, acceptance = jax.lax.map(
            lambda own: chain(*own), (starts, keys, steps.T), batch_size=at_once
        )
        # At β = 0, a chain where the likelihood has no value stays there, and says nothing of the step.
        return states, log_likelihood, jnp.where(jnp.isfinite(log_likelihood), acceptance, _ACCEPTANCE)

    return moves
