"""Saved blocks: `blocks/<cell>/<start>.npz`, plain arrays that are read without unpickling."""

import hashlib
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from simulate.storage.files import write_atomically
from simulate.values import Array


class Block(NamedTuple):
    """Some replications of a cell: the unit of work and of saving. Each array has a row for each."""

    rows: Array
    """A record array with the columns of `replications.csv` from `status` on."""
    controls: Array
    inputs: Array
    """A digest of each dataset's x where a user's code draws it, which may read a file that has changed since."""

    def first(self, count: int) -> "Block":
        return Block(*(values[:count] for values in self))


class Shelf(NamedTuple):
    """Where one cell's blocks are kept, and what they must have been made from."""

    description: str
    origin: str
    block_size: int


class BlockStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def _path(self, shelf: Shelf, start: int) -> Path:
        return self._folder / hashlib.sha256(shelf.description.encode()).hexdigest()[:16] / f"{start}.npz"

    def read(self, shelf: Shelf, start: int, count: int) -> Block | None:
        """The first `count` rows of a block, or nothing where it is missing, damaged, misplaced or shorter."""
        arrays = self.read_arrays(shelf, start, Block._fields)
        return Block(*arrays).first(count) if arrays and len(arrays[0]) >= count else None

    def read_arrays(self, shelf: Shelf, start: int, names: Sequence[str]) -> list[Array] | None:
        try:
            with self._path(shelf, start).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                return [arrays[name] for name in names] if str(arrays["label"]) == _label(shelf, start) else None
        except Exception:  # damage takes many forms, and the zip format's checksums catch the quiet ones
            return None

    def first(self, shelf: Shelf, count: int) -> Iterator[Block | None]:
        """The blocks of a cell's first `count` replications, one at a time, so that memory does not grow."""
        size = shelf.block_size
        return (self.read(shelf, start, min(size, count - start)) for start in range(0, count, size))

    def write(self, shelf: Shelf, start: int, block: Block) -> None:
        self.write_arrays(shelf, start, block._asdict())

    def write_arrays(self, shelf: Shelf, start: int, arrays: Mapping[str, Array]) -> None:
        content = io.BytesIO()
        np.savez(content, label=_label(shelf, start), allow_pickle=False, **arrays)
        write_atomically(self._path(shelf, start), [content.getvalue()])

    def clear(self) -> None:
        """Remove the blocks, and nothing else that may lie among them."""
        for folder in self._folder.glob("[0-9a-f]" * 16):
            for path in folder.glob("*.npz"):
                if re.fullmatch(r"\d+", path.stem):
                    path.unlink()
            with suppress(OSError):
                folder.rmdir()


def _label(shelf: Shelf, start: int) -> str:
    return f"{shelf.description} {shelf.origin} {start}"
