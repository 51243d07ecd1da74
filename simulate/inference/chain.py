"""One chain of BlackJAX's NUTS, with its window adaptation. Workers only.

The warm-up and the draws share one loop. With `blackjax.window_adaptation` they would be two, each with a copy of NUTS
to compile, and compiling is most of a short run. For the same reason, the loop can serve several tunings.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import blackjax
import jax
import jax.numpy as jnp
import numpy as np
from blackjax.adaptation.mass_matrix import mass_matrix_adaptation
from blackjax.adaptation.step_size import dual_averaging_adaptation
from blackjax.adaptation.window_adaptation import build_schedule

from simulate.inference import necks
from simulate.inference.tuning import THOROUGH, Tuning
from simulate.models.tensors import Traced

_DIVERGENCE = 1000.0
"""The error of the energy, as in Stan and BlackJAX."""


class _Tuned(NamedTuple):
    step: Traced
    """BlackJAX's state of dual averaging."""
    mass: Traced


class _Duties(NamedTuple):
    """Of each transition."""

    warms_up: Traced
    learns_mass: Traced
    ends_window: Traced
    enters_necks: Traced
    shortest_step: Traced
    depth: Traced


class _Plan(NamedTuple):
    """A tuning as arrays, so that it can be chosen at run time. Its transitions take the last places."""

    begin: Traced
    keys: Traced
    duties: _Duties
    accept: Traced
    divergence: Traced
    most_jumps: Traced


@dataclass
class _Depth:
    """The most doublings, chosen at run time. BlackJAX takes one number, both as a size and as a bound.

    A test holds the draws to those of a plain number, in case a release of BlackJAX uses it in another way.
    """

    largest: int
    chosen: Traced

    def __index__(self) -> int:
        return self.largest

    def __gt__(self, doublings: Traced) -> Traced:
        return self.chosen > doublings


def run_chain(
    log_density: Callable[[Traced], Traced], start: Traced, tunings: Sequence[Tuning], which: Traced, *keys: Traced
) -> Traced:
    """The positions and the divergences under `tunings[which]`, from a key for the warm-up and one for the draws.

    The last tuning asks the most in every way. The arrays have room for its draws, and end with the draws.
    """
    tuning, total = tunings[-1], _length(tunings[-1])
    options = [_plan(one, total, *keys) for one in tunings]
    plan: _Plan = jax.tree.map(lambda *values: jnp.stack(values)[which], *options)
    kernel = blackjax.nuts.build_kernel(getattr(blackjax.mcmc.integrators, tuning.integrator), plan.divergence)
    new_step, learn_step, best_step = dual_averaging_adaptation(plan.accept)
    new_mass, learn_mass, best_mass = mass_matrix_adaptation(True, 0.0 if tuning.adapt_mass else 1e12)

    def adapted(tuned: _Tuned, duties: _Duties, position: Traced, acceptance: Traced) -> Traced:
        mass = _either(duties.learns_mass, learn_mass(tuned.mass, position), tuned.mass)
        step = learn_step(tuned.step, acceptance)
        return _either(duties.ends_window, _Tuned(new_step(best_step(step)), best_mass(mass)), _Tuned(step, mass))

    def into_necks(state: Traced, step_size: Traced, key: Traced, variances: Traced, shortest: Traced) -> Traced:
        key, step_key, jump_key = jax.random.split(key, 3)
        position = necks.jump(log_density, state.position, state.logdensity, variances**0.5, plan.most_jumps, jump_key)
        step_size = necks.shortened(step_size, shortest, step_key)
        return blackjax.nuts.init(position, log_density), step_size, key

    def transition(k: Traced, carried: Traced) -> Traced:
        state, tuned, positions, diverging = carried
        key, duties = jax.tree.map(lambda values: values[k], (plan.keys, plan.duties))
        step_size = jnp.exp(jnp.where(duties.warms_up, tuned.step.log_step_size, tuned.step.log_step_size_avg))
        variances = tuned.mass.inverse_mass_matrix
        if tuning.into_necks:
            move = state, step_size, key, variances, duties.shortest_step
            state, step_size, key = jax.lax.cond(duties.enters_necks, into_necks, lambda *move: move[:3], *move)
        state, info = kernel(key, state, log_density, step_size, variances, _Depth(tuning.max_depth, duties.depth))
        update = tuned, duties, state.position, info.acceptance_rate
        tuned = jax.lax.cond(duties.warms_up, adapted, lambda tuned, *_: tuned, *update)
        return state, tuned, positions.at[k].set(state.position), diverging.at[k].set(info.is_divergent)

    first = blackjax.nuts.init(start, log_density), _Tuned(new_step(1.0), new_mass(len(start)))
    room = jnp.zeros((total, len(start))), jnp.zeros(total, dtype=bool)
    *_, positions, diverging = jax.lax.fori_loop(plan.begin, total, transition, (*first, *room))
    return positions[-tuning.draws :], diverging[-tuning.draws :]


def _length(tuning: Tuning) -> int:
    return tuning.whole_warmup.length + (necks.DROPPED if tuning.into_necks else 0) + tuning.draws


def _plan(tuning: Tuning, total: int, warmup_key: Traced, draw_key: Traced) -> _Plan:
    warmup, length, moves = tuning.whole_warmup, _length(tuning), tuning.into_necks or THOROUGH
    later, place = length - warmup.length, np.maximum(np.arange(total) - total + length, 0)
    keys = jnp.concatenate([jax.random.split(warmup_key, warmup.length), jax.random.split(draw_key, later)])
    schedule = jnp.pad(build_schedule(warmup.length, *warmup.windows), [(0, later), (0, 0)]).astype(bool)
    warms_up, (learns_mass, ends_window) = place < warmup.length, schedule[place].T
    enters_necks = ~warms_up & bool(tuning.into_necks)
    shortest, depth = np.full(total, moves.shortest_step), np.where(warms_up, warmup.depth, tuning.max_depth)
    if moves.short_depth:
        is_short = enters_necks & (place % 2 == 0)
        shortest, depth = shortest * is_short, np.where(is_short, moves.short_depth, depth)
    duties = _Duties(warms_up, learns_mass, ends_window, enters_necks, shortest, depth)
    divergence = necks.WARY_DIVERGENCE if tuning.is_wary else _DIVERGENCE
    return _Plan(total - length, keys[place], duties, warmup.accept, divergence, moves.most_jumps)


def _either(condition: Traced, if_so: Traced, if_not: Traced) -> Traced:
    return jax.tree.map(lambda one, other: jnp.where(condition, one, other), if_so, if_not)
