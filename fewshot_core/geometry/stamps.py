"""Message stamps as numbers."""

from typing import Any

NANOSECONDS_PER_SECOND = 1_000_000_000


def seconds(stamp: Any) -> float:
    return float(stamp.sec + stamp.nanosec / NANOSECONDS_PER_SECOND)
