"""The disk cache's files: a folder for each version of model and code, a file for each value."""

from collections.abc import Collection
from pathlib import Path

from fewshot_core.digests import DIGEST_LENGTH

OWN_FILES = "[0-9a-f]" * DIGEST_LENGTH + "*"  # a draft's name goes on after the digest


def purge_cache(folder: Path, keys: Collection[str]) -> None:
    """Of every version, leave only the values of these keys."""
    for version in folder.glob(OWN_FILES):
        delete_others(version, keys)


def delete_others(version: Path, keys: Collection[str]) -> None:
    for file in version.glob(OWN_FILES):
        if file.name not in keys:
            file.unlink(missing_ok=True)
