"""Where the library is kept, and the check that no command overwrites a file."""

import os
from pathlib import Path

from platformdirs import user_data_path

from fewshot_core.errors import InputError


def default_library() -> Path:
    return user_data_path("fewshot") / "library.db"


def check_new(*paths: Path | None) -> None:
    """Call it before the work starts, with all outputs. None is an output that is not wanted."""
    taken = set[Path]()
    for path in filter(None, paths):
        if os.path.lexists(path):
            raise InputError(
                f"{path} exists already and would be overwritten. "
                "Choose another name, or delete it first."
            )
        if not path.parent.is_dir():
            raise InputError(f"The folder of {path} does not exist. Make it first.")
        if not os.access(path.parent, os.W_OK):
            raise InputError(f"The folder of {path} is not writable. Choose another.")
        if path.resolve() in taken:
            raise InputError(f"{path} is given for two outputs. Give each its own name.")
        taken.add(path.resolve())
