"""Library files beside the one in use: exports and backups."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from fewshot_core.errors import InputError
from fewshot_core.library.store import GIGABYTE, MAX_LIBRARY_BYTES
from fewshot_core.paths import check_new


def check_source(path: Path, written_by: str) -> None:
    if not path.is_file() or not 0 < path.stat().st_size <= MAX_LIBRARY_BYTES:
        raise InputError(
            f"{path} is not a library of up to {MAX_LIBRARY_BYTES // GIGABYTE} GB."
            f" Give a file that '{written_by}' wrote."
        )


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """A draft to write. It appears at `path` whole or not at all, and replaces nothing."""
    check_new(path)
    with TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        yield draft
        check_new(path)  # writing may have taken minutes
        draft.rename(path)
    _flush_folder(path.parent)


def _flush_folder(folder: Path) -> None:
    """So that the new name outlasts a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
