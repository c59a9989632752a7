"""The DENet paper's ablation on our data, beside a ridge classifier. Prints a line for each run.

The task is the paper's: 1 m columns that hold the class. A score is the mIoU of a fold's unseen
classes in the validation views: on voxels, at its best threshold, as the mean of 1 and 5 examples.
Every variant starts from that fold model's features. It studies heads in torch, which were never
exported, so it does not go through the view pipeline.
"""

import json
from collections import defaultdict
from copy import deepcopy
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
import typer
from torch import Tensor

from fewshot_core.arrays import Floats
from fewshot_core.networks.denet import ClassModels, DenetHead, RefinedBlocks, ridge_scores
from fewshot_core.runtime.model_folder import ModelFolder
from fewshot_core.scenes.camera.card import Parts, SceneCard
from fewshot_core.training.recipe import fingerprint
from fewshot_core.training.scenes.encoded import EncodedScene, SceneEncoding
from fewshot_core.training.scenes.episodes import (
    EpisodeSampler,
    HeadSchedule,
    Refine,
    predict,
    train_head,
)
from fewshot_core.training.scenes.image_features import ImageFeatures
from fewshot_core.training.scenes.model import SceneModel, load_scene_model
from fewshot_core.training.scenes.refined import SceneRefinement
from fewshot_core.training.scenes.views import Views

MODELS = Path(__file__).parent / "models"
COLUMNS_PER_VIEW = 3
THRESHOLDS = np.linspace(0.1, 0.8, 15)
SHOTS = (1, 5)
ROUNDS = 3  # of purification
RIDGE_GAIN = 6.0  # logits for each unit of its score

PAPER = Parts(feature_graph=True, prototypes=(100, 100), ridge=False)
NO_ATTENTION = dict.fromkeys(["support_attention", "query_attention", "prototype_attention"], False)
BOTH_LOSSES = {"purified_weight": 0.1, "purification_rounds": ROUNDS}
HEAD_SCHEDULE = {"steps": 400, "batch": 1, "rate": 0.003, "optimiser": "adam", "most_examples": 2}
# The encoder gets a tenth of the rate. The paper's, five times this, soon spoils its features.
WITH_ENCODER = {"train_features": True, "rate": 0.0002, "decay": 0.0}


class RidgeAlone(DenetHead):
    def forward(self, query: RefinedBlocks, classes: ClassModels, rounds: int) -> list[Tensor]:
        return [RIDGE_GAIN * (ridge_scores(query, classes) - 0.5)]


@torch.no_grad()
def score(
    head: DenetHead, refine: Refine, rounds: int, sampler: EpisodeSampler, episodes: int, seed: int
) -> list[float]:
    """The mIoU before purification, and after each round."""
    rng = np.random.default_rng(seed)
    intersections = defaultdict[tuple[int, int], Floats](lambda: np.zeros(1))
    unions = defaultdict[tuple[int, int], Floats](lambda: np.zeros(1))
    for shots, episode in [(k, sampler.draw(1, k, rng)) for k in SHOTS * episodes]:
        (label,) = episode.examples
        (query,) = episode.queries
        (logits,) = predict(head, episode, refine, rounds, rng)
        chances = torch.stack(logits)[..., 0].sigmoid().cpu().numpy()
        marked = chances[:, None] > THRESHOLDS[:, None]  # [rounds, thresholds, voxels]
        of_class = query.counts[:, label].astype(np.float32)
        others = query.counts[:, 1:].sum(1, dtype=np.float32) - of_class
        intersections[shots, label] = intersections[shots, label] + marked @ of_class
        unions[shots, label] = unions[shots, label] + marked @ others + of_class.sum()
    ious = [intersections[key] / unions[key] for key in unions]
    return (100 * np.mean(ious, axis=0).max(1)).round(1).tolist()


def columns_of(
    folder: Path, most_views: int, model: SceneModel, images: ImageFeatures | None, work: Path
) -> list[EncodedScene]:
    views = Views(folder)
    views.names = views.names[:: -(-len(views.names) // most_views)] * COLUMNS_PER_VIEW
    encoding = SceneEncoding(views, model.encoder, model.image_axes, images)
    return encoding.of_all("column", work / ("camera" if images else "points"))


def main(
    data: Path,
    camera: bool = False,
    fold: str = "0",
    seeds: int = 3,
    steps: Annotated[int, typer.Option(help="Episodes that train the encoder too.")] = 400,
    views: int = 220,
    episodes: int = 50,
    work: Path = Path("runs"),
) -> None:
    folder = ModelFolder(SceneCard, MODELS / f"scenes-without-{fold}")
    model = load_scene_model(folder)
    images = ImageFeatures(model.backbone, work / "cache") if camera else None
    classes = Views(data / "views/val").classes
    seen = [classes.index(name) for name in folder.card.trained_classes]
    unseen = [classes.index(name) for name in folder.card.recipe["folds"][fold]]
    training = columns_of(data / "views/train", views, model, images, work)
    validation = columns_of(data / "views/val", views, model, images, work)
    to_train = EpisodeSampler(training, seen, as_published=True)
    to_score = EpisodeSampler(validation, unseen, as_published=True)

    shipped = model.camera if camera else model.points
    refiner = model.camera_refiner if camera else model.points_refiner
    frozen = SceneRefinement(refiner, with_image=camera)
    ridge = RidgeAlone(refiner.width, shipped.parts)
    ridge.load_state_dict(shipped.state_dict())

    def trained(head: DenetHead, refine: SceneRefinement, seed: int, **changes: Any) -> DenetHead:
        schedule = HeadSchedule.model_validate(HEAD_SCHEDULE | changes)
        key = fingerprint([camera, fold, views, seed, head.parts, schedule])
        train_head(head, refine, {to_train: 1}, schedule, work / f"{key}.safetensors", seed)
        return head

    for seed in range(seeds):
        scored = partial(score, sampler=to_score, episodes=episodes, seed=seed)
        torch.manual_seed(seed)
        graph = trained(
            DenetHead(refiner.width, PAPER.model_copy(update=NO_ATTENTION)), frozen, seed
        )
        torch.manual_seed(seed)
        denet = trained(DenetHead(refiner.width, PAPER), frozen, seed, **BOTH_LOSSES)
        learning = SceneRefinement(refiner, camera, deepcopy(model.encoder))
        whole = trained(deepcopy(denet), learning, seed, steps=steps, **BOTH_LOSSES, **WITH_ENCODER)
        learned = cache(learning.forward)
        scores = {
            "ridge alone": scored(ridge, frozen, 0),
            "shipped head": scored(shipped, frozen, 0),
            "feature graph": scored(graph, frozen, 0),
            "DENet, frozen encoder": scored(denet, frozen, ROUNDS),
            "DENet, trained encoder": scored(whole, learned, ROUNDS),
            "ridge alone, trained encoder": scored(ridge, learned, 0),
        }
        print(json.dumps({"seed": seed} | scores), flush=True)


if __name__ == "__main__":
    typer.run(main)
