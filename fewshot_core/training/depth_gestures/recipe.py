"""From the simulator to a gesture model folder for depth cameras."""

from functools import partial
from pathlib import Path

import numpy as np
import torch

from fewshot_core.gestures.card import GestureCard
from fewshot_core.gestures.clips import Steps
from fewshot_core.gestures.depth.clips import as_steps
from fewshot_core.gestures.prototypes import EncodedClip
from fewshot_core.networks.gesture_body import body_encoder
from fewshot_core.networks.gesture_embedder import Embedder
from fewshot_core.networks.gesture_encoder import LAST_LAYER, Encoder
from fewshot_core.training.depth_gestures.calibration import Validation, calibrate
from fewshot_core.training.depth_gestures.config import DepthGestureRecipe
from fewshot_core.training.depth_gestures.footage import Footage
from fewshot_core.training.depth_gestures.siamese import TakeSource, draw_takes, train_encoder
from fewshot_core.training.depth_gestures.simulated import (
    Take,
    practised_gesture,
    practised_whole_body_motion,
    ready_made_gesture,
)
from fewshot_core.training.export import write_model
from fewshot_core.training.gestures.calibration import UNCALIBRATED
from fewshot_core.training.gestures.recipe import encoder_graph, run, write_ready_made
from fewshot_core.training.loop import rank
from fewshot_core.training.recipe import fingerprint

WHITENING_TAKES = 3  # of each class
VALIDATION_TAKES = 4  # of each class
GESTURES_PER_WHOLE_BODY_MOTION = 3  # among the validation classes
HELD_OUT_EVERY = 5  # of a ready-made gesture's takes, for the confidence
AFTER_TRAINING = {
    *("credits", "vector_share", "whitening_classes", "validation_classes"),
    *("ready_made", "ready_made_takes", "thresholds"),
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
    write_model(
        out,
        embedder,
        {"encoder": encoder_graph(embedder, as_steps(sources[0].classes[0][0].points))},
        GestureCard,
        sensor="depth",
        trained_classes=sorted(captures.arms),
        training_files=[recipe.motions],
        **recipe.card(command),
        **UNCALIBRATED,
    )
    ready_made = {name: _ready_made_clips(name, recipe, work) for name in recipe.ready_made}
    styles = {name: clips[len(clips) // HELD_OUT_EVERY :] for name, clips in ready_made.items()}
    write_ready_made(embedder, styles, out, recipe.seed)
    calibrate(out, _validation(embedder, ready_made, recipe, work), recipe.thresholds, recipe.seed)


def checkpoint_of(recipe: DepthGestureRecipe, work: Path) -> Path:
    settings = recipe.model_dump(exclude=AFTER_TRAINING)
    return work / f"body-encoder-{fingerprint(settings)}.safetensors"


def _trained_encoder(recipe: DepthGestureRecipe, sources: list[TakeSource], work: Path) -> Encoder:
    torch.manual_seed(recipe.seed)
    encoder = body_encoder()
    train_encoder(encoder, sources, recipe.training, checkpoint_of(recipe, work), recipe.seed)
    return encoder.cpu()


def _fit_whitening(
    embedder: Embedder, sources: list[TakeSource], recipe: DepthGestureRecipe
) -> None:
    gestures = [source for source in sources if source.is_gesture]
    rng = np.random.default_rng(recipe.seed)
    takes: list[Take] = []
    while len(takes) < WHITENING_TAKES * recipe.whitening_classes:
        takes += draw_takes(gestures, recipe.training.batch, WHITENING_TAKES, rng)[0]
    _, tracks, _ = run(embedder.encode, _steps(takes))
    embedder.fit_whitening(tracks.unflatten(0, (-1, WHITENING_TAKES)))


def _ready_made_clips(name: str, recipe: DepthGestureRecipe, work: Path) -> list[Steps]:
    footage = Footage(name, partial(ready_made_gesture, name), 1, recipe.ready_made_takes)
    (takes,) = footage.read(work)
    return _steps(takes)


def _validation(
    embedder: Embedder, ready_made: dict[str, list[Steps]], recipe: DepthGestureRecipe, work: Path
) -> Validation:
    """Classes that the encoder has not seen."""
    count = recipe.validation_classes
    gestures = Footage("lessons", practised_gesture, count, VALIDATION_TAKES, has_teacher=True)
    whole_body = Footage(
        "whole_body_lessons",
        practised_whole_body_motion,
        count // GESTURES_PER_WHOLE_BODY_MOTION,
        VALIDATION_TAKES,
        is_gesture=False,
        has_teacher=True,
    )
    return Validation(
        gestures=[_encoded(embedder, _steps(takes)) for takes in gestures.read(work)],
        whole_body=[_encoded(embedder, _steps(takes)) for takes in whole_body.read(work)],
        ready_made={
            name: _encoded(embedder, clips[: len(clips) // HELD_OUT_EVERY])
            for name, clips in ready_made.items()
        },
    )


def _steps(takes: list[Take]) -> list[Steps]:
    return [as_steps(take.points) for take in takes]


def _encoded(embedder: Embedder, clips: list[Steps]) -> list[EncodedClip]:
    embeddings, intents = run(embedder, clips)
    rows = zip(embeddings.numpy(), intents.tolist(), clips, strict=True)
    return [EncodedClip(embedding, intent, clip.duration) for embedding, intent, clip in rows]
