import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from conftest import ROOT


def test_every_library_that_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = {
        re.match(r"[\w-]+", line)[0] for line in project["dependencies"] + project["optional-dependencies"]["dask"]
    }
    imported = set()
    for node in (node for path in ROOT.glob("simulate/**/*.py") for node in ast.walk(ast.parse(path.read_bytes()))):
        if isinstance(node, ast.Import):
            imported |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            imported.add(node.module.partition(".")[0])
    homes = packages_distributions()
    needed = {homes[name][0].lower().replace("_", "-") for name in imported - {"simulate", *sys.stdlib_module_names}}
    assert needed - declared == set()
    assert "pymc" in needed
