"""The mistakes in a user's truth, and in what the learner does around it."""

import math
from collections.abc import Mapping

import numpy as np

from simulate.errors import InputError, choices
from simulate.models.graph import Graph
from simulate.models.inputs import MOST_INPUTS
from simulate.models.own.probe import Probe
from simulate.values import Array, Arrays

_NUDGE = 1e-7
_STEPS = (0.03, 0.5)  # in unconstrained coordinates: one stays valid in most models, the other shows more
_STANDARD_ERRORS = 7


def check_truth(graph: Graph, shapes: Mapping[str, tuple[int, ...]], truth: Arrays) -> None:
    for name in truth.keys() - shapes.keys():
        raise InputError(f"truth gives {name}, which is no parameter of learner; {choices(name, shapes)}")
    for name, shape in shapes.items():
        if name not in truth:
            raise InputError(f"truth(n) gives no value for the parameter {name}")
        if truth[name].shape != shape:
            raise InputError(f"truth gives {name} the shape {truth[name].shape}, but in learner it has {shape}")
        if not np.isfinite(truth[name]).all():
            raise InputError(f"truth gives {name} = {truth[name]}, which is not finite")
    _check_support(graph, truth)


def _check_support(graph: Graph, truth: Arrays) -> None:
    """A value in the support, or on its boundary, comes back from the unconstrained coordinates as it was."""
    log_prior, back = graph.prior_at(graph.near(truth, _NUDGE))
    lost = [name for name in graph.names if not np.allclose(back[name], truth[name], rtol=1e-3, atol=1e-3)]
    if lost or not math.isfinite(log_prior):
        values = ", ".join(f"{name} = {truth[name].tolist()}" for name in lost[:1] or graph.names)[:200]
        raise InputError(f"truth gives {values}, outside the support of the prior; its boundary is allowed")


def check_near_truth(probe: Probe, truth: Arrays) -> None:
    """The measures take p(y | x, w) for a density that y is drawn from, and that does not vanish where q lives."""
    graph, rng = probe.graph, np.random.default_rng(0)
    x = graph.inputs(MOST_INPUTS, rng)
    y, position = graph.draw_y(truth, x, rng), graph.near(truth, 0.01)
    if not np.isfinite(log_q := probe.log_likelihood(truth, x, y)).all():
        raise InputError("the likelihood at the truth is not finite for some of the y that the truth gives")
    for step in _STEPS:
        direction = step * rng.choice([-1, 1], graph.size)
        for values in (graph.prior_at(position + sign * direction)[1] for sign in (1, -1)):
            try:
                other = graph.draw_y(values, x, rng)
            except ValueError:  # the likelihood has no meaning there
                continue
            if np.isfinite(log_p := probe.log_likelihood(values, x, other)).all():
                at_truth = probe.log_likelihood(values, x, y) - log_q
                _compare(at_truth, probe.log_likelihood(truth, x, other) - log_p, step == _STEPS[0])


def _compare(under_q: Array, under_p: Array, close: bool) -> None:
    """From log(p/q) at the truth's y, and log(q/p) at the other's. Either mean below is ∫ p·q/(p + q)."""
    from scipy.special import expit

    if close and np.isneginf(under_q).any():
        raise InputError(
            "the support of y moves with the parameters: next to the truth, some of its y have no density. K(w) and "
            "rlct are then infinite, and NUTS cannot sample at the edge"
        )
    gaps = expit(under_q) - expit(under_p)
    if abs(gaps.mean()) > _STANDARD_ERRORS * gaps.std() / math.sqrt(len(gaps)) + 0.01:
        raise InputError("the log density of y is not that of the y which are drawn; is it normalised?")
