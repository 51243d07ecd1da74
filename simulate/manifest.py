"""`manifest.json`, which marks a folder as ours and says what is in it; and the lock on that folder."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from simulate.errors import InputError, RunError
from simulate.files import PACKAGE

FORMAT = 1
MANIFEST = "manifest.json"
LOCK = ".lock"

type Manifest = dict[str, Any]


def encode(manifest: Manifest) -> bytes:
    return (json.dumps(manifest, indent=1, default=str) + "\n").encode()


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


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be the only one to write to a folder. The system frees the lock when its holder dies."""
    import filelock

    lock = filelock.FileLock(folder / LOCK, blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(f"{folder} is in use by another run; wait for it, or choose another --out") from None
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    try:
        yield
    except OSError as error:
        raise RunError(f"cannot write to {folder}: {error.strerror or error}") from error
    finally:
        lock.release()
