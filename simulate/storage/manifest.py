"""`manifest.json`, which marks a folder as ours and says what is in it."""

import json
from pathlib import Path
from typing import Any

from simulate.errors import InputError
from simulate.storage.versions import PACKAGE

FORMAT = 1
MANIFEST = "manifest.json"

type Manifest = dict[str, Any]


def encode(manifest: Manifest) -> bytes:
    return (json.dumps(manifest, indent=1) + "\n").encode()


def read_manifest(folder: Path) -> Manifest | None:
    """The folder's manifest, or nothing where it has none that this package wrote."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError):
        return None
    match manifest:
        case {"format": int(found)} if found > FORMAT:
            raise InputError(f"{folder} has format {found}, and this version reads up to {FORMAT}; upgrade {PACKAGE}")
        case {"format": 1, "experiment": dict(), "cells": dict(), "versions": dict(versions)} if PACKAGE in versions:
            return dict(manifest)
    return None
