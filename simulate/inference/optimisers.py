"""The learners that optimise: maximum likelihood, the posterior's mode, and variational Bayes.

Each works in the learner's own variables, is compiled once, and takes a whole block in each call.
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from simulate.inference.blackjax import check_jax_form, in_jax_order, over_batch, stacked
from simulate.inference.cache import Function, compiled
from simulate.inference.cubature import normal_points
from simulate.inference.fits import Draws, Ending, Fit, Optimum
from simulate.inference.methods import Method
from simulate.inference.sampler import Fitter, Problem, Sampler
from simulate.inference.tuning import Tuning
from simulate.models.coordinates import Coordinates
from simulate.models.graph import graph_of
from simulate.models.model import PyMCModel, Tensor
from simulate.models.points import OnPoints
from simulate.models.targets import LIKELIHOOD, Target
from simulate.models.tensors import Traced, jaxified, start_jax
from simulate.values import Array, Arrays

_POINT_DRAWS = 4  # the measures compare four groups of draws
_LEVEL_STEPS = 50
_GROWTH = 1.25
_ENTRIES_AT_ONCE = 2**20

type Density = Callable[[Traced], Traced]


class Found(NamedTuple):
    """What the compiled function gives for one problem."""

    variables: Traced
    at_anchor: Traced
    """The same, from where the objective had all but its last value."""
    drift: Traced
    """From there to the end, in each unconstrained coordinate."""
    value: Traced
    has_stopped: Traced
    since_anchor: Traced


class Optimiser(Sampler):
    """In its tuning, `chains` counts the starts, and `warmup` is the most steps from each."""

    fixed_shapes = True
    optimises = True
    starts = 16

    @abstractmethod
    def log_density(self, learner: PyMCModel) -> Tensor:
        """What is maximised."""

    def objective(self, log_density: Density, size: int, entries: int) -> Density:
        """What is minimised, for a model of `size` parameters, and data of so many entries."""
        return lambda position: -log_density(position)

    def may_run_away(self, target: Target) -> bool:
        """A proper prior holds the optimum back from infinity."""
        return isinstance(target, OnPoints) and not graph_of(target.model).can_draw_prior

    def start_from(self, position: Traced) -> Traced:
        return position

    def positions(self, point: Traced, key: Traced, tuning: Tuning) -> Traced:
        """The draws that stand for the optimum `point`."""
        return point[None].repeat(_POINT_DRAWS, axis=0)

    def tuning(self, target: Target) -> Tuning:
        is_light = isinstance(target, Coordinates) and target.entries <= 64
        return Tuning(4 if target.has_one_peak else self.starts, warmup=200, draws=1000, batch=64 if is_light else 4)

    def check(self, target: Target) -> None:
        check_jax_form(target, "use the method bayes with --sampler nutpie, and no criteria")

    def compile(self, target: Target, tuning: Tuning) -> Fitter:
        start_jax()
        import jax

        key = f"{type(self).__name__} {target.key} {tuning}"
        function: Function | None = None
        may_run_away = self.may_run_away(target)

        def fit(problems: Sequence[Problem]) -> list[Fit]:
            nonlocal function
            arguments = stacked(problems, tuning.batch)
            function = function or compiled(
                lambda: over_batch(self._single(target, tuning)), arguments, key, target.is_ours
            )
            found = jax.device_get(function(*arguments))
            return [
                _optimum(jax.tree.map(lambda values, k=k: values[k], found), may_run_away) for k in range(len(problems))
            ]

        return fit

    def _single(self, target: Target, tuning: Tuning) -> Function:
        """A function of (seed, data, starts) that gives what was found."""
        import jax
        from jax.flatten_util import ravel_pytree

        from simulate.inference.descent import minimise

        learner, example = target.build(), target.example()
        names, entries = target.recorded(learner), sum(values.size for values in example.values())
        log_density = jaxified(learner, [self.log_density(learner)], list(example))
        record = jaxified(learner, learner.replace_rvs_by_values([learner[name] for name in names]), list(example))
        (centre, unravel), order = ravel_pytree(learner.initial_point(0)), in_jax_order(learner)

        def fit(seed: Traced, data: Traced, starts: Traced | None) -> Found:
            start_key, draw_key = jax.random.split(jax.random.key(seed, impl="philox4x32"))

            def variables(point: Traced) -> Arrays:
                positions = self.positions(point, draw_key, tuning)
                return dict(zip(names, jax.vmap(lambda at: record(unravel(at), data))(positions), strict=True))

            # With no start given, within 2 of the centre, as Stan has it.
            spread = jax.random.uniform(start_key, (tuning.chains, centre.size), minval=-2, maxval=2)
            points = jax.vmap(self.start_from)(centre + spread if starts is None else starts[:, order])
            objective = self.objective(lambda position: log_density(unravel(position), data)[0], centre.size, entries)
            end = minimise(objective, points, tuning.warmup, prefers_near=self.may_run_away(target))
            drift = (end.point - end.anchor)[: centre.size]
            return Found(
                variables(end.point), variables(end.anchor), drift, end.value, end.has_stopped, end.since_anchor
            )

        return jax.jit(fit)


class MaximumLikelihood(Optimiser):
    def may_run_away(self, target: Target) -> bool:
        """The coefficients that a built-in regression can have are a closed set, so least squares has a solution."""
        return isinstance(target, OnPoints)

    def log_density(self, learner: PyMCModel) -> Tensor:
        """The prior only says which values the parameters can have."""
        import pytensor.tensor as pt

        others = [*learner.free_RVs, *(potential for potential in learner.potentials if potential.name != LIKELIHOOD)]
        (likelihood,) = learner.replace_rvs_by_values([learner[LIKELIHOOD]])
        return likelihood + pt.switch(pt.isneginf(learner.logp(others, jacobian=False)), -np.inf, 0)


class PosteriorMode(Optimiser):
    def log_density(self, learner: PyMCModel) -> Tensor:
        """With no Jacobian, as in `pm.find_MAP`."""
        return learner.logp(jacobian=False)


class Variational(Optimiser):
    """The point is (m, log s) of the Gaussian N(m, diag s²), and the objective is −E[log density] − Σ log s."""

    starts = 8

    def log_density(self, learner: PyMCModel) -> Tensor:
        return learner.logp()

    def objective(self, log_density: Density, size: int, entries: int) -> Density:
        import jax

        normal, at_once = normal_points(size), max(_ENTRIES_AT_ONCE // entries, 1)

        def free_energy(point: Traced) -> Traced:
            log_densities = jax.lax.map(
                jax.checkpoint(log_density), _gaussian(point, normal), batch_size=min(at_once, len(normal))
            )
            return -log_densities.mean() - point[size:].sum()

        return free_energy

    def start_from(self, position: Traced) -> Traced:
        import jax.numpy as jnp

        return jnp.concatenate([position, jnp.full_like(position, math.log(0.1))])

    def positions(self, point: Traced, key: Traced, tuning: Tuning) -> Traced:
        """In opposite pairs, each within one of the four groups."""
        import jax

        normal = jax.random.normal(key, (4 * math.ceil(tuning.draws / 8), 1, point.size // 2))
        return _gaussian(point, (normal * np.array([[1], [-1]])).reshape(-1, point.size // 2))


def _gaussian(point: Traced, normal: Traced) -> Traced:
    import jax.numpy as jnp

    mean, log_scale = point.reshape(2, -1)
    return mean + jnp.exp(log_scale) * normal


def _optimum(found: Found, may_run_away: bool) -> Optimum:
    end, anchor = (Draws({name: values[None] for name, values in part.items()}) for part in found[:2])
    # An unconstrained coordinate also slides where a bounded parameter nears its bound.
    slid = bool(np.abs(found.drift).max() > 1)
    is_level = bool(np.isfinite(found.value) and (found.has_stopped or found.since_anchor >= _LEVEL_STEPS))
    has_grown = any(_has_grown(found.at_anchor[name], values) for name, values in found.variables.items())
    if is_level and has_grown and may_run_away:
        ending = Ending.RUNS_AWAY
    else:
        ending = Ending.REACHED if is_level and found.has_stopped else Ending.CREEPS if is_level else Ending.FALLS
    return Optimum(end, ending, found.drift.size, anchor if slid else None)


def _has_grown(before: Array, after: Array) -> bool:
    """Near an optimum, a slight gain is a small move. On the way to infinity, it is an ever larger one."""
    return bool((np.abs(after.mean(axis=0)) > _GROWTH * np.abs(before.mean(axis=0)) + 1).any())


OPTIMISERS: dict[Method, Optimiser] = {
    Method.VARIATIONAL: Variational(),
    Method.MAP: PosteriorMode(),
    Method.ML: MaximumLikelihood(),
}
