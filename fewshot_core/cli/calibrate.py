"""The command that writes mount files."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from fewshot_core.arrays import Floats
from fewshot_core.calibration.floor import calibrate_on_floor
from fewshot_core.calibration.walk import ADVICE, Timed, calibrate_on_walk
from fewshot_core.cli import options
from fewshot_core.cli.common import say, with_progress
from fewshot_core.cli.live import running_node
from fewshot_core.errors import InputError
from fewshot_core.geometry.mount import read_mount
from fewshot_core.geometry.poses import transform
from fewshot_core.io.bags import is_bag
from fewshot_core.io.fields import cloud_of, radar_points_of
from fewshot_core.io.recordings import Recording
from fewshot_core.paths import check_new
from fewshot_core.radar.recordings import Reading, read_recording

GLANCE = 2.0  # seconds


def calibrate(
    file: options.OptionalRecording = None,
    out: Annotated[Path, typer.Option(help="The new mount file.")] = Path("mount.yaml"),
    radar: Annotated[
        bool, typer.Option("--radar", help="Find the radar's pose, from a walking person.")
    ] = False,
    mount: Annotated[
        Path | None,
        typer.Option(help="With --radar: the other sensor's.", show_default="by the floor"),
    ] = None,
    topic: Annotated[
        str | None,
        typer.Option(help="The camera's or LiDAR's.", show_default="the bag's; live, segmentation"),
    ] = None,
    radar_topic: Annotated[
        str | None, typer.Option(show_default="the bag's; live, radar/points")
    ] = None,
    seconds: Annotated[
        float, typer.Option(min=2, max=120, help="How long a live walk lasts.")
    ] = 20.0,
    node: options.Node = None,
) -> None:
    """Find a camera's or LiDAR's height and tilt from the floor, or a radar's pose beside it."""
    check_new(out)
    if options.is_live(file, node) or file is None:
        clouds, frames = _listen(
            node, [topic or "segmentation", *[radar_topic or "radar/points"] * radar], seconds
        )
    else:
        clouds = _Clouds(Recording(file, topic))
        frames = _radar_frames(file, radar_topic) if radar else []
    found, fit = (
        (read_mount(mount), "")
        if radar and mount
        else calibrate_on_floor(cloud for _, cloud in clouds)
    )
    if radar:
        found, fit = calibrate_on_walk(
            ((time, transform(found.to_level(), cloud)) for time, cloud in clouds), frames
        )
    out.write_text(f"# {fit}\n{found.as_yaml()}")
    print(f"{found.as_yaml()}{fit}\nLaunch with {'radar_' * radar}mount:={out.absolute()}")


class _Clouds:
    """Read afresh each time that they are gone through."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording

    def __iter__(self) -> Iterator[Timed]:
        return (
            (view.time, view.cloud)
            for view in with_progress(self._recording, len(self._recording), "reading")
        )


def _listen(
    node: str | None, topics: list[str], seconds: float
) -> tuple[Iterable[Timed], list[Timed]]:
    with running_node("scenes", node) as remote:
        say(
            ADVICE.replace("20 s", f"{seconds:g} s")
            if topics[1:]
            else "Looking at the floor. Keep the sensor still."
        )
        clouds, *radar = remote.listen(topics, seconds if topics[1:] else GLANCE)
    return [(time, cloud_of(points)) for time, points in clouds], [
        (time, radar_points_of(points)) for frames in radar for time, points in frames
    ]


def _radar_frames(file: Path, topic: str | None) -> list[tuple[float, Floats]]:
    if not is_bag(file):
        raise InputError(
            f"--radar needs a bag with both sensors, and {file} is one cloud. Record the walk with 'ros2 bag record'."
        )
    return [(time, frame.points) for time, frame in read_recording(file, Reading(topic=topic))]
