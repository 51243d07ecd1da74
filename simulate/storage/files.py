"""Reading users' files, and writing ours so that a kill leaves the old content or the new."""

import os
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from simulate.errors import InputError, RunError

MAX_FILE_BYTES = 10**6
PARTIAL = ".simulate-part"
LOCK = ".lock"


def read_text(path: Path) -> str:
    """A small UTF-8 file, with or without a byte order mark."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    if len(text.encode()) > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of 1 MB")
    return text


def write_atomically(path: Path, chunks: Iterable[bytes]) -> None:
    write_together({path: chunks})


def write_together(contents: Mapping[Path, Iterable[bytes]]) -> None:
    """Replace no file until all are whole on disk."""
    partial = {path: path.with_name(f".{uuid.uuid4().hex}{PARTIAL}") for path in contents}
    try:
        for path, chunks in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with partial[path].open("wb") as file:
                file.writelines(chunks)
                file.flush()
                os.fsync(file.fileno())
        for path in contents:
            partial[path].replace(path)
    finally:
        for path in partial.values():
            path.unlink(missing_ok=True)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be the only one to write to a folder. The system frees the lock when its holder dies."""
    import filelock

    lock = filelock.FileLock(folder / LOCK, blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        hint = f"If no run is left, its file system has no flock and kept the lock: delete {folder / LOCK}"
        raise InputError(f"{folder} is in use by another run; wait for it, or choose another --out. {hint}") from None
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    try:
        yield
    except OSError as error:
        raise RunError(f"cannot write to {folder}: {error.strerror or error}") from error
    finally:
        lock.release()
