"""Clocks and gauges."""

import os
import platform
import re
import resource
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

T = TypeVar("T")


def seconds_each(work: Callable[[T], object], inputs: Iterable[T]) -> list[float]:
    taken = []
    for one in inputs:
        began = time.perf_counter()
        work(one)
        taken.append(time.perf_counter() - began)
    return taken


def spread(seconds: Sequence[float]) -> dict[str, float]:
    median, slowest = 1000 * np.percentile(seconds, [50, 99])
    return {"median_ms": round(float(median), 3), "p99_ms": round(float(slowest), 3)}


def peak_megabytes() -> int:
    """Of this process, since it began."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def hardware() -> str:
    """Jetsons name their board in the device tree, and desktop GPUs in the driver's files."""
    sources = [Path("/proc/cpuinfo"), *Path("/proc/driver/nvidia/gpus").glob("*/information")]
    names = [
        match
        for path in sources
        for match in re.findall(r"^(?:model name|Model)\s*:\s*(.+)", path.read_text(), re.M)[:1]
    ]
    names += [path.read_text().strip("\0") for path in Path("/proc/device-tree").glob("model")]
    return f"{', '.join(names)} ({platform.machine()}, {os.cpu_count()} cores)"
