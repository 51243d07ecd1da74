"""Loading a user's model from a Python file."""

import importlib
import site
import sys
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from simulate.errors import InputError, choices
from simulate.models.own.blame import users_code
from simulate.models.own.model import OwnModel, is_own_class
from simulate.models.own.probe import digest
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
        return digest([self.text])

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
    """Let a file import those beside it, as a script can: read afresh, and seen by no other file.

    They leave `sys.modules` under a name that nothing can import, so workers get them by value too.
    """
    path, writes = list(sys.path), sys.dont_write_bytecode
    hidden = {name: sys.modules.pop(name) for name in _importable_from([folder])}
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True  # a cached file would hide an edit within the same second
    importlib.invalidate_caches()
    before = set(sys.modules)
    try:
        yield
    finally:
        added = [folder, *(Path(entry) for entry in sys.path if entry not in path)]
        for name in set(_importable_from(added)) - before:
            sys.modules.pop(name).__name__ = f"{name}_{uuid.uuid4().hex}"
        sys.modules.update(hidden)
        sys.path[:], sys.dont_write_bytecode = path, writes


def _importable_from(folders: Sequence[Path]) -> list[str]:
    """The loaded modules that have the name of a file or a package in these folders, and belong to no library."""
    files = (path for folder in folders for path in (*folder.glob("*.py"), *folder.glob("*/*.py")))
    names = {path.stem if path.parent in folders else path.parent.name for path in files}
    names -= {"__main__", "simulate", *sys.stdlib_module_names}
    libraries = (*site.getsitepackages(), site.getusersitepackages())
    return [
        name
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] in names
        and not str(vars(sys.modules.get(name.partition(".")[0], module)).get("__file__")).startswith(libraries)
    ]
