"""What a model made of a library's examples, in files beside it. Losing them only costs time."""

import logging
import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from fewshot_core.digests import code_digest, digest_of
from fewshot_core.library.cache_files import OWN_FILES, delete_others
from fewshot_core.library.plain_data import from_bytes, to_bytes

log = logging.getLogger(__name__)
MAX_VERSIONS = 3  # of one kind: an upgrade, another model or another sensor each start a new one
OWNER_ONLY = 0o700  # embeddings tell of the user's rooms too


class DiskCache:
    """Values by digest, for one version of this package's code and of the `model`.

    `model` names all else that decides the values. Without a `folder`, nothing is kept.
    """

    def __init__(self, folder: Path | None = None, model: str = "") -> None:
        self._folder = None
        self._has_warned = False
        if folder:
            self._folder = folder / digest_of(f"{code_digest()} {model}".encode())

    def holds(self, key: str) -> bool:
        with suppress(OSError):
            return self._folder is not None and (self._folder / key).is_file()
        return False

    def load(self, key: str) -> Any:
        """Raises KeyError if the value is missing or damaged."""
        if self._folder is None:
            raise KeyError(key)
        try:
            return from_bytes((self._folder / key).read_bytes(), f"{self._folder.name}/{key}")
        except Exception as error:  # damaged bytes raise errors of many kinds
            raise KeyError(key) from error

    def save(self, key: str, value: object) -> None:
        """Other processes see the file whole or not at all."""
        if self._folder is None:
            return
        data = to_bytes(value, f"{self._folder.name}/{key}")
        try:
            for folder in (self._folder.parent.parent, self._folder.parent, self._folder):
                folder.mkdir(OWNER_ONLY, exist_ok=True)
            _write(self._folder / key, data)
        except OSError as error:
            self._warn_once(error)

    def keep_only(self, keys: Collection[str]) -> None:
        """Delete all other values, and the versions that were used longest ago."""
        if self._folder is None:
            return
        with suppress(OSError):  # it may be missing, or another process may be tidying too
            delete_others(self._folder, keys)
            os.utime(self._folder)
            versions = sorted(self._folder.parent.glob(OWN_FILES), key=os.path.getmtime)
            for version in versions[:-MAX_VERSIONS]:
                shutil.rmtree(version)

    def _warn_once(self, error: OSError) -> None:
        if not self._has_warned:
            log.warning("Embeddings cannot be kept, so each start computes them again: %s", error)
        self._has_warned = True


def _write(path: Path, data: bytes) -> None:
    """Unlike `whole_file`, it has several writers at once, and does not wait for the disk."""
    draft = path.with_name(path.name + uuid4().hex)
    try:
        draft.touch(0o600)
        draft.write_bytes(data)
        with suppress(FileNotFoundError):  # another process has tidied it away
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
