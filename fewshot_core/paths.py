"""Where the library is kept, and how files are written: whole, and over nothing else."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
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


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """As `whole_file`, but it replaces nothing."""
    check_new(path)
    with whole_file(path) as draft:
        yield draft
        check_new(path)  # writing may have taken minutes


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A draft to write, which appears at `path` whole or not at all. It has one writer at once."""
    try:
        with _draft_folder(path) as folder:
            draft = folder / path.name
            yield draft
            _flush(draft)
            draft.replace(path)
        _flush(path.parent)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Make room, or choose another place."
        ) from error


@contextmanager
def _draft_folder(path: Path) -> Iterator[Path]:
    """Its name is always the same, so the next writer removes what a killed one has left."""
    folder = path.with_name(f".{path.name}.draft")
    folder.mkdir(mode=0o700, exist_ok=True)
    with ExitStack() as cleanup:
        lock = os.open(folder, os.O_RDONLY | os.O_NOFOLLOW)
        cleanup.callback(os.close, lock)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{path} is being written already. Try again after that.") from None
        cleanup.callback(shutil.rmtree, folder)
        for leftover in folder.iterdir():
            leftover.unlink()
        yield folder


def _flush(path: Path) -> None:
    """So that a file, or a folder's new name, outlasts a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
