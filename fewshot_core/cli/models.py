"""Commands that fetch, train and score models."""

import json
import shlex
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from fewshot_core import GestureRecognizer, Segmenter
from fewshot_core.cli import options
from fewshot_core.errors import FewshotError
from fewshot_core.runtime.card import Kind
from fewshot_core.scenes.backbone import backbone_of, fetch_weights, find_weights
from fewshot_core.settings import read_settings
from fewshot_core.training.gestures.evaluation import score_gestures
from fewshot_core.training.gestures.recordings import read_recordings
from fewshot_core.training.recipe import find_config
from fewshot_core.training.scenes.datasets import Layout, open_scenes
from fewshot_core.training.scenes.evaluation import Reading, score_scenes


def fetch(model: options.Model = None) -> None:
    """Download the image backbone for RGB-D cameras: DINOv2-small (88 MB, Apache-2.0)."""
    backbone = backbone_of(model)
    print(f"{backbone.name} is at {find_weights(backbone) or fetch_weights(backbone)}")


def train(
    kind: Kind,
    data: Annotated[
        Path,
        typer.Option(
            exists=True, file_okay=False, help="The folder from which the config's paths start."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The model folder to write.")],
    config: Annotated[
        str, typer.Option(help="A YAML file, or a shipped config's name.", show_default="KIND")
    ] = "",
    without: Annotated[
        list[str] | None, typer.Option(help="A class or fold to leave out; may be repeated.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, show_default="the config's")] = None,
    work: Annotated[
        Path, typer.Option(help="For checkpoints and caches. The same command resumes from them.")
    ] = Path("runs"),
) -> None:
    """Train a model. Under torchrun, every process takes a share."""
    if find_spec("torch") is None:
        raise FewshotError("Training needs torch. Install it with: pip install '.[train]'")
    from fewshot_core.training.gestures.recipe import GestureRecipe, train_gestures
    from fewshot_core.training.scenes.recipe import SceneRecipe, train_scenes

    path, command = find_config(config or kind), shlex.join(["fewshot", *sys.argv[1:]])
    overrides = {
        name: value
        for name, value in {"without": without, "seed": seed}.items()
        if value is not None
    }
    if kind == "gestures":
        train_gestures(read_settings(GestureRecipe, path, **overrides), data, work, out, command)
    else:
        train_scenes(read_settings(SceneRecipe, path, **overrides), data, work, out, command)


def evaluate(
    kind: Kind,
    data: Annotated[
        Path, typer.Option(exists=True, help="Recordings (.npz), or a folder of labelled scenes.")
    ],
    model: options.Model = None,
    classes: Annotated[str, typer.Option(help="Names joined by commas.", show_default="all")] = "",
    shots: Annotated[int, typer.Option(min=1, help="Examples of each class.")] = 5,
    episodes: Annotated[int, typer.Option(min=1)] = 12,
    layout: Annotated[Layout, typer.Option(help="Of the scenes.")] = "views",
    reading: Annotated[
        Reading, typer.Option(help="How the scenes are shown to the model.")
    ] = "whole",
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Teach from some of the labelled data, recognise the rest, and print the scores as JSON."""
    names = [name.strip() for name in classes.split(",") if name.strip()]
    if kind == "gestures":
        scores = score_gestures(
            GestureRecognizer(model), read_recordings(data), names, shots, episodes, seed
        )
    else:
        scores = score_scenes(
            Segmenter(model), open_scenes(layout, data), names, reading, shots, episodes, seed
        )
    print(json.dumps(scores))
