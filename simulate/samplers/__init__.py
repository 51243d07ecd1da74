"""The samplers. A new one is a file here and a line below."""

from simulate.samplers import blackjax, exact, nutpie, pymc
from simulate.samplers.base import Sampler

SAMPLERS: dict[str, Sampler] = {
    "blackjax": blackjax.BlackJax(),
    "nutpie": nutpie.Nutpie(),
    "pymc": pymc.PyMC(),
    "exact": exact.Exact(),
}
