"""From recordings to a gesture model folder."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from scipy.cluster.vq import kmeans2
from torch import Tensor

from fewshot_core.arrays import Array, Floats
from fewshot_core.errors import InputError
from fewshot_core.gestures.card import GestureCard
from fewshot_core.gestures.clips import BLANK_STEPS, MOST_STEPS, batched, in_steps
from fewshot_core.networks.gesture_embedder import Embedder
from fewshot_core.settings import Settings
from fewshot_core.training.export import Axis, Graph, write_model
from fewshot_core.training.gestures.augment import varied
from fewshot_core.training.gestures.classes import (
    Everyday,
    Recorded,
    Simulated,
    Source,
    draw_classes,
    usable,
)
from fewshot_core.training.gestures.recordings import Recording, read_recordings
from fewshot_core.training.gestures.siamese import Siamese, train_encoder
from fewshot_core.training.loop import rank
from fewshot_core.training.recipe import Recipe, fingerprint

STYLES = 6  # ways of making each ready-made gesture


class RecordedSource(Settings):
    files: list[str]
    weight: NonNegativeFloat = 1.0
    derived: float = Field(0.85, ge=0, le=1)


class GestureRecipe(Recipe):
    recorded: list[RecordedSource]
    simulated_classes: PositiveInt = 6000
    simulated_weight: NonNegativeFloat = 0.0
    everyday: list[str] = Field(default_factory=list)
    ready_made: list[str] = Field(default_factory=list)
    whitening_classes: int = Field(600, ge=8)
    training: Siamese
    thresholds: dict[str, float]

    def read(self, data: Path, files: Sequence[str]) -> list[Recording]:
        recordings = [recording for file in files for recording in read_recordings(data / file)]
        return [recording for recording in recordings if recording.gesture not in self.left_out()]

    def sources(self, data: Path) -> dict[Source, float]:
        sources: dict[Source, float] = {Simulated(self.simulated_classes): self.simulated_weight}
        sources |= {
            Recorded(self.read(data, one.files), one.derived): one.weight
            for one in self.recorded
            if one.weight
        }
        if not any(sources.values()):
            raise InputError("Every source of gestures has the weight 0. Raise one.")
        return sources


def train_gestures(recipe: GestureRecipe, data: Path, work: Path, out: Path, command: str) -> None:
    files = [file for source in recipe.recorded for file in source.files]
    known = {str(recording.gesture) for file in files for recording in read_recordings(data / file)}
    recipe.check_left_out(known)
    torch.manual_seed(recipe.seed)
    embedder = Embedder()
    sources = recipe.sources(data)
    everyday = Everyday(recipe.read(data, recipe.everyday))
    settings = recipe.model_dump(
        exclude={"credits", "thresholds", "ready_made", "whitening_classes"}
    )
    checkpoint = (
        work
        / f"encoder-{fingerprint([settings, [(data / file).stat().st_size for file in files]])}.safetensors"
    )
    train_encoder(embedder.encoder, sources, everyday, recipe.training, checkpoint, recipe.seed)
    if rank() > 0:
        return
    rng = np.random.default_rng(recipe.seed)
    clips = [
        varied(clip, rng) for clip in draw_classes(sources, recipe.whitening_classes, 4, rng)[0]
    ]
    embedder.cpu().eval().fit_whitening(run(embedder.encoder, clips)[1].unflatten(0, (-1, 4)))
    card = {
        "trained_classes": sorted(known - recipe.left_out()),
        "training_files": files + recipe.everyday,
    }
    write_model(
        out,
        embedder,
        {"encoder": _graph(embedder, clips[0])},
        GestureCard,
        **card,
        **recipe.card(command, own_fields={"thresholds"}),
    )
    np.savez(
        out / "ready_made.npz",
        **_ready_made(embedder, recipe.read(data, recipe.ready_made), recipe.seed),
    )  # type: ignore[arg-type]


@torch.no_grad()
def run(network: Callable[..., tuple[Tensor, ...]], clips: Sequence[Floats]) -> list[Tensor]:
    batches = (
        batched([in_steps(clip) for clip in clips[start : start + 64]])
        for start in range(0, len(clips), 64)
    )
    outputs = [network(*map(torch.from_numpy, batch.values())) for batch in batches]
    return [torch.cat(parts) for parts in zip(*outputs, strict=True)]


def _graph(embedder: Embedder, clip: Floats) -> Graph:
    steps = Axis("steps", 1 + BLANK_STEPS, 20, MOST_STEPS + BLANK_STEPS)
    axes = {
        "points": (steps,),
        "following": (steps,),
        "summary": (steps,),
        "phases": (None, None, steps),
    }
    made_up = (
        np.random.default_rng(0).normal(0, 0.5, clip.shape).astype(np.float32)
    )  # ships no recorded point
    return Graph(embedder, batched([in_steps(made_up)]), axes, ["embedding", "intent"])


def _ready_made(embedder: Embedder, recordings: list[Recording], seed: int) -> dict[str, Array]:
    """The typical embeddings of each recorded gesture, and how long it takes."""
    names = sorted({str(recording.gesture) for recording in recordings})
    styles, durations = [], []
    for name in names:
        clips = usable(
            clip
            for recording in recordings
            if recording.gesture == name
            for clip in recording.clips()
        )
        embeddings = run(embedder, clips)[0].numpy()
        styles.append(
            kmeans2(
                np.resize(embeddings, (max(STYLES, len(clips)), embeddings.shape[1])),
                STYLES,
                minit="points",
                seed=seed,
            )[0]
        )
        durations.append(np.median([np.ptp(clip[:, 4]) for clip in clips]))
    return {
        "names": np.array(names, str),
        "styles": np.array(styles, np.float16),
        "durations": np.array(durations),
    }
