"""Clocks and gauges."""

import os
import platform
import re
import resource
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from time import perf_counter
from typing import TypeVar

import numpy as np

T = TypeVar("T")
MODEL_LINE = re.compile(r"^(?:model name|Model)\s*:\s*(.+)", re.MULTILINE)


def seconds_each(work: Callable[[T], object], inputs: Iterable[T]) -> list[float]:
    taken = []
    for one in inputs:
        began = perf_counter()
        work(one)
        taken.append(perf_counter() - began)
    return taken


def spread(seconds: Sequence[float]) -> dict[str, float]:
    median_ms, p99_ms = 1000 * np.percentile(seconds, [50, 99])
    return {"median_ms": round(float(median_ms), 3), "p99_ms": round(float(p99_ms), 3)}


def peak_megabytes() -> int:
    """Of this process, since it began."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def hardware() -> str:
    """Jetsons name their board in the device tree, and desktop GPUs in the driver's files."""
    names = []
    for path in [Path("/proc/cpuinfo"), *Path("/proc/driver/nvidia/gpus").glob("*/information")]:
        names += MODEL_LINE.findall(path.read_text())[:1]
    for path in Path("/proc/device-tree").glob("model"):
        names.append(path.read_text().strip("\0"))
    return f"{', '.join(names)} ({platform.machine()}, {os.cpu_count()} cores)"
