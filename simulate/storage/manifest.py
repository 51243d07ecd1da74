"""`manifest.json`, which marks a folder as ours and says what is in it."""

import json
from pathlib import Path
from typing import Any

from simulate.errors import InputError
from simulate.storage.versions import PACKAGE

FORMAT = 2
"""Format 1 differs in its blocks and its fingerprints alone, so its tables and its manifest read as they are."""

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
        case {"format": int(newer)} if newer > FORMAT:
            raise InputError(f"{folder} has format {newer}, and this version reads up to {FORMAT}; upgrade {PACKAGE}")
        case {"format": int(), "experiment": dict(), "cells": dict(), "versions": dict(found)} if PACKAGE in found:
            return dict(manifest)
    return None
