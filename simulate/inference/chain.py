"""One chain of BlackJAX's NUTS, with its window adaptation. Workers only.

The warm-up and the draws share one loop. With `blackjax.window_adaptation` they would be two, each with a copy of NUTS
to compile, and compiling is most of a short run.
"""

from collections.abc import Callable
from typing import NamedTuple

import blackjax
import jax
import jax.numpy as jnp
import numpy as np
from blackjax.adaptation.mass_matrix import mass_matrix_adaptation
from blackjax.adaptation.step_size import dual_averaging_adaptation
from blackjax.adaptation.window_adaptation import build_schedule

from simulate.inference import necks
from simulate.inference.tuning import Tuning
from simulate.models.tensors import Traced


class _Tuned(NamedTuple):
    step: Traced
    """BlackJAX's state of dual averaging."""
    mass: Traced


class _Duties(NamedTuple):
    """Of each transition."""

    warms_up: Traced
    learns_mass: Traced
    ends_window: Traced


def run_chain(
    log_density: Callable[[Traced], Traced], start: Traced, tuning: Tuning, warmup_key: Traced, draw_key: Traced
) -> Traced:
    """The positions and the divergences of the draws."""
    kernel = blackjax.nuts.build_kernel(getattr(blackjax.mcmc.integrators, tuning.integrator))
    new_step, learn_step, best_step = dual_averaging_adaptation(tuning.target_accept)
    new_mass, learn_mass, best_mass = mass_matrix_adaptation(True, 0.0 if tuning.adapt_mass else 1e12)

    def adapted(tuned: _Tuned, duties: _Duties, position: Traced, acceptance: Traced) -> Traced:
        mass = _either(duties.learns_mass, learn_mass(tuned.mass, position), tuned.mass)
        step = learn_step(tuned.step, acceptance)
        return _either(duties.ends_window, _Tuned(new_step(best_step(step)), best_mass(mass)), _Tuned(step, mass))

    def into_necks(state: Traced, step_size: Traced, key: Traced, variances: Traced) -> Traced:
        key, step_key, jump_key = jax.random.split(key, 3)
        position = necks.jump(log_density, state.position, state.logdensity, variances**0.5, jump_key)
        return blackjax.nuts.init(position, log_density), necks.shortened(step_size, step_key), key

    def transition(carried: Traced, given: Traced) -> Traced:
        (state, tuned), (key, duties) = carried, given
        step_size = jnp.exp(jnp.where(duties.warms_up, tuned.step.log_step_size, tuned.step.log_step_size_avg))
        variances = tuned.mass.inverse_mass_matrix
        if tuning.enters_necks:
            move = state, step_size, key, variances
            state, step_size, key = jax.lax.cond(duties.warms_up, lambda *move: move[:3], into_necks, *move)
        state, info = kernel(key, state, log_density, step_size, variances, tuning.max_depth)
        update = tuned, duties, state.position, info.acceptance_rate
        tuned = jax.lax.cond(duties.warms_up, adapted, lambda tuned, *_: tuned, *update)
        return (state, tuned), (state.position, info.is_divergent)

    later = tuning.draws + (necks.DROPPED if tuning.enters_necks else 0)
    keys = jnp.concatenate([jax.random.split(warmup_key, tuning.warmup), jax.random.split(draw_key, later)])
    schedule = jnp.pad(build_schedule(tuning.warmup), [(0, later), (0, 0)]).astype(bool)
    duties = _Duties(np.arange(len(keys)) < tuning.warmup, *schedule.T)
    first = blackjax.nuts.init(start, log_density), _Tuned(new_step(1.0), new_mass(len(start)))
    positions, diverging = jax.lax.scan(transition, first, (keys, duties))[1]
    return positions[-tuning.draws :], diverging[-tuning.draws :]


def _either(condition: Traced, if_so: Traced, if_not: Traced) -> Traced:
    return jax.tree.map(lambda one, other: jnp.where(condition, one, other), if_so, if_not)
