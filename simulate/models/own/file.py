"""Loading a user's model from a Python file."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from simulate.errors import InputError, choices
from simulate.models.own.checks import users_code
from simulate.models.own.model import OwnModel, digest, is_own_class
from simulate.storage.files import read_text


class ModelFile(NamedTuple):
    """A Python file that holds models, as it was when it was read."""

    path: Path
    text: str

    @classmethod
    def read(cls, path: Path) -> "ModelFile":
        return cls(path, read_text(path))

    @property
    def digest(self) -> str:
        return digest(self.text)

    def load(self, name: str) -> type[OwnModel]:
        """Run the file and return the class. Its module is never registered, so workers get it by value."""
        module = ModuleType(f"own_model_{self.digest}")
        module.__file__ = str(self.path)
        with users_code(self.path.name), _neighbours(self.path.resolve().parent):
            exec(compile(self.text, self.path, "exec"), vars(module))
            classes = {key: value for key, value in vars(module).items() if is_own_class(value)}
            for found in classes.values():
                found.model_rebuild(_types_namespace=vars(module))
        if name not in classes:
            hint = choices(name, classes) if classes else "it has none"
            raise InputError(f"{self.path.name} has no subclass of simulate.OwnModel named {name}; {hint}")
        return classes[name]


@contextmanager
def _neighbours(folder: Path) -> Iterator[None]:
    """Let a file import those beside it, as a script can, and send them to workers by value too."""
    import cloudpickle

    before = set(sys.modules)
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
    for name in set(sys.modules) - before:
        if (folder / name.partition(".")[0]) in _homes(sys.modules[name]):
            cloudpickle.register_pickle_by_value(sys.modules[name])


def _homes(module: ModuleType) -> list[Path]:
    file = Path(vars(module).get("__file__") or "/built-in")
    return [file.with_suffix(""), *file.parents]
