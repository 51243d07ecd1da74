"""How hard NUTS works on one dataset."""

from typing import Literal, NamedTuple

from simulate.models.targets import Target, Terrain


class Warmup(NamedTuple):
    length: int
    accept: float
    depth: int
    windows: tuple[int, ...] = ()
    """The transitions before the mass is learnt, after it, and in its first window; by default, as in Stan."""


class Moves(NamedTuple):
    """How much a chain spends on the moves of `necks.py`."""

    shortest_step: float
    """The log of its ratio to the tuned step. A shortened transition takes this times a uniform number."""
    most_jumps: int
    short_depth: int | None = None
    """If given, only every second transition is shortened, and it has at most so many doublings."""
    first_warmup: Warmup | None = None
    """In place of the usual one. A second attempt has that."""


THOROUGH = Moves(-1.5, most_jumps=16)
"""They nearly double the gradients of a fit."""
THRIFTY = Moves(-2.2, most_jumps=8, short_depth=3, first_warmup=Warmup(100, accept=0.8, depth=6, windows=(10, 20, 10)))
"""They take fewer gradients than plain NUTS, whose warm-up is half of a fit. More of their draws diverge."""


class Tuning(NamedTuple):
    chains: int
    warmup: int
    draws: int
    """In each chain."""
    target_accept: float = 0.8
    max_depth: int = 10
    batch: int = 1
    """The datasets that go into one call, which is also the largest block."""
    adapt_mass: bool = True
    """Without it, the default sampler tunes the step size alone."""
    integrator: Literal["velocity_verlet", "mclachlan"] = "velocity_verlet"
    """The default sampler's, by its name in BlackJAX."""
    into_necks: Moves | None = None
    is_wary: bool = False
    """Whether the default sampler counts a far smaller error of the energy as a divergence, to find necks."""
    earlier: "Tuning | None" = None
    """That of the attempt before."""

    @property
    def many_divergences(self) -> float:
        """This share of the draws is a reason to try again, but never a failure.

        In necks, the chains that went furthest diverge most, and replacing them would be a bias.
        """
        return 0.25 if self.into_necks else 0.05

    @property
    def whole_warmup(self) -> Warmup:
        """The default sampler's."""
        if self.into_necks and self.into_necks.first_warmup and not self.earlier:
            return self.into_necks.first_warmup
        return Warmup(self.warmup, self.target_accept, self.max_depth)

    def with_draws(self, draws: int) -> "Tuning":
        """A single chain is judged by its quarters, so its length is rounded up to a multiple of four."""
        batch = max(self.batch >> max((draws // self.draws).bit_length() - 1, 0), 1)  # so that a call holds no more
        return self._replace(draws=draws + -draws % 4 if self.chains == 1 else draws, batch=batch)

    def raised(self) -> "Tuning":
        """For a fit that has to be tried again."""
        accept = 1 - (1 - self.target_accept) / 2
        longer = self._replace(warmup=3 * self.warmup, draws=4 * self.draws, batch=1)
        return longer._replace(target_accept=accept, max_depth=self.max_depth + 1, earlier=self)


def usual_tuning(target: Target) -> Tuning:
    size = target.entries
    one_chain = Tuning(chains=1, warmup=100 if size <= 16 else 200, draws=1000, batch=64 if size <= 64 else 4)
    return {
        # Gradients are so cheap that two a step, for longer steps and smaller trees, is the faster way.
        Terrain.ROUND: one_chain._replace(integrator="mclachlan", target_accept=0.75),
        Terrain.STANDARDISED: one_chain,
        # Small steps and long trajectories. No variable has a scale of its own, so a mass matrix only learns where the
        # chain happened to be, and can cost a factor of 50 in ESS.
        Terrain.SHEET: Tuning(4, warmup=150, draws=400, target_accept=0.9, max_depth=9, batch=4, adapt_mass=False),
        # Four chains from scattered starts, since there may be several modes.
        Terrain.UNKNOWN: Tuning(4, warmup=200, draws=250, target_accept=0.9, max_depth=8, batch=4),
    }[target.terrain]
