"""The check of a library file that is read beside the one in use: an export or a backup."""

from pathlib import Path

from fewshot_core.errors import InputError
from fewshot_core.library.store import GIGABYTE, MAX_LIBRARY_BYTES


def check_source(path: Path, written_by: str) -> None:
    if not path.is_file() or not 0 < path.stat().st_size <= MAX_LIBRARY_BYTES:
        raise InputError(
            f"{path} is not a library of up to {MAX_LIBRARY_BYTES // GIGABYTE} GB."
            f" Give a file that '{written_by}' wrote."
        )
