"""From recordings to a gesture model folder."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from scipy.cluster.vq import kmeans2
from torch import Tensor

from fewshot_core.errors import InputError
from fewshot_core.gestures.card import GestureCard
from fewshot_core.gestures.clips import BLANK_STEPS, MOST_STEPS, Steps, batched, in_steps
from fewshot_core.networks.gesture_embedder import Embedder
from fewshot_core.networks.gesture_encoder import Encoder
from fewshot_core.training.export import Axis, Graph, write_model
from fewshot_core.training.gestures.calibration import UNCALIBRATED, calibrate
from fewshot_core.training.gestures.classes import Everyday, Recorded, Source, draw_classes, usable
from fewshot_core.training.gestures.config import GestureRecipe
from fewshot_core.training.gestures.recordings import read_recordings
from fewshot_core.training.gestures.siamese import Batches, train_encoder
from fewshot_core.training.gestures.simulated import (
    Simulated,
    arm_gesture,
    captured_motion,
    hand_gesture,
)
from fewshot_core.training.gestures.skeletons import motion_names, read_skeletons
from fewshot_core.training.loop import load_weights, rank
from fewshot_core.training.recipe import fingerprint

STYLES = 32  # ways of making each ready-made gesture
WHITENING_DERIVED_SHARE = 0.5
WHITENING_CLIPS = 4  # of each class
CLIPS_AT_ONCE = 64
USUAL_STEPS = 20
AFTER_TRAINING = {"credits", "whitening_classes", "ready_made", "validation", "thresholds"}


def train_gestures(recipe: GestureRecipe, data: Path, work: Path, out: Path, command: str) -> None:
    classes = _trained_classes(recipe, data)
    embedder = Embedder(trained_encoder(recipe, data, work))
    if rank() > 0:
        return
    _fit_whitening(embedder, recipe, data)
    made_up, *_ = usable(arm_gesture(np.random.default_rng(0)))  # so no recorded point ships
    write_model(
        out,
        embedder,
        {"encoder": encoder_graph(embedder, in_steps(made_up))},
        GestureCard,
        trained_classes=classes,
        training_files=recipe.training_files(),
        **recipe.card(command),
        **UNCALIBRATED,
    )
    write_ready_made(embedder, _ready_made_clips(recipe, data), out, recipe.seed)
    _, everyday = recipe.split_everyday(data)
    calibrate(out, recipe.read(data, recipe.validation) + everyday, recipe.thresholds, recipe.seed)


def trained_encoder(recipe: GestureRecipe, data: Path, work: Path) -> Encoder:
    torch.manual_seed(recipe.seed)
    encoder = Encoder()
    if recipe.start_from:
        load_weights(encoder, recipe.start_from, "encoder.")
    settings = recipe.model_dump(exclude=AFTER_TRAINING)
    sizes = [(data / file).stat().st_size for file in recipe.training_files()]
    checkpoint = work / f"encoder-{fingerprint([settings, sizes])}.safetensors"
    everyday, _ = recipe.split_everyday(data)
    sources = training_sources(recipe, data, work)
    batches = Batches(sources, Everyday(everyday), recipe.schedule(), recipe.seed)
    train_encoder(encoder, batches, recipe.schedule(), checkpoint, recipe.track_weight)
    return encoder.cpu()


def training_sources(recipe: GestureRecipe, data: Path, work: Path) -> dict[Source, float]:
    sources: dict[Source, float] = {
        Recorded(recipe.read(data, source.files), source.derived): source.weight
        for source in recipe.recorded
        if source.weight
    }
    simulations = {"arms": (recipe.arms, arm_gesture), "hands": (recipe.hands, hand_gesture)}
    if recipe.skeletons.weight:
        skeletons = read_skeletons(data / recipe.skeletons.file, recipe.left_out())
        name = f"skeletons-{fingerprint([recipe.skeletons.file, sorted(recipe.left_out())])}"
        simulations[name] = (recipe.skeletons, partial(captured_motion, skeletons))
    for name, (source, simulation) in simulations.items():
        if source.weight:
            cache = work / f"simulated-{name}-{source.classes}.npz"
            sources[Simulated(simulation, source.classes, cache)] = source.weight
    if not sources:
        raise InputError("Every source of gestures has the weight 0. Raise one.")
    return sources


@torch.no_grad()
def run(network: Callable[..., tuple[Tensor, ...]], clips: Sequence[Steps]) -> list[Tensor]:
    outputs = []
    for start in range(0, len(clips), CLIPS_AT_ONCE):
        batch = batched(clips[start : start + CLIPS_AT_ONCE])
        outputs.append(network(*map(torch.from_numpy, batch.values())))
    return [torch.cat(parts) for parts in zip(*outputs, strict=True)]


def _trained_classes(recipe: GestureRecipe, data: Path) -> list[str]:
    recordings = [one for file in recipe.gesture_files() for one in read_recordings(data / file)]
    recorded = {str(recording.gesture) for recording in recordings}
    if recipe.skeletons.weight:
        recorded |= motion_names(data / recipe.skeletons.file)
    recipe.check_left_out(recorded)
    return sorted(recorded - recipe.left_out())


def _fit_whitening(embedder: Embedder, recipe: GestureRecipe, data: Path) -> None:
    """On clips as they were recorded: it is real variation that is to be played down."""
    source = Recorded(recipe.read(data, recipe.recorded[0].files), WHITENING_DERIVED_SHARE)
    rng = np.random.default_rng(recipe.seed)
    clips, _ = draw_classes({source: 1}, recipe.whitening_classes, WHITENING_CLIPS, rng)
    _, tracks, _ = run(embedder.encode, [in_steps(clip) for clip in clips])
    embedder.fit_whitening(tracks.unflatten(0, (-1, WHITENING_CLIPS)))


def encoder_graph(embedder: Embedder, sample: Steps) -> Graph:
    steps = Axis("steps", 1 + BLANK_STEPS, USUAL_STEPS, MOST_STEPS + BLANK_STEPS)
    axes = {
        "points": (steps,),
        "following": (steps,),
        "summary": (steps,),
        "phases": (None, None, steps),
    }
    return Graph(embedder, batched([sample]), axes, ["embedding", "intent"])


def _ready_made_clips(recipe: GestureRecipe, data: Path) -> dict[str, list[Steps]]:
    clips: dict[str, list[Steps]] = {}
    for recording in sorted(recipe.read(data, recipe.ready_made), key=lambda one: str(one.gesture)):
        clips.setdefault(str(recording.gesture), []).extend(
            map(in_steps, usable(recording.clips()))
        )
    return clips


def write_ready_made(
    embedder: Embedder, clips_by_name: dict[str, list[Steps]], out: Path, seed: int
) -> None:
    """The typical embeddings of each gesture, and how long it takes."""
    styles = []
    durations = []
    for clips in clips_by_name.values():
        embeddings = run(embedder, clips)[0].numpy()
        enough = np.resize(embeddings, (max(STYLES, len(clips)), embeddings.shape[1]))
        centres, _ = kmeans2(enough, STYLES, minit="points", seed=seed)
        styles.append(centres)
        durations.append(np.median([clip.duration for clip in clips]))
    np.savez(
        out / "ready_made.npz",
        names=np.array(list(clips_by_name), str),
        styles=np.array(styles, np.float16),
        durations=np.array(durations),
    )
