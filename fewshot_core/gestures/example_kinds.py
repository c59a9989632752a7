"""Which kind of sensor an example is from. The name of its one array tells."""

from typing import Literal

from fewshot_core.library.schema import Example

SensorKind = Literal["radar", "depth"]
CLIP_KEYS: dict[SensorKind, str] = {"radar": "clip", "depth": "depth_clip"}


def sensor_of(example: Example) -> SensorKind:
    return next((kind for kind, key in CLIP_KEYS.items() if key in example), "radar")
