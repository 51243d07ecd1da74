"""The least value of a function, by optax's L-BFGS from several starts. It is traced by JAX, on workers only."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax

from simulate.models.tensors import Traced

type Objective = Callable[[Traced], Traced]

SLIGHT = 1e-3
"""A fall of the objective that no statistic notices: it is a move of 0.045 posterior standard deviations."""

_TOLERANCE, _ROUNDING = 1e-11, 1e-14
_TIE = 1e-7
_STILL_STEPS = 2
_RESTARTS, _RESTART_LENGTH = 4, 4  # the best start goes on so often, each time for so many times the usual steps
_PROBED = 32


class Descent(NamedTuple):
    point: Traced
    value: Traced
    anchor: Traced
    """The first point of the path from which the objective fell only slightly."""
    anchor_value: Traced
    since_anchor: Traced
    """In steps."""
    still: Traced
    """The last steps in a row that gained nothing."""

    @property
    def has_stopped(self) -> Traced:
        return self.still >= _STILL_STEPS

    def stepped(self, point: Traced, value: Traced) -> "Descent":
        """A step that does not lead down is not taken."""
        gain = jnp.where(value < self.value, self.value - value, 0)
        point, value = jnp.where(gain > 0, point, self.point), jnp.where(gain > 0, value, self.value)
        still = jnp.where(gain > _TOLERANCE + _ROUNDING * jnp.abs(jnp.nan_to_num(value)), 0, self.still + 1)
        near = Descent(point, value, self.anchor, self.anchor_value, self.since_anchor + 1, still)
        return _either(self.anchor_value - value > SLIGHT, _at(point, value)._replace(still=still), near)


def minimise(objective: Objective, starts: Traced, steps: int, prefers_near: bool) -> Descent:
    """Each start gets `steps`. The best then goes on with a fresh memory, until nothing near it is lower.

    With `prefers_near`, of two ends that tie the one nearer the origin is kept. A slide along a level
    valley, which only some starts make, then does not pass for a way to infinity.
    """
    count = len(starts)

    def finite(point: Traced) -> Traced:
        value = objective(point)
        return jnp.where(jnp.isnan(value), jnp.inf, value)

    def another(carry: tuple[Traced, Descent]) -> tuple[Traced, Descent]:
        turn, best = carry
        is_new = turn < count
        origin = _either(is_new, _at(starts[jnp.minimum(turn, count - 1)], jnp.inf), best)
        ended = _descend(finite, origin, jnp.where(is_new, steps, _RESTART_LENGTH * steps))
        # Of starts that end equally low the first is kept, unless a later one has stopped and it has not.
        margin = jnp.where(ended.has_stopped & ~best.has_stopped, -SLIGHT, _TOLERANCE)
        is_better = ended.value < best.value - margin
        if prefers_near:
            is_tie = (jnp.abs(ended.value - best.value) < _TIE) & ended.has_stopped & best.has_stopped
            is_better = jnp.where(is_tie, jnp.linalg.norm(ended.point) < jnp.linalg.norm(best.point), is_better)
        best = _either(~is_new | is_better, ended, best)
        return turn + 1, jax.lax.cond(turn + 1 < count, lambda found: found, lambda found: _probed(finite, found), best)

    def goes_on(carry: tuple[Traced, Descent]) -> Traced:
        turn, best = carry
        return (turn < count) | ((turn < count + _RESTARTS) & ~best.has_stopped)

    return jax.lax.while_loop(goes_on, another, (jnp.array(0), _at(starts[0], jnp.inf)))[1]


def _descend(objective: Objective, origin: Descent, steps: Traced) -> Descent:
    solver, evaluate = optax.lbfgs(), optax.value_and_grad_from_state(objective)

    def step(carry: Traced) -> Traced:
        taken, descent, point, state = carry
        value, gradient = evaluate(point, state=state)
        change, state = solver.update(gradient, state, point, value=value, grad=gradient, value_fn=objective)
        return taken + 1, descent.stepped(point + change, optax.tree.get(state, "value")), point + change, state

    first = 0, origin._replace(still=jnp.array(0)), origin.point, solver.init(origin.point)
    ended: Descent = jax.lax.while_loop(lambda carry: (carry[0] < steps) & ~carry[1].has_stopped, step, first)[1]
    return ended


def _probed(objective: Objective, descent: Descent) -> Descent:
    """L-BFGS also stops where its line search fails, as at a kink. So try steps of all sizes down the steepest axes."""
    gradient, sizes = jax.grad(objective)(descent.point), 10.0 ** -jnp.arange(16)
    axes = jnp.argsort(-jnp.abs(gradient))[:_PROBED]

    def moved(trial: Traced) -> Traced:
        axis = axes[trial // len(sizes)]
        return descent.point.at[axis].add(-jnp.copysign(sizes[trial % len(sizes)], gradient[axis]))

    values = jax.lax.map(lambda trial: objective(moved(trial)), jnp.arange(len(axes) * len(sizes)))
    lowest = jnp.argmin(values)
    return _either(values[lowest] < descent.value - SLIGHT, _at(moved(lowest), values[lowest]), descent)


def _at(point: Traced, value: Traced) -> Descent:
    value = jnp.asarray(value, dtype=point.dtype)
    return Descent(point, value, point, value, jnp.array(0), jnp.array(0))


def _either(condition: Traced, first: Descent, second: Descent) -> Descent:
    return Descent(*(jnp.where(condition, one, other) for one, other in zip(first, second, strict=True)))
