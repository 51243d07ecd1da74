"""Five models with no sufficient statistics, as an expert would write them for BlackJAX and for nutpie.

Each peer samples all the points, with the product's chains, draws, target acceptance and depth. It is compiled once and
takes no measures. A peer gives a function of a seed that runs one chain on a new dataset.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pymc as pm

import simulate
from simulate.models.tensors import start_jax, xla_options

CHAINS, WARMUP, DRAWS, ACCEPTANCE, DEPTH = 4, 200, 250, 0.9, 8
TRUE_W = [1, -0.5, 0.5, 0, 0.25]


class Logistic(simulate.OwnModel):
    def inputs(self, n, rng):
        return rng.normal(size=(n, 5))

    def learner(self, x, y):
        pm.Bernoulli("y", logit_p=x @ pm.Normal("w", shape=5), observed=y)

    def truth(self, n):
        return {"w": TRUE_W}


class ByHand(NamedTuple):
    size: int
    draw: Callable
    log_density: Callable


def _noise(n, rng):
    return rng.uniform(-1, 1, n), rng.normal(size=n)


def tanh_network(hidden):
    def log_density(jnp, u, x, y):
        mean = sum(u[h] * jnp.tanh(u[hidden + h] * x) for h in range(hidden))
        return -(((y - mean) ** 2).sum() + (u**2).sum()) / 2

    return ByHand(2 * hidden, _noise, log_density)


def _mixture(jnp, u, x, y):
    log_a, log_rest = -jnp.logaddexp(0, -u[0]), -jnp.logaddexp(0, u[0])
    points = jnp.logaddexp(log_a - (y - u[1]) ** 2 / 2, log_rest - (y - u[2]) ** 2 / 2)
    return points.sum() + log_a + log_rest - (u[1:] ** 2).sum() / 2


def _sine(jnp, u, x, y):
    mean = u[0] * jnp.sin((2 + jnp.tanh(u[1] / 2)) * x)
    return -(((y - mean) ** 2).sum() + u[0] ** 2) / 2 - jnp.logaddexp(0, u[1]) - jnp.logaddexp(0, -u[1])


def _labels(n, rng):
    x = rng.normal(size=(n, 5))
    return x, 1.0 * (rng.logistic(size=n) < x @ TRUE_W)


def _logistic(jnp, u, x, y):
    return -jnp.logaddexp(0, (1 - 2 * y) * (x @ u)).sum() - (u**2).sum() / 2


MIXTURE, SINE, LOGISTIC = ByHand(3, _noise, _mixture), ByHand(2, _noise, _sine), ByHand(5, _labels, _logistic)


def blackjax_by_hand(by_hand, model, n):
    """With the same generator and the same settings of XLA as the product."""
    start_jax()
    import blackjax
    import jax

    def chain(seed, x, y):
        def log_density(u):
            return by_hand.log_density(jax.numpy, u, x, y)

        start, adapt, draw = jax.random.split(jax.random.key(seed, impl="philox4x32"), 3)
        options = {
            "target_acceptance_rate": ACCEPTANCE,
            "max_num_doublings": DEPTH,
            "adaptation_info_fn": lambda *_: None,
        }
        adaptation = blackjax.window_adaptation(blackjax.nuts, log_density, **options)
        (state, tuned), _ = adaptation.run(adapt, jax.random.uniform(start, (by_hand.size,), minval=-1), WARMUP)

        def step(state, key):
            state, _ = blackjax.nuts(log_density, **tuned).step(key, state)
            return state, state.position

        return jax.lax.scan(step, state, jax.random.split(draw, DRAWS))[1]

    example = 0, *by_hand.draw(n, np.random.default_rng(0))
    compiled = jax.jit(chain).lower(*example).compile(xla_options())
    return lambda seed: np.asarray(compiled(seed, *by_hand.draw(n, np.random.default_rng(seed))))


def nutpie_compiled_once(by_hand, model, n):
    import nutpie

    with pm.Model() as learner:
        x, y = by_hand.draw(n, np.random.default_rng(0))
        model.learner(pm.Data("inputs", x), pm.Data("outputs", y))
    compiled = nutpie.compile_pymc_model(learner)
    used = {variable.name for variable in compiled.shared_var_keys}

    def chain(seed):
        data = zip(("inputs", "outputs"), by_hand.draw(n, np.random.default_rng(seed)), strict=True)
        options = {"target_accept": ACCEPTANCE, "maxdepth": DEPTH, "progress_bar": False, "return_raw_trace": True}
        given = compiled.with_data(**{name: values for name, values in data if name in used})
        return nutpie.sample(given, draws=DRAWS, tune=WARMUP, chains=1, cores=1, seed=seed + 1, **options)

    return chain
