"""The command that writes mount files."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

from typer import Option

from fewshot_core.calibration.floor import calibrate_on_floor
from fewshot_core.calibration.walk import ADVICE, Timed, calibrate_on_walk
from fewshot_core.cli import options
from fewshot_core.cli.common import running_node, say, with_progress
from fewshot_core.errors import InputError
from fewshot_core.geometry.mount import Mount, read_mount
from fewshot_core.geometry.poses import transform
from fewshot_core.io.bags import is_bag
from fewshot_core.io.fields import cloud_of
from fewshot_core.io.recordings import Recording
from fewshot_core.paths import check_new, new_file
from fewshot_core.radar.clouds import radar_points_of
from fewshot_core.radar.recordings import ReadOptions, read_recording

GLANCE_SECONDS = 2.0

Out = Annotated[Path, Option(help="The new mount file.")]
Radar = Annotated[bool, Option("--radar", help="Find the radar's pose, from a walking person.")]
OtherMount = Annotated[
    Path | None, Option(help="With --radar: the other sensor's.", show_default="by the floor")
]
CloudTopic = Annotated[
    str | None,
    Option(help="The camera's or LiDAR's.", show_default="the bag's; live, segmentation"),
]
RadarTopic = Annotated[str | None, Option(show_default="the bag's; live, radar/points")]
Seconds = Annotated[float, Option(min=2, max=120, help="How long a live walk lasts.")]


def calibrate(
    file: options.OptionalRecording = None,
    out: Out = Path("mount.yaml"),
    radar: Radar = False,
    mount: OtherMount = None,
    up: options.Up = "",
    unit: options.Unit = "",
    topic: CloudTopic = None,
    radar_topic: RadarTopic = None,
    seconds: Seconds = 20.0,
    node: options.Node = None,
) -> None:
    """Find a camera's or LiDAR's height and tilt from the floor, or a radar's pose beside it."""
    check_new(out)
    clouds: Iterable[Timed]
    frames: list[Timed] = []
    if not options.is_live(file, node) and file is not None:
        clouds = _RecordedClouds(Recording(file, topic, unit))
        if radar:
            frames = _recorded_radar_frames(file, radar_topic)
    elif radar:
        topics = [topic or "segmentation", radar_topic or "radar/points"]
        clouds, frames = _listen_to_walk(node, unit, topics, seconds)
    else:
        clouds = _glance(node, unit, topic or "segmentation")

    if radar:
        other_mount = read_mount(mount) if mount else _on_floor(clouds, up)[0]
        found, fit = _on_walk(other_mount, clouds, frames)
    else:
        found, fit = _on_floor(clouds, up)
    with new_file(out) as draft:
        draft.write_text(f"# {fit}\n{found.as_yaml()}")
    argument = "radar_mount" if radar else "mount"
    print(f"{found.as_yaml()}{fit}\nLaunch with {argument}:={out.absolute()}")


def _on_floor(clouds: Iterable[Timed], up: str) -> tuple[Mount, str]:
    return calibrate_on_floor((cloud for _, cloud in clouds), up)


def _on_walk(other_mount: Mount, clouds: Iterable[Timed], frames: list[Timed]) -> tuple[Mount, str]:
    to_level = other_mount.to_level()
    level_clouds = ((time, transform(to_level, cloud)) for time, cloud in clouds)
    return calibrate_on_walk(level_clouds, frames)


class _RecordedClouds:
    """Read afresh each time that they are gone through."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording

    def __iter__(self) -> Iterator[Timed]:
        for view in with_progress(self._recording, len(self._recording), "reading"):
            yield view.time, view.cloud


def _recorded_radar_frames(file: Path, topic: str | None) -> list[Timed]:
    if not is_bag(file):
        raise InputError(
            f"--radar needs a bag with both sensors, and {file} is one cloud."
            " Record the walk with 'ros2 bag record'."
        )
    return [(time, frame.points) for time, frame in read_recording(file, ReadOptions(topic=topic))]


def _glance(node: str | None, unit: str, topic: str) -> list[Timed]:
    with running_node("scenes", node, unit=unit) as remote:
        say("Looking at the floor. Keep the sensor still.")
        (heard,) = remote.listen([topic], GLANCE_SECONDS)
    return [(time, cloud_of(points)) for time, points in heard]


def _listen_to_walk(
    node: str | None, unit: str, topics: list[str], seconds: float
) -> tuple[list[Timed], list[Timed]]:
    """The clouds, and the radar's frames."""
    with running_node("scenes", node, unit=unit) as remote:
        say(ADVICE.replace("20 s", f"{seconds:g} s"))
        heard_clouds, heard_frames = remote.listen(topics, seconds)
    clouds = [(time, cloud_of(points)) for time, points in heard_clouds]
    frames = [(time, radar_points_of(points)) for time, points in heard_frames]
    return clouds, frames
