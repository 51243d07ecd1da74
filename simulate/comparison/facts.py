"""What a report needs to know of each model, beyond its rows in the tables.

Built-in models are built again from the manifest. A user's file is never read, so its models get `Facts()`.
"""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from simulate.errors import InputError
from simulate.experiment.sweeps import Catalogue, model_name
from simulate.models import MODELS
from simulate.models.model import Model
from simulate.storage.manifest import Manifest
from simulate.values import as_text


class Facts(NamedTuple):
    source: str = "the theory that the model declares"
    """Where its theory comes from, as a phrase."""
    truth_moves: bool = False
    """The truth depends on n, so that `rlct` is only λ/2 again, and no main measure."""
    dim: int | None = None
    """The paper's N: a regular learner of the same functions has λ = N and μ = −N."""
    obeys_theorem2: bool = False
    distance: tuple[str, ...] = ()
    """The parameter that measures the truth's distance from the singularity, and then any that moves with it."""


class KnownFacts:
    """The facts of every model in an experiment, found by the model's columns in a table."""

    def __init__(self, manifest: Manifest) -> None:
        self._facts: dict[frozenset[tuple[str, str]], Facts] = {}
        for table in manifest["experiment"].get("model", []):
            if model_name(table) in MODELS:
                with suppress(InputError):  # a later release may refuse what an earlier one ran
                    for name, model in Catalogue.beside(Path()).variants([table], [1]):
                        self._facts[_key({"model": name, **model.parameters()})] = _facts(model)

    def of(self, setting: Mapping[str, object]) -> Facts:
        model = MODELS.get(str(setting["model"]))
        own = {key: setting.get(key, "") for key in ("model", *(model.model_fields if model else ()))}
        facts = self._facts.get(_key(own), Facts())
        return facts._replace(source="the theory of each learner that has one") if "learner" in setting else facts


def _key(setting: Mapping[str, object]) -> frozenset[tuple[str, str]]:
    return frozenset((name, _normal(as_text(value))) for name, value in setting.items() if value != "")


def _normal(text: str) -> str:
    """One spelling for a number, whether it comes from a model or from a table."""
    try:
        return f"{float(text):.12g}"
    except ValueError:
        return text


def _facts(model: Model) -> Facts:
    parameters, claim = model.parameters(), model.claim()
    return Facts(
        source=claim.source,
        truth_moves=model.truth_moves,
        dim=parameters.get("dim"),
        obeys_theorem2=claim.function == "theorem2",
        distance=tuple(key for key in ("distance", "a0") if key in parameters),
    )
