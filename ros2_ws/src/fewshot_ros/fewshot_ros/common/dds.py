"""Room for clouds in Fast DDS's shared memory.

A message passes through its publisher's segment, which has 512 KB by default. A larger one
overwrites its own first fragments, so a best-effort subscriber never gets it. The subscriber's own
segment plays no part. Other RMWs ignore all of this.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from fewshot_ros.launching.arguments import SHARE

PROFILE = SHARE / "launch/fastdds.xml"
LOOPBACK_PROFILE = SHARE / "launch/fastdds-loopback.xml"
# Fast DDS 3, in Kilted and later, has the second name of each.
PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
WORKING_FOLDER_PROFILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
TRANSPORT_VARIABLES = (*PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS", "ROS2_EASY_MODE")

SHARED_MEMORY = Path("/dev/shm")
SEGMENT_SIZE = re.compile(r"(?<=<segment_size>)\d+")
SEGMENT_LOCK = re.compile(r"fast(rtps|dds)_[0-9a-f]+_el")  # its owner holds a lock on this file
MIN_SEGMENT_SIZE = 1_000_000  # bytes; a smaller one is no better than the default


@contextmanager
def room_for_clouds() -> Iterator[None]:
    """Around the making of a process's first node. The user's own DDS settings come first."""
    room = _spare_shared_memory()
    if _user_has_settings() or room < MIN_SEGMENT_SIZE:
        yield
        return
    with NamedTemporaryFile("w", prefix="fewshot-", suffix=".xml") as file:
        file.write(_profile(room))
        file.flush()
        os.environ.update(dict.fromkeys(PROFILE_VARIABLES, file.name))
        try:
            yield
        finally:
            for name in PROFILE_VARIABLES:
                del os.environ[name]


def with_room_for_clouds(command: list[str]) -> list[str]:
    """For a program that is not ours, where the shipped profile fits as it is."""
    [segment_size] = SEGMENT_SIZE.findall(_shipped_profile().read_text())
    if _user_has_settings() or int(segment_size) > _spare_shared_memory():
        return command
    return ["env", *(f"{name}={_shipped_profile()}" for name in PROFILE_VARIABLES), *command]


def free_own_segment() -> None:
    """Before an abrupt exit, which would leave the segment in memory until the next boot."""
    for descriptor in Path("/proc/self/fd").glob("*"):
        with suppress(OSError):
            file = descriptor.readlink()
            is_locked = "lock:" in Path("/proc/self/fdinfo", descriptor.name).read_text()
            if is_locked and SEGMENT_LOCK.fullmatch(file.name):
                file.with_name(file.name.removesuffix("_el")).unlink()
                file.unlink()


def _user_has_settings() -> bool:
    if any(os.environ.get(name) for name in TRANSPORT_VARIABLES):
        return True
    reads_working_folder = os.environ.get("SKIP_DEFAULT_XML_FILE") != "1"
    return reads_working_folder and any(Path(name).exists() for name in WORKING_FOLDER_PROFILES)


def _spare_shared_memory() -> int:
    """Half of what is free, in bytes. A Docker container has only 64 MB in all."""
    return shutil.disk_usage(SHARED_MEMORY).free // 2 if SHARED_MEMORY.is_dir() else 0


def _profile(room: int) -> str:
    shipped = _shipped_profile().read_text()
    return SEGMENT_SIZE.sub(lambda size: str(min(int(size[0]), room)), shipped)


def _shipped_profile() -> Path:
    """ROS_LOCALHOST_ONLY limits only ROS's own UDP transport, so ours must obey it too."""
    return LOOPBACK_PROFILE if os.environ.get("ROS_LOCALHOST_ONLY") == "1" else PROFILE
