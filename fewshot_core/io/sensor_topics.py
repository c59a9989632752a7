"""Which of a bag's topics belong to the sensor."""

from dataclasses import dataclass
from os.path import commonpath

from fewshot_core.io.bags import Bag
from fewshot_core.io.fields import VELOCITY_NAMES
from fewshot_core.io.images import encoding_of, is_colour, is_depth


@dataclass(frozen=True)
class SensorTopics:
    """Named as the launch arguments are."""

    points: str = ""
    depth: str = ""
    camera_info: str = ""
    color: str = ""
    color_info: str = ""


def radar_topics(bag: Bag) -> list[str]:
    def has_velocity(topic: str) -> bool:
        return any(field.name.lower() in VELOCITY_NAMES for field in bag.first(topic).fields)

    return list(filter(has_velocity, bag.topics("PointCloud2")))


def radar_topic(bag: Bag, wanted: str | None) -> str:
    clouds = bag.topics("PointCloud2")
    return bag.choose(clouds if wanted else radar_topics(bag) or clouds, wanted, "PointCloud2")


def scene_topics(bag: Bag, wanted: str | None) -> SensorTopics:
    """A cloud that is not a radar's, or else a depth image with the calibrations and the colour image beside it."""
    clouds = bag.topics("PointCloud2")
    encodings = {
        topic: encoding_of(bag.first(topic)) for topic in bag.topics("Image", "CompressedImage")
    }
    depths = [topic for topic, encoding in encodings.items() if is_depth(encoding)]
    likely = (
        sorted(set(clouds) - set(radar_topics(bag)))
        or [one for one in depths if "depth" in one.lower()]
        or depths
    )
    chosen = bag.choose(
        clouds + depths if wanted else likely or clouds, wanted, "PointCloud2 and no depth image"
    )
    if chosen in clouds:
        return SensorTopics(points=chosen)
    infos = bag.topics("CameraInfo")
    info = bag.choose(
        [_nearest(chosen, infos)] if infos else [], None, "CameraInfo for its depth image"
    )
    colour = _nearest(
        chosen, [topic for topic, encoding in encodings.items() if is_colour(encoding)]
    )
    colour_info = _nearest(colour, infos) if colour else ""
    return SensorTopics(
        depth=chosen, camera_info=info, color=colour, color_info=colour_info * (colour_info != info)
    )


def _nearest(topic: str, others: list[str]) -> str:
    """Drivers keep what belongs together under one name. Of equals the shortest wins, so raw beats compressed."""

    def closeness(other: str) -> tuple[int, int]:
        return len(commonpath([f"/{topic}", f"/{other}"])), -len(other)

    return max(others, key=closeness, default="")
