"""The built-in models. A new one is a file here and a line below."""

from simulate.models import (
    linear_network,
    normal_mixture,
    regular_linear,
    scaled_linear,
    scaled_polynomial,
    scaled_tanh,
    tanh_network,
)
from simulate.models.base import Model

_CLASSES: list[type[Model]] = [
    scaled_linear.ScaledLinear,
    regular_linear.RegularLinear,
    scaled_polynomial.ScaledPolynomial,
    scaled_tanh.ScaledTanh,
    linear_network.LinearNetwork,
    tanh_network.TanhNetwork,
    normal_mixture.NormalMixture,
]

MODELS = {model.name: model for model in _CLASSES}
