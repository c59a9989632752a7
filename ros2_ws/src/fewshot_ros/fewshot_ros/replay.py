"""Plays a user's own recordings through the real nodes, on this machine alone and with a scratch library."""

import json
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from fewshot_core import GestureRecognizer
from fewshot_core.cli.common import new_app, run_app
from fewshot_core.cli.options import Axes, Box, Columns, Label, Mask, Mount, Profile, Rate, Topic
from fewshot_core.errors import FewshotError, InputError
from fewshot_core.geometry.stamps import seconds
from fewshot_core.gestures.repetitions import repetitions_in
from fewshot_core.io.fields import cloud_fields
from fewshot_core.io.recordings import Recording
from fewshot_core.radar.recordings import Reading, at_steady_rate, read_recording
from fewshot_core.scenes.offline import LevelRecording, Selection
from fewshot_core.simulate.board import EmulatedBoard
from fewshot_ros.common.messages import cloud_message
from fewshot_ros.harness.nodes import NodeHarness
from fewshot_ros.harness.sensors import RadarHarness, SceneHarness

app = new_app(__doc__)
Lessons = Annotated[list[str], typer.Option("--teach", help="NAME=FILE; may be repeated.")]


@app.command()
def gestures(
    recording: Path,
    teach: Lessons,
    profile: Profile = None,
    rate: Rate = None,
    axes: Axes = None,
    columns: Columns = "",
    topic: Topic = None,
) -> None:
    """Send a radar recording as TI bytes through a pty into the radar node, and print what arrives on /gesture."""
    reading = Reading(profile, rate, axes, columns, topic)
    period, frames = at_steady_rate(read_recording(recording, reading))
    with NodeHarness() as harness, EmulatedBoard(harness.folder, period) as board:
        teacher = GestureRecognizer(library=harness.folder / "library.db")
        for name, path in map(_lesson, teach):
            for advice in teacher.teach(
                name, *repetitions_in(read_recording(path, reading), str(path))
            ):
                typer.echo(advice, err=True)
        radar = RadarHarness(harness, board, ready_made=False)
        began = seconds(radar.frames[-1].header.stamp)
        for event in radar.play(frames):
            when = round(seconds(event.header.stamp) - began, 1)
            print(
                json.dumps(
                    {"name": event.name, "confidence": round(event.confidence, 3), "time": when}
                )
            )


@app.command()
def scenes(
    recording: Path,
    teach: Lessons,
    label: Label = None,
    box: Box = None,
    mask: Mask = None,
    mount: Mount = None,
    topic: Topic = None,
    picture: Annotated[Path, typer.Option(help="Where to draw the result.")] = Path(
        "segmentation.png"
    ),
) -> None:
    """Teach through segmentation/teach, publish a recording's first cloud, and draw what arrives on /segmentation."""
    shown = Recording(recording, topic).view()
    with NodeHarness() as harness:
        scenes = SceneHarness(harness, mount=mount.absolute() if mount else "")
        for name, path in map(_lesson, teach):
            view = LevelRecording(path, topic, mount).view(None)
            chosen = Selection(None, box, mask, label).marked(view)[0]
            labelled = cloud_fields(view.raw.cloud, label=chosen.astype(np.uint8))
            answer = scenes.teach(name, cloud=cloud_message(scenes.header("sensor"), labelled))
            if not answer.success:
                raise FewshotError(answer.message)
            typer.echo(answer.message, err=True)
        points, names = scenes.show_cloud(cloud_fields(shown.cloud)), scenes.names()
        scenes.draw(points, recording.name).savefig(picture)
    print(
        json.dumps({name: int((points["label"] == number).sum()) for number, name in names.items()})
    )


def _lesson(text: str) -> tuple[str, Path]:
    name, found, path = text.partition("=")
    if not found:
        raise InputError(f"--teach takes NAME=FILE, not {text!r}.")
    return name, Path(path).expanduser()


def main() -> None:
    run_app(app)


if __name__ == "__main__":
    main()
