"""Finds and opens the files of a bag, by their content rather than by its metadata."""

import logging
import re
import shutil
import weakref
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

from fewshot_core.errors import InputError
from fewshot_core.io.storage import Storage, mcap_file, ros1_file, sqlite_file
from fewshot_core.io.storage.compression import ZSTD_MAGIC, decompress_file
from fewshot_core.paths import writing_temporary_copy
from fewshot_core.settings import read_yaml

log = logging.getLogger(__name__)

METADATA = "metadata.yaml"
BAG_FILE_NAME = re.compile(r"\.(bag|mcap|db3)(\.active|\.zstd?)?$", re.IGNORECASE)
MAGIC_BYTES = 16


def is_bag(path: Path) -> bool:
    return path.is_dir() or path.name == METADATA or bool(BAG_FILE_NAME.search(path.name))


def bag_files(path: Path) -> list[Path]:
    """In the order of recording."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if path.name == METADATA:
        return bag_files(path.parent)
    if not path.is_dir():
        return [path]
    return _listed_files(path) or _found_files(path)


def open_storage(path: Path) -> Storage:
    with path.open("rb") as file:
        start = file.read(MAGIC_BYTES)
    if start.startswith(ZSTD_MAGIC) or sqlite_file.journals_of(path):
        return _open_copy(path, is_compressed=start.startswith(ZSTD_MAGIC))
    if start.startswith(mcap_file.MAGIC):
        return mcap_file.McapFile(path)
    if start.startswith(sqlite_file.MAGIC):
        return sqlite_file.SqliteFile(path)
    if start.startswith(ros1_file.MAGIC):
        return ros1_file.Ros1File(path)
    if not start:
        raise InputError("It is empty: the recorder stopped before it wrote anything.")
    raise InputError("It is not an MCAP, sqlite3 or ROS 1 bag. Copy it again.")


def _open_copy(path: Path, is_compressed: bool) -> Storage:
    """The copy is deleted with the storage."""
    folder = Path(mkdtemp(prefix="fewshot-bag-"))
    try:
        with writing_temporary_copy():
            if is_compressed:
                copy = folder / path.stem
                decompress_file(path, copy)
            else:
                copy = sqlite_file.copy_with_journals_applied(path, folder)
        storage = open_storage(copy)
    except BaseException:
        shutil.rmtree(folder)
        raise
    weakref.finalize(storage, shutil.rmtree, folder, ignore_errors=True)
    return storage


def _listed_files(folder: Path) -> list[Path]:
    """Those that the metadata lists, if it is there and right."""
    listed = []
    with suppress(InputError, LookupError, TypeError):
        names = read_yaml(folder / METADATA)["rosbag2_bagfile_information"]["relative_file_paths"]
        listed = [folder / Path(name).name for name in names]
    missing = [path.name for path in listed if not path.exists()]
    if missing:
        log.warning("%s lacks %s, which its metadata lists.", folder, ", ".join(missing))
        return []
    return listed


def _found_files(folder: Path) -> list[Path]:
    files = {path for path in folder.iterdir() if BAG_FILE_NAME.search(path.name)}
    # A recorder that is stopped while it compresses leaves both forms; the plain one is whole.
    files = {path for path in files if path.with_suffix("") not in files}
    if not files:
        raise InputError(
            f"The folder {folder} holds no .mcap, .db3 or .bag file. Give a bag, or one cloud file."
        )
    in_order = sorted(files, key=lambda path: [int(n) for n in re.findall(r"\d+", path.name)])
    if len({_recording_name(path) for path in files}) > 1:
        names = ", ".join(sorted(path.name for path in files))
        raise InputError(f"The folder {folder} holds several recordings. Give one of {names}.")
    return in_order


def _recording_name(path: Path) -> str:
    """The parts of a split recording differ only in a counter: run_0.mcap, run_1.mcap."""
    stem = BAG_FILE_NAME.sub("", path.name)
    return re.sub(r"_\d+$", "", stem)
