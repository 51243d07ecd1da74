"""The keys of an experiment file."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from simulate.bounds import MAX_DRAWS, MAX_N, MAX_REPLICATIONS, MIN_DRAWS
from simulate.errors import choices
from simulate.inference import SAMPLERS
from simulate.values import Listed, Real, Switch, Whole, Word

DEFAULT_TARGET_SE = 0.01
DEFAULT_CAP = 1_000_000


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    seed: Whole = Field(0, ge=0, lt=2**63, description="a whole number from 0 up")
    n: Annotated[list[Annotated[Whole, Field(ge=1, le=MAX_N)]], Listed] = Field(
        [100, 1000, 10000], min_length=1, description=f"one or more whole numbers from 1 to {MAX_N:,}"
    )
    replications: Whole | None = Field(
        None, ge=1, le=MAX_REPLICATIONS, description=f"a whole number from 1 to {MAX_REPLICATIONS:,}"
    )
    target_se: Real | None = Field(None, gt=0, description="a finite number above 0")
    sampler: Annotated[str, Word] = Field("blackjax", description=", ".join(SAMPLERS))
    design: Annotated[Literal["auto", "sobol", "independent"], Word] = "auto"
    loo: Switch = False
    criteria: Switch = False
    draws: Whole | None = Field(
        None, ge=MIN_DRAWS, le=MAX_DRAWS, description=f"a whole number from {MIN_DRAWS} to {MAX_DRAWS:,}"
    )
    model: Annotated[list[dict[str, Any]], Listed] = Field(
        [{}], min_length=1, description="a [model] table, or several [[model]] tables"
    )
    learner: Annotated[list[dict[str, Any]], Listed] = Field([], description="one or more [[learner]] tables")

    @field_validator("sampler")
    @classmethod
    def _known_sampler(cls, sampler: str) -> str:
        if sampler not in SAMPLERS:
            raise ValueError(f"sampler = {sampler!r} is not valid; {choices(sampler, SAMPLERS)}")
        return sampler
