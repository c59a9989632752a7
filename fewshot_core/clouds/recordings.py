"""The clouds in a file or a bag."""

from collections.abc import Iterator
from pathlib import Path

from fewshot_core.arrays import Array
from fewshot_core.clouds.bags import is_bag, read_clouds
from fewshot_core.clouds.files import read_points
from fewshot_core.errors import InputError


def read_views(path: Path, topic: str | None = None) -> Iterator[tuple[float, Array]]:
    """At least one cloud, each with its time."""
    views = read_clouds(path, topic) if is_bag(path) else iter([(0.0, read_points(path))])
    if (first := next(views, None)) is None:
        raise InputError(f"The cloud topic of {path} has no message. Record it again while the sensor runs.")
    yield first
    yield from views
