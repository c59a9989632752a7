"""Plays your recordings through the real nodes, on this machine alone, with a scratch library.

The options mean what they do in `fewshot gestures run` and `fewshot scenes teach`.
"""

import json
import logging
import sys
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from typer import Option

from fewshot_core import GestureRecognizer
from fewshot_core.errors import FewshotError, InputError
from fewshot_core.geometry.gravity import GravityAligner
from fewshot_core.geometry.stamps import seconds
from fewshot_core.gestures.lessons import teach_from_recording
from fewshot_core.io.fields import cloud_fields
from fewshot_core.io.masks import read_mask
from fewshot_core.io.recordings import Recording
from fewshot_core.paths import check_new, new_file
from fewshot_core.radar.recordings import Axes, ReadOptions, read_recording
from fewshot_core.scenes.level_view import LevelView
from fewshot_core.scenes.selection import Selection
from fewshot_core.simulate.board import EmulatedBoard
from fewshot_core.simulate.frames import at_steady_rate
from fewshot_ros.common.messages import cloud_message
from fewshot_ros.harness.nodes import NodeHarness
from fewshot_ros.harness.pictures import draw_result, unused_picture_path
from fewshot_ros.harness.sensors import RadarHarness, SceneHarness

app = typer.Typer(
    help=__doc__, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)
Lessons = Annotated[list[str], Option("--teach", help="NAME=FILE; may be repeated.")]
Box = tuple[float, float, float, float, float, float]


@app.command()
def gestures(
    recording: Path,
    teach: Lessons,
    profile: Path | None = None,
    rate: Annotated[float | None, Option(min=0.1, max=1000)] = None,
    axes: Axes | None = None,
    columns: str = "",
    topic: str | None = None,
) -> None:
    """Send a recording as TI bytes through a pty to the radar node, and print /gesture."""
    options = ReadOptions(profile, rate, axes, columns, topic)
    period, frames = at_steady_rate(read_recording(recording, options))
    with NodeHarness() as harness, EmulatedBoard(harness.folder, period) as board:
        teacher = GestureRecognizer(library=harness.library)
        for name, path in map(_parse_lesson, teach):
            shown = [(time, frame.points) for time, frame in read_recording(path, options)]
            typer.echo(teach_from_recording(teacher, name, shown), err=True)

        radar = RadarHarness(harness, board, ready_made=False)
        start = seconds(radar.frames[-1].header.stamp)
        for event in radar.play(frames):
            confidence = round(event.confidence, 3)
            time = round(seconds(event.header.stamp) - start, 1)
            print(json.dumps({"name": event.name, "confidence": confidence, "time": time}))


@app.command()
def scenes(
    recording: Path,
    teach: Lessons,
    label: list[int] | None = None,
    box: Box | None = None,
    mask: Path | None = None,
    mount: Path | None = None,
    topic: str | None = None,
    unit: str = "",
    up: str = "",
    picture: Annotated[Path | None, Option(show_default="segmentation.png")] = None,
) -> None:
    """Teach through segmentation/teach, publish a recording's first view, and draw the result."""
    picture = picture or unused_picture_path(Path())
    check_new(picture)
    selection = Selection(box=box, mask=read_mask(mask) if mask else None, labels=label or None)
    shown = Recording(recording, topic, unit).view()

    with NodeHarness() as harness:
        sensor = SceneHarness(harness, mount=mount.absolute() if mount else "", up=up)
        for name, path in map(_parse_lesson, teach):
            aligner = GravityAligner(mount=mount, up=up)
            view = LevelView.by(aligner, Recording(path, topic, unit).view())
            typer.echo(_teach_object(sensor, name, view, selection), err=True)
        points = sensor.show_cloud(cloud_fields(shown.cloud))
        objects = sensor.last_objects()
        names = sensor.names()

    aligner = GravityAligner(mount=mount, up=up)
    with new_file(picture) as draft:
        draw_result(points, objects, names, recording.name, aligner).savefig(draft)
    typer.echo(f"Its picture is {picture}.", err=True)
    counts = {name: int((points["label"] == number).sum()) for number, name in names.items()}
    print(json.dumps(counts))


def _teach_object(sensor: SceneHarness, name: str, view: LevelView, selection: Selection) -> str:
    selected, _ = selection.marked(view)
    labelled = cloud_fields(view.raw.cloud, label=selected.astype(np.uint8))
    answer = sensor.teach(name, cloud=cloud_message(sensor.header("sensor"), labelled))
    if not answer.success:
        raise FewshotError(answer.message)
    return answer.message


def _parse_lesson(text: str) -> tuple[str, Path]:
    name, equals, path = text.partition("=")
    if not equals:
        raise InputError(f"--teach takes NAME=FILE, not {text!r}.")
    return name, Path(path).expanduser()


def main() -> None:
    logging.basicConfig(format="%(message)s")
    try:
        app()
    except (FewshotError, OSError) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
