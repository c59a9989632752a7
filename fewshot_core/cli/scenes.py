"""Teach and label things: on a running node, or in PLY, PCD and bags."""

import json
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from fewshot_core import Segmentation, Segmenter
from fewshot_core.cli import options
from fewshot_core.cli.common import check_outputs, existing, new_app, say, with_progress
from fewshot_core.cli.editing import add_editing
from fewshot_core.cli.live import running_node
from fewshot_core.cli.scene_outputs import SceneOutputs, draw
from fewshot_core.errors import InputError
from fewshot_core.library.store import checked_name, default_library
from fewshot_core.scenes.examples import check_example
from fewshot_core.scenes.offline import LevelRecording, read_mask
from fewshot_core.scenes.selection import Selection
from fewshot_core.viz.film import Film

app = new_app(__doc__)


@app.command()
def teach(
    name: str,
    file: options.OptionalRecording = None,
    click: options.Click = None,
    box: options.Box = None,
    mask: options.Mask = None,
    label: options.Label = None,
    not_this: Annotated[
        bool, typer.Option("--not-this", help="The selection is a false detection of the class.")
    ] = False,
    picture: Annotated[Path | None, typer.Option(help="Draw the selection to this image.")] = None,
    node: options.Node = None,
    library: options.Library = None,
    model: options.Model = None,
    mount: options.Mount = None,
    fixed_frame: options.FixedFrame = "",
    topic: options.Topic = None,
    view: options.View = None,
) -> None:
    """Add an example: what is clicked in rviz2, or a part of a recorded view."""
    name = checked_name(name)
    if options.is_live(file, node):
        for_files = {
            "click": click,
            "label": label,
            "picture": picture,
            "library": library,
            "mount": mount,
        }
        with running_node(
            "scenes", node, **for_files, model=model, fixed_frame=fixed_frame, topic=topic
        ) as remote:
            if not (box or mask) and sys.stdin.isatty():
                input(
                    "Click it with rviz2's Publish Point. When the white preview is right, press Enter. "
                )
            print(remote.teach_object(name, not_this, box, read_mask(mask) if mask else None))
    elif file:
        check_outputs([picture], [file, mask])
        film = Film(picture) if picture else None
        shown = LevelRecording(file, topic, mount, fixed_frame).view(view)
        segmenter = Segmenter(model, library or default_library())
        selection = Selection(
            clicks=[_parse_click(text) for text in click] if click else None,
            box=box,
            mask=read_mask(mask) if mask else None,
            labels=label or None,
            not_this=not_this,
        )
        chosen, sentences = selection.teach(segmenter, name, shown)
        print(*sentences, sep="\n")
        if film is not None:
            marked = Segmentation(
                chosen.astype(np.uint16),
                chosen.astype(np.float32),
                (segmenter.library.find(name),),
                0,
                {},
            )
            film.add(draw(shown, marked, [], file.name))
            film.save()


@app.command()
def run(
    file: Path,
    out: Annotated[
        Path | None,
        typer.Option(help="A .ply or .pcd for one view; a .mcap or a bag folder for all."),
    ] = None,
    events: options.Events = None,
    picture: Annotated[
        Path | None, typer.Option(help="Draw one view (.png), or all (.gif).")
    ] = None,
    library: options.Library = None,
    model: options.Model = None,
    backend: options.Backend = "auto",
    mount: options.Mount = None,
    fixed_frame: options.FixedFrame = "",
    topic: options.Topic = None,
    view: options.View = None,
) -> None:
    """Label a recording, and print each class's label and number of points."""
    check_outputs([out, events, picture], [file, library or default_library()])
    recording, counts = LevelRecording(file, topic, mount, fixed_frame), Counter[tuple[str, int]]()
    segmenter, total = Segmenter(model, existing(library), backend), len(recording)
    if not segmenter.classes:
        say("Nothing is taught yet, so every point is background. See 'fewshot scenes teach'.")
    with ExitStack() as files:
        outputs = SceneOutputs(files, recording, out, events, picture)
        if total > 1 and view is None and outputs.holds_one_view:
            say(
                f"A .ply, .pcd or .png holds the first of the {total} views; --view chooses another."
            )
        whole = view is None and outputs.wants_every_view
        for shown in (
            with_progress(recording, total, "labelling") if whole else [recording.view(view)]
        ):
            found = (
                segmenter.push(shown.raw.time, shown.cloud)
                if fixed_frame
                else segmenter.segment(shown.cloud)
            )
            outputs.add(shown, found)
            for number, taught in enumerate(found.classes, 1):
                counts[taught.name, taught.label] += int((found.labels == number).sum())
        outputs.finish()
    for (name, label), points in counts.items():
        print(json.dumps({"name": name, "label": label, "points": points}))


def _parse_click(text: str) -> list[float]:
    try:
        numbers = [float(word) for word in text.strip("()[] ").replace(",", " ").split()]
    except ValueError:
        numbers = []
    if len(numbers) not in (2, 3):
        raise InputError(f"A click is x,y,z, or column,row in the picture. This one is {text!r}.")
    return numbers


add_editing(app, "scenes", check_example)
