"""Teach and label things in recorded clouds: PLY, PCD and bags."""

import json
from pathlib import Path
from typing import Annotated

import typer

from fewshot_core import Segmenter
from fewshot_core.cli import options
from fewshot_core.cli.common import check_distinct, existing, new_app, print_classes
from fewshot_core.clouds.fields import cloud_of
from fewshot_core.clouds.files import write_ply
from fewshot_core.clouds.poses import transform
from fewshot_core.clouds.recordings import read_views
from fewshot_core.errors import InputError
from fewshot_core.library.store import Library, default_library
from fewshot_core.scenes.offline import Selection, select, to_level
from fewshot_core.scenes.painting import labelled_points
from fewshot_core.scenes.pictures import save_picture

app = new_app(__doc__)


@app.command()
def teach(
    name: str,
    file: Path,
    label: options.Label = None,
    box: options.Box = None,
    mask: options.Mask = None,
    library: options.Library = None,
    model: options.Model = None,
    mount: options.Mount = None,
    topic: options.Topic = None,
) -> None:
    """Add an example from a recording's first cloud. Select everything of the class that is in view."""
    level, chosen = select(next(read_views(file, topic))[1], Selection(label, box, mask), mount)
    advice = Segmenter(model, library or default_library()).teach(name, level, chosen)
    print(f"Learned an example of {name!r} from {chosen.sum()} points.", *advice, sep="\n")


@app.command()
def run(
    file: Path,
    out: Annotated[Path, typer.Option(help="The PLY file to write: the points with a `label` field.")],
    picture: Annotated[Path | None, typer.Option(help="Also draw them to this image.")] = None,
    library: options.Library = None,
    model: options.Model = None,
    backend: options.Backend = "auto",
    mount: options.Mount = None,
    topic: options.Topic = None,
) -> None:
    """Label a recording's first cloud, and print each class's label and number of points."""
    if out.suffix.lower() != ".ply":
        raise InputError(f"--out is written as PLY. Give it a name that ends in .ply, not {out.name!r}.")
    check_distinct(out, file)
    segmenter, cloud = Segmenter(model, existing(library), backend), cloud_of(next(read_views(file, topic))[1])
    if not segmenter.classes:
        typer.echo("Nothing is taught yet, so every point is background. See 'fewshot scenes teach'.", err=True)
    found = segmenter.segment(transform(to_level(cloud, mount), cloud) if segmenter.classes else cloud)
    points, names = labelled_points(cloud, found), {taught.label: taught.name for taught in found.classes}
    write_ply(out, points)
    if picture:
        save_picture(picture, points, names, file.name)
    for label, name in names.items():
        print(json.dumps({"name": name, "label": label, "points": int((points["label"] == label).sum())}))


@app.command("list")
def list_taught(library: options.Library = None) -> None:
    """Show the taught classes."""
    print_classes(Library("scenes", existing(library)))


@app.command()
def forget(name: str, library: options.Library = None) -> None:
    """Delete a taught class."""
    Library("scenes", existing(library)).forget(name)
