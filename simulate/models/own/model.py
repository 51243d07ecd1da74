"""The user's own model."""

import hashlib
import inspect
import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import TypeGuard

import numpy as np
from pydantic import ConfigDict, PrivateAttr

from simulate.errors import InputError, choices
from simulate.models.general import GeneralModel
from simulate.models.own.checks import PROBE, check_learner, check_truth, float64, probe, shapes_of, users_code
from simulate.values import Array

_THEORY = ("rlct", "multiplicity", "lambda", "mu")


class OwnModel(GeneralModel):
    """Subclass this with `learner`, `truth` and, where there are any, `inputs` and `theory`.

    Annotated attributes are parameters, which an experiment can set and sweep.
    """

    model_config = ConfigDict(validate_default=True)

    _fingerprint: str = PrivateAttr("")
    _shares_support: bool = PrivateAttr(True)
    _point_size: int = PrivateAttr(1)

    @property
    def point_size(self) -> int:
        return self._point_size

    @property
    def shares_support(self) -> bool:
        return self._shares_support

    def structure(self, n: int) -> str:
        return f"{super().structure(n)} {self._fingerprint}"

    def fingerprint(self, n: int) -> str:
        """Changes when the model's text or its behaviour does."""
        return digest(self._fingerprint, *self.true_values(n).values())

    def checked(self, sizes: Sequence[int], source: str = "") -> "OwnModel":
        """A copy that is known to work at each n in `sizes`. `source` is the text of its file."""
        if not source:
            with suppress(OSError, TypeError):  # a class typed into a prompt has no source
                source = inspect.getsource(type(self))
        model = self.model_copy()
        with users_code(type(self).__name__), float64():
            learner = check_learner(model)
            shapes = shapes_of(learner)
            for n in [PROBE, *sizes]:
                check_truth(shapes, model.true_values(n))
            model._fingerprint = uuid.uuid4().hex  # so that the probe cannot meet the code of an earlier version
            numbers, model._shares_support = probe(model, learner)
            model._fingerprint = digest(source, *numbers)
            model._point_size = max(values[0].size for values in model.blank(1).values())
            for key in model.theory().keys() - set(_THEORY):
                raise InputError(f"theory() gives the unknown key {key}; {choices(key, _THEORY)}")
            np.array(list(model.theory().values()), dtype=float)
        return model


def is_own_class(value: object) -> TypeGuard[type[OwnModel]]:
    return isinstance(value, type) and issubclass(value, OwnModel) and value is not OwnModel


def digest(text: str, *arrays: Array) -> str:
    """Numbers count to nine digits, so that the last bits of another machine do not."""
    numbers = " ".join(f"{value:.8e}" for array in arrays for value in np.ravel(array))
    return hashlib.sha256((text + numbers).encode()).hexdigest()[:16]
