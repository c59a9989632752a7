"""From labelled scenes to a scene model folder."""

from pathlib import Path
from typing import Literal

import torch

from fewshot_core.errors import InputError
from fewshot_core.networks.backbones import DEFAULT_BACKBONE
from fewshot_core.networks.denet import Parts
from fewshot_core.scenes.card import SceneCard
from fewshot_core.training.export import write_model
from fewshot_core.training.loop import rank
from fewshot_core.training.recipe import Recipe, fingerprint
from fewshot_core.training.scenes.click_samples import ClickSamples
from fewshot_core.training.scenes.clicks import Clicks, train_cutter
from fewshot_core.training.scenes.datasets import Layout, open_scenes
from fewshot_core.training.scenes.encoded import Encoding
from fewshot_core.training.scenes.episodes import Episodes, Pool, train_head
from fewshot_core.training.scenes.features import Features
from fewshot_core.training.scenes.image_features import ImageFeatures
from fewshot_core.training.scenes.model import SceneModel
from fewshot_core.training.scenes.pretraining import Crops, ImageTargets, Pretraining, pretrain

Way = Literal["view", "shape", "rings", "column"]


class SceneRecipe(Recipe):
    layout: Layout
    folder: str = "."
    pretraining: list[Pretraining]
    ways: dict[Way, float]  # how often the point head sees scenes in each way
    point_head: Episodes
    camera_head: Episodes | None = None
    cutter: Clicks | None = None
    parts: Parts = Parts()
    backbone: str = DEFAULT_BACKBONE
    thresholds: dict[str, float]  # for each modality, the least confidence of a label


class SceneTraining:
    """A stage's checkpoint is named by all that shapes it, so runs share the stages that they have in common."""

    def __init__(self, recipe: SceneRecipe, data: Path, work: Path) -> None:
        self._recipe, self._work = recipe, work
        self.scenes = open_scenes(recipe.layout, data / recipe.folder)
        recipe.check_left_out(set(self.scenes.classes))
        self.allowed = [
            k for k, name in enumerate(self.scenes.classes) if k and name not in recipe.left_out()
        ]
        wants_images = bool(recipe.camera_head or recipe.cutter) or any(
            stage.image_weight for stage in recipe.pretraining
        )
        if wants_images and recipe.layout != "views":
            raise InputError(
                "Only the 'views' layout has images. Remove camera_head and cutter; set image_weight to 0."
            )
        self._history: list[object] = [recipe.seed, self.scenes.names, recipe.backbone]
        torch.manual_seed(recipe.seed)
        self.model = SceneModel(recipe.parts, recipe.backbone)
        self.images = ImageFeatures(self.model.backbone, work / "cache") if wants_images else None
        self.encoding = Encoding(
            self.scenes, self.model.encoder, self.model.image_axes, self.images
        )

    def pretrain(self) -> None:
        crops = Crops(self.scenes, ImageTargets(self.scenes, self.images) if self.images else None)
        for stage in self._recipe.pretraining:
            allowed = self.allowed if stage.label_weight else []
            checkpoint = self._checkpoint("pretraining", stage, allowed)
            pretrain(
                self.model.encoder.dgcnn,
                crops,
                len(self.scenes.classes),
                allowed,
                stage,
                checkpoint,
                self._recipe.seed,
            )
        self.encoding.fit_axes()

    def train_point_head(self) -> None:
        self._train_head("points", self._recipe.point_head, self._recipe.ways)

    def train_camera_head(self) -> None:
        if self._recipe.camera_head:
            self._train_head("camera", self._recipe.camera_head, {"view": 1.0})

    def train_cutter(self) -> None:
        if (schedule := self._recipe.cutter) and self.images:
            samples = ClickSamples(
                self.scenes, self.images, self.model.image_axes, schedule.per_view
            )
            files = samples.files(self._work / "cache", schedule.simulated_views)
            checkpoint, left_out = self._checkpoint("cutter", schedule), self._recipe.left_out()
            train_cutter(
                self.model.cutter,
                files,
                self.scenes.classes,
                left_out,
                schedule,
                checkpoint,
                self._recipe.seed,
            )

    def export(self, out: Path, command: str) -> None:
        trained = [self.scenes.classes[k] for k in self.allowed]
        graphs = self.model.graphs(bool(self._recipe.camera_head), bool(self._recipe.cutter))
        card = self._recipe.card(command, own_fields={"thresholds"})
        write_model(
            out,
            self.model,
            graphs,
            SceneCard,
            trained_classes=trained,
            training_files=[self._recipe.folder],
            backbone=self.model.backbone.published if "image" in graphs else None,
            **card,
        )

    def _train_head(self, name: str, schedule: Episodes, ways: dict[Way, float]) -> None:
        pools = {
            Pool(
                self.encoding.of_all(way, self._work / "cache"),
                self.allowed,
                as_published=way == "column",
            ): weight
            for way, weight in ways.items()
        }
        parts = self._recipe.parts.model_dump(exclude={"purification_rounds"})
        checkpoint = self._checkpoint(name, schedule, ways, parts, self.allowed)
        model = self.model
        refiner, head = (
            (model.camera_refiner, model.camera)
            if name == "camera"
            else (model.points_refiner, model.points)
        )
        features = Features(
            refiner, name == "camera", model.encoder if schedule.train_features else None
        )
        train_head(head, features, pools, schedule, checkpoint, self._recipe.seed)

    def _checkpoint(self, stage: str, *settings: object) -> Path:
        self._history += settings
        return self._work / f"{stage}-{fingerprint(self._history)}.safetensors"


def train_scenes(recipe: SceneRecipe, data: Path, work: Path, out: Path, command: str) -> None:
    training = SceneTraining(recipe, data, work)
    training.pretrain()
    training.train_point_head()
    training.train_camera_head()
    training.train_cutter()
    if rank() == 0:
        training.export(out, command)
