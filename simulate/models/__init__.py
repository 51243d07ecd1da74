"""The built-in models. A new one is a file here and a line below."""

from pkgutil import resolve_name

from simulate.models.model import Model

_PLACES = [
    "scaled_linear:ScaledLinear",
    "regular_linear:RegularLinear",
    "scaled_polynomial:ScaledPolynomial",
    "scaled_tanh:ScaledTanh",
    "linear_network:LinearNetwork",
    "tanh_network:TanhNetwork",
    "normal_mixture:NormalMixture",
]

MODELS: dict[str, type[Model]] = {
    model.name: model for model in (resolve_name(f"{__name__}.builtin.{place}") for place in _PLACES)
}
