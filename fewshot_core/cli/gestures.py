"""Teach and recognise gestures: on a running node, or in raw captures, CSV logs and bags."""

import json
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import fields
from pathlib import Path
from typing import Annotated

import typer

from fewshot_core import GestureEvent, GestureRecognizer
from fewshot_core.arrays import Floats
from fewshot_core.cli import options
from fewshot_core.cli.common import check_outputs, existing, new_app, say, with_progress
from fewshot_core.cli.editing import add_editing
from fewshot_core.cli.events import Event, event_file
from fewshot_core.cli.live import running_node
from fewshot_core.gestures.examples import check_example
from fewshot_core.gestures.repetitions import repetitions_in
from fewshot_core.library.store import checked_name, default_library
from fewshot_core.radar.recordings import Reading, read_recording, with_rests
from fewshot_core.viz.film import MOST_FRAMES, Film
from fewshot_core.viz.radar import draw_trail
from fewshot_core.viz.trail import Trail

app = new_app(__doc__)
FILM_PERIOD = 0.2  # seconds


@app.command()
def teach(
    name: str,
    file: options.OptionalRecording = None,
    repetitions: Annotated[
        int, typer.Option(min=1, max=20, help="That a running node waits for.")
    ] = 5,
    node: options.Node = None,
    library: options.Library = None,
    model: options.Model = None,
    profile: options.Profile = None,
    rate: options.Rate = None,
    axes: options.Axes = None,
    columns: options.Columns = "",
    topic: options.Topic = None,
) -> None:
    """Learn a gesture that is repeated with a second's rest in between: now, before the radar, or in a recording."""

    def prompt(seen: int) -> None:
        start = f"Stand 1 to 4 m before the radar and keep still. Make {name!r} {repetitions} times, resting in between."
        say(
            f"Saw {seen} of {repetitions}.{' Rest, then again.' * (seen < repetitions)}"
            if seen
            else start
        )

    name = checked_name(name)
    if options.is_live(file, node):
        with running_node(
            "gestures", node, library=library, model=model, profile=profile, topic=topic
        ) as remote:
            print(remote.teach_gesture(name, repetitions, prompt))
    elif file:
        clips = repetitions_in(
            read_recording(file, Reading(profile, rate, axes, columns, topic)), str(file)
        )
        advice = GestureRecognizer(model, builtin=True, library=library or default_library()).teach(
            name, *clips
        )
        print(f"Learned {name!r} from {len(clips)} repetitions.", *advice, sep="\n")


@app.command()
def run(
    file: Path,
    events: options.Events = None,
    picture: Annotated[
        Path | None, typer.Option(help="Draw the last gesture (.png), or the motions (.gif).")
    ] = None,
    library: options.Library = None,
    ready_made: Annotated[
        bool, typer.Option(help="Also recognise the ready-made gestures.")
    ] = True,
    model: options.Model = None,
    backend: options.Backend = "auto",
    profile: options.Profile = None,
    rate: options.Rate = None,
    axes: options.Axes = None,
    columns: options.Columns = "",
    topic: options.Topic = None,
) -> None:
    """Print one JSON event a line."""
    check_outputs([events, picture], [file, library or default_library()])
    if untaught := ready_made and not (library or default_library()).exists():
        say(
            f"There is no library at {library or default_library()}: only ready-made gestures are known."
        )
    recognizer = GestureRecognizer(
        model, ready_made, None if untaught else existing(library), backend
    )
    frames = list(with_rests(read_recording(file, Reading(profile, rate, axes, columns, topic))))
    artist = _Artist(Film(picture), file.name) if picture else None
    with (
        event_file(events, [key.name for key in fields(GestureEvent)])
        if events
        else nullcontext() as write
    ):
        for time, frame in with_progress(frames, len(frames), "recognising"):
            found = recognizer.push(time, frame.points)
            for event in map(_rounded, found):
                print(json.dumps(event))
                if write:
                    write(event)
            if artist:
                artist.watch(time, frame.points, found)
    if artist:
        artist.finish()


class _Artist:
    def __init__(self, film: Film, title: str) -> None:
        self._film, self._title, self._trail, self._drawn_at = film, title, Trail(), -FILM_PERIOD
        self._last_gesture: Trail | None = None

    def watch(self, time: float, points: Floats, events: list[GestureEvent]) -> None:
        self._trail.add(time, points, events)
        self._last_gesture = deepcopy(self._trail) if events else self._last_gesture
        due = (
            self._film.moves
            and len(self._film) < MOST_FRAMES
            and abs(time - self._drawn_at) > 0.9 * FILM_PERIOD
        )
        if due and len(self._trail.points()[0]):
            self._film.add(draw_trail(self._trail, self._title))
            self._drawn_at = time

    def finish(self) -> None:
        if len(self._film) == MOST_FRAMES:
            say(f"The GIF shows the first {MOST_FRAMES * FILM_PERIOD:.0f} s of motion.")
        if not len(self._film):
            self._film.add(draw_trail(self._last_gesture or self._trail, self._title))
        self._film.save(FILM_PERIOD)


def _rounded(event: GestureEvent) -> Event:
    numbers = {key: round(getattr(event, key), 3) for key in ("confidence", "time", "duration")}
    return {
        "name": event.name,
        **numbers,
        "position": [round(value, 2) for value in event.position],
    }


add_editing(app, "gestures", check_example)
