"""What theory predicts: the three theorems of Watanabe and Amari, and known learning coefficients."""

from .any_curve import polynomial_theorem1, tanh_theorem1, theorem1
from .learners import maximum_likelihood, tempered, variational
from .learning_coefficients import LearningCoefficient, linear_network, normal_mixture, tanh_network
from .linear import linear_theorem1
from .noise import Estimate
from .radial import Coefficients, theorem2, theorem3

__all__ = [
    "Coefficients",
    "Estimate",
    "LearningCoefficient",
    "linear_network",
    "linear_theorem1",
    "maximum_likelihood",
    "normal_mixture",
    "polynomial_theorem1",
    "tanh_network",
    "tanh_theorem1",
    "tempered",
    "theorem1",
    "theorem2",
    "theorem3",
    "variational",
]
