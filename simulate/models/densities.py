"""The log density of an observed variable, as a PyTensor graph with an entry for each point."""

from simulate.models.model import Tensor


def log_density_of(variable: Tensor, value: Tensor) -> Tensor:
    """`pm.logp` would skip the rewrites that `Model.logp` makes. A truncated normal's gradient is NaN without them."""
    from pymc.logprob import conditional_logp

    if (logits := _logits(variable)) is not None:
        return _of_a_class(logits, value)
    log_density = conditional_logp({variable: value}, warn_rvs=False)[value]
    return log_density.sum(axis=tuple(range(1, log_density.ndim)))


def _logits(variable: Tensor) -> Tensor | None:
    """Where the variable is one class for each point, from a softmax."""
    from pytensor.tensor.random.basic import CategoricalRV
    from pytensor.tensor.special import Softmax

    if not isinstance(variable.owner.op, CategoricalRV) or variable.ndim != 1:
        return None
    node = variable.owner.inputs[-1].owner
    return node.inputs[0] if node and isinstance(node.op, Softmax) and node.op.axis == (1,) else None


def _of_a_class(logits: Tensor, value: Tensor) -> Tensor:
    """PyMC checks that a softmax sums to one, and indexes it. In one XLA kernel, that doubles a gradient's time."""
    import pytensor.tensor as pt

    is_chosen = pt.eq(value[:, None], pt.arange(logits.shape[1]))
    chosen = pt.switch(is_chosen, pt.special.log_softmax(logits, axis=1), 0).sum(axis=1)
    return pt.switch(is_chosen.any(axis=1), chosen, -float("inf"))
