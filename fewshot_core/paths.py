"""Checks on the paths that users give."""

from pathlib import Path

from fewshot_core.errors import InputError


def check_new(path: Path) -> None:
    if path.exists() or not path.parent.is_dir():
        raise InputError(f"{path} exists already, or its folder does not. Choose a new name.")
