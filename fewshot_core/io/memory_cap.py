"""A limit for a reader that has none of its own, such as the decompressors of bags."""

import resource
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock

_capping = Lock()  # the limit is the whole process's


@contextmanager
def memory_capped(more_bytes: int) -> Iterator[None]:
    """Within it, taking more is a MemoryError. Only Linux enforces that."""
    if sys.platform != "linux":
        yield
        return
    with _capping:
        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        cap = (
            int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
            + more_bytes
        )
        resource.setrlimit(
            resource.RLIMIT_DATA, (cap if soft == resource.RLIM_INFINITY else min(cap, soft), hard)
        )
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))
