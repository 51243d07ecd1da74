"""From a target and a dataset's data to a fit. A new sampler is a file here and a line below."""

from pkgutil import resolve_name

from simulate.inference.sampler import Sampler

_PLACES = [
    "blackjax:BlackJax",
    "nutpie:Nutpie",
    "pymc:PyMC",
    "exact:Exact",
]

SAMPLERS: dict[str, Sampler] = {place.partition(":")[0]: resolve_name(f"{__name__}.{place}")() for place in _PLACES}
