"""Saved blocks: `blocks/<cell>/<start>.npz`, plain arrays that are read without unpickling."""

import hashlib
import io
import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from simulate.experiment.plan import Cell
from simulate.runner.block import Block
from simulate.storage.files import write_atomically


class BlockStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def _path(self, cell: Cell, start: int) -> Path:
        return self._folder / hashlib.sha256(cell.description.encode()).hexdigest()[:16] / f"{start}.npz"

    def read(self, cell: Cell, start: int, count: int) -> Block | None:
        """The first `count` rows of a block, or nothing where it is missing, damaged, misplaced or shorter."""
        try:
            with self._path(cell, start).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                block, label = Block(*(arrays[name] for name in Block._fields)), str(arrays["label"])
        except Exception:  # damage takes many forms, and the zip format's checksums catch the quiet ones
            return None
        return block.first(count) if label == _label(cell, start) and len(block.status) >= count else None

    def write(self, cell: Cell, start: int, block: Block) -> None:
        content = io.BytesIO()
        np.savez(content, label=_label(cell, start), **block._asdict())
        write_atomically(self._path(cell, start), [content.getvalue()])

    def clear(self) -> None:
        """Remove the blocks, and nothing else that may lie among them."""
        for folder in self._folder.glob("[0-9a-f]" * 16):
            for path in folder.glob("*.npz"):
                if re.fullmatch(r"\d+", path.stem):
                    path.unlink()
            with suppress(OSError):
                folder.rmdir()


def _label(cell: Cell, start: int) -> str:
    return f"{cell.description} {cell.model.fingerprint(cell.n)} {cell.seed} {cell.sampler} {cell.design} {start}"
