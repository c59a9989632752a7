"""From the simulator to a gesture model folder for depth cameras."""

from functools import partial
from pathlib import Path

import numpy as np
import torch

from fewshot_core.gestures.clips import Steps
from fewshot_core.gestures.depth.clips import as_steps
from fewshot_core.networks.gesture_body import body_encoder
from fewshot_core.networks.gesture_embedder import Embedder
from fewshot_core.networks.gesture_encoder import LAST_LAYER, Encoder
from fewshot_core.training.depth_gestures.config import DepthGestureRecipe
from fewshot_core.training.depth_gestures.footage import Footage
from fewshot_core.training.depth_gestures.siamese import TakeSource, draw_takes, train_encoder
from fewshot_core.training.depth_gestures.simulated import (
    Take,
    ready_made_gesture,
    steps_of,
)
from fewshot_core.training.depth_gestures.trials import simulated_trials
from fewshot_core.training.gestures.config import CARD_FIELDS, Calibration
from fewshot_core.training.gestures.model import fit_whitening, write_gesture_model
from fewshot_core.training.loop import rank
from fewshot_core.training.recipe import fingerprint

WHITENING_TAKES = 3  # of each class
HELD_OUT_EVERY = 5  # of a ready-made gesture's takes, for the confidence
AFTER_TRAINING = {
    *("credits", "vector_share", "whitening_classes", "validation_classes"),
    *("ready_made", "ready_made_takes"),
    *Calibration.model_fields,
}


def train_depth_gestures(
    recipe: DepthGestureRecipe, data: Path, work: Path, out: Path, command: str
) -> None:
    recipe.check_left_out(set())
    captures = recipe.captures(data)
    sources = recipe.sources(captures, work)
    encoder = _trained_encoder(recipe, sources, work)
    embedder = Embedder(encoder, {LAST_LAYER: 1 - recipe.vector_share})
    if rank() > 0:
        return
    _fit_whitening(embedder, sources, recipe)
    filmed = {name: _ready_made_clips(name, recipe, work) for name in recipe.ready_made}
    held_out = {name: clips[: len(clips) // HELD_OUT_EVERY] for name, clips in filmed.items()}
    write_gesture_model(
        out,
        embedder,
        sample=as_steps(sources[0].classes[0][0].points),
        ready_made={name: clips[len(held_out[name]) :] for name, clips in filmed.items()},
        draw_trials=lambda _: simulated_trials(embedder, held_out, recipe, work),
        stated=recipe,
        sensor="depth",
        trained_classes=sorted(captures.arms),
        training_files=[recipe.motions],
        **recipe.card(command, CARD_FIELDS),
    )


def _trained_encoder(recipe: DepthGestureRecipe, sources: list[TakeSource], work: Path) -> Encoder:
    torch.manual_seed(recipe.seed)
    encoder = body_encoder()
    settings = recipe.model_dump(exclude=AFTER_TRAINING)
    checkpoint = work / f"body-encoder-{fingerprint(settings)}.safetensors"
    train_encoder(encoder, sources, recipe.training, checkpoint, recipe.seed)
    return encoder.cpu()


def _fit_whitening(
    embedder: Embedder, sources: list[TakeSource], recipe: DepthGestureRecipe
) -> None:
    gestures = [source for source in sources if source.is_gesture]
    rng = np.random.default_rng(recipe.seed)
    takes: list[Take] = []
    while len(takes) < WHITENING_TAKES * recipe.whitening_classes:
        takes += draw_takes(gestures, recipe.training.batch, WHITENING_TAKES, rng)[0]
    fit_whitening(embedder, steps_of(takes), WHITENING_TAKES)


def _ready_made_clips(name: str, recipe: DepthGestureRecipe, work: Path) -> list[Steps]:
    footage = Footage(name, partial(ready_made_gesture, name), 1, recipe.ready_made_takes)
    (takes,) = footage.read(work)
    return steps_of(takes)
