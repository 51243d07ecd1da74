"""The log density of an observed variable, as a PyTensor graph with an entry for each point.

Classifiers get a form of their own. PyMC's checks probabilities that cannot fail, and works out every class's density
to pick one, which doubles the time of a gradient.
"""

import math

from simulate.models.model import Tensor


def log_density_of(variable: Tensor, value: Tensor) -> Tensor:
    """`pm.logp` would skip the rewrites that `Model.logp` makes. A truncated normal's gradient is NaN without them."""
    from pymc.logprob import conditional_logp

    for form in (_of_a_sigmoid, _of_a_softmax):
        if variable.ndim == 1 and (log_density := form(variable.owner, value)) is not None:
            return log_density
    log_density = conditional_logp({variable: value}, warn_rvs=False)[value]
    return log_density.sum(axis=tuple(range(1, log_density.ndim)))


def _of_a_sigmoid(draw: Tensor, value: Tensor) -> Tensor | None:
    import pytensor.tensor as pt
    from pytensor.tensor.random.basic import BernoulliRV

    if not (isinstance(draw.op, BernoulliRV) and (link := draw.inputs[-1].owner) and link.op == pt.sigmoid):
        return None
    log_density = -pt.softplus((1 - 2 * value) * link.inputs[0])
    return pt.switch(pt.eq(value, 0) | pt.eq(value, 1), log_density, -math.inf)


def _of_a_softmax(draw: Tensor, value: Tensor) -> Tensor | None:
    import pytensor.tensor as pt
    from pytensor.tensor.random.basic import CategoricalRV
    from pytensor.tensor.special import Softmax

    link = draw.inputs[-1].owner
    if not (isinstance(draw.op, CategoricalRV) and link and isinstance(link.op, Softmax) and link.op.axis == (1,)):
        return None
    if (classes := link.inputs[0].type.shape[1]) is None:  # JAX needs the length of a range at once
        return None
    is_chosen = pt.eq(value[:, None], pt.arange(classes))
    chosen = pt.switch(is_chosen, pt.special.log_softmax(link.inputs[0], axis=1), 0).sum(axis=1)
    return pt.switch(is_chosen.any(axis=1), chosen, -math.inf)
