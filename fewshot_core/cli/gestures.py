"""Teach and recognise gestures in radar recordings: raw captures, CSV logs and bags."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from fewshot_core import GestureRecognizer
from fewshot_core.cli import options
from fewshot_core.cli.common import existing, new_app, print_classes
from fewshot_core.gestures.lesson import repetitions_in
from fewshot_core.library.store import Library, default_library
from fewshot_core.radar.recordings import Reading, read_recording, with_rests

app = new_app(__doc__)


@app.command()
def teach(
    name: str,
    file: Path,
    library: options.Library = None,
    model: options.Model = None,
    profile: options.Profile = None,
    rate: options.Rate = None,
    axes: options.Axes = None,
    columns: options.Columns = "",
    topic: options.Topic = None,
) -> None:
    """Learn a gesture from a recording that repeats it, with a second's rest in between."""
    clips = repetitions_in(read_recording(file, Reading(profile, rate, axes, columns, topic)), str(file))
    advice = GestureRecognizer(model, builtin=True, library=library or default_library()).teach(name, *clips)
    print(f"Learned {name!r} from {len(clips)} repetitions.", *advice, sep="\n")


@app.command()
def run(
    file: Path,
    library: options.Library = None,
    ready_made: Annotated[bool, typer.Option(help="Also recognise the ready-made gestures.")] = True,
    model: options.Model = None,
    backend: options.Backend = "auto",
    profile: options.Profile = None,
    rate: options.Rate = None,
    axes: options.Axes = None,
    columns: options.Columns = "",
    topic: options.Topic = None,
) -> None:
    """Print one JSON event a line."""
    untaught = ready_made and not (library or default_library()).exists()
    if untaught:
        typer.echo(
            f"There is no library at {library or default_library()}: only ready-made gestures are known.", err=True
        )
    recognizer = GestureRecognizer(model, ready_made, None if untaught else existing(library), backend)
    for time, frame in with_rests(read_recording(file, Reading(profile, rate, axes, columns, topic))):
        for event in recognizer.push(time, frame.points):
            rounded = {key: round(getattr(event, key), 3) for key in ("confidence", "time", "duration")}
            print(json.dumps(asdict(event) | rounded | {"position": [round(value, 2) for value in event.position]}))


@app.command("list")
def list_taught(library: options.Library = None) -> None:
    """Show the taught gestures."""
    print_classes(Library("gestures", existing(library)))


@app.command()
def forget(name: str, library: options.Library = None) -> None:
    """Delete a taught gesture."""
    Library("gestures", existing(library)).forget(name)
