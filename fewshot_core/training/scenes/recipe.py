"""From labelled scenes to a scene model folder."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from fewshot_core.errors import InputError
from fewshot_core.networks.backbones import DEFAULT_BACKBONE
from fewshot_core.networks.denet import DenetHead
from fewshot_core.scenes.camera.card import Parts, SceneCard
from fewshot_core.training.export import write_model
from fewshot_core.training.loop import rank
from fewshot_core.training.recipe import Recipe, fingerprint
from fewshot_core.training.scenes.calibration import calibrate
from fewshot_core.training.scenes.click_samples import ClickSamples
from fewshot_core.training.scenes.clicks import ClickSchedule, train_click_net
from fewshot_core.training.scenes.datasets import Layout, open_scenes
from fewshot_core.training.scenes.encoded import Presentation, SceneEncoding
from fewshot_core.training.scenes.episodes import (
    EpisodeSampler,
    HeadSchedule,
    fit_refinement,
    train_head,
)
from fewshot_core.training.scenes.image_features import ImageFeatures
from fewshot_core.training.scenes.model import SceneModel
from fewshot_core.training.scenes.onnx_graphs import scene_graphs
from fewshot_core.training.scenes.pretraining import (
    Crops,
    ImageTargets,
    PretrainingSchedule,
    pretrain,
)
from fewshot_core.training.scenes.refined import SceneRefinement


class SceneRecipe(Recipe):
    layout: Layout
    folder: str = "."
    validation: str = ""  # other scenes, on which the votes are fitted; else the same
    surface_classes: tuple[str, ...] = ("wall", "floor", "ceiling")  # which are no separate things
    pretraining: list[PretrainingSchedule]
    ways: dict[Presentation, float]  # how often the point head sees each presentation
    point_head: HeadSchedule
    camera_head: HeadSchedule | None = None
    cutter: ClickSchedule | None = None  # the click network
    parts: Parts = Parts()
    backbone: str = DEFAULT_BACKBONE

    def needs_images(self) -> bool:
        distils = any(stage.image_weight for stage in self.pretraining)
        return bool(distils or self.camera_head or self.cutter)


def train_scenes(recipe: SceneRecipe, data: Path, work: Path, out: Path, command: str) -> None:
    training = SceneTraining(recipe, data, work)
    training.pretrain()
    training.train_point_head()
    training.train_camera_head()
    training.train_click_net()
    if rank() == 0:
        with TemporaryDirectory() as scratch:  # so that a run that stops here can resume
            draft = Path(scratch, "model")
            training.export(draft, command)
            calibrate(draft, data)
            shutil.copytree(draft, out, dirs_exist_ok=True)


class SceneTraining:
    """A stage's checkpoint is named by all that shapes it, so runs share their common stages."""

    def __init__(self, recipe: SceneRecipe, data: Path, work: Path) -> None:
        if recipe.needs_images() and recipe.layout != "views":
            raise InputError(
                "Only the 'views' layout has images."
                " Remove camera_head and cutter; set image_weight to 0."
            )
        self._recipe = recipe
        self._work = work
        self._cache = work / "cache"
        self.scenes = open_scenes(recipe.layout, data / recipe.folder)
        if recipe.validation:  # which is read last of all
            open_scenes(recipe.layout, data / recipe.validation)
        recipe.check_left_out(set(self.scenes.classes))
        self.allowed = [
            label
            for label, name in enumerate(self.scenes.classes)
            if label > 0 and name not in recipe.left_out()
        ]
        self._settings_so_far: list[object] = [recipe.seed, self.scenes.names, recipe.backbone]

        torch.manual_seed(recipe.seed)
        self.model = SceneModel(recipe.parts, recipe.backbone)
        self.images = None
        if recipe.needs_images():
            self.images = ImageFeatures(self.model.backbone, self._cache)
        self.encoding = SceneEncoding(
            self.scenes, self.model.encoder, self.model.image_axes, self.images
        )

    def pretrain(self) -> None:
        targets = ImageTargets(self.scenes, self.images) if self.images else None
        crops = Crops(self.scenes, targets)
        for stage in self._recipe.pretraining:
            allowed = self.allowed if stage.label_weight else []
            pretrain(
                self.model.encoder.dgcnn,
                crops,
                len(self.scenes.classes),
                allowed,
                stage,
                self._checkpoint("pretraining", stage, allowed),
                self._recipe.seed,
            )
        self.encoding.fit_axes()

    def train_point_head(self) -> None:
        schedule = self._recipe.point_head
        encoder = self.model.encoder if schedule.train_features else None
        refine = SceneRefinement(self.model.points_refiner, with_image=False, encoder=encoder)
        self._train_head("points", self.model.points, refine, schedule, self._recipe.ways)

    def train_camera_head(self) -> None:
        schedule = self._recipe.camera_head
        if schedule is None:
            return
        encoder = self.model.encoder if schedule.train_features else None
        refine = SceneRefinement(self.model.camera_refiner, with_image=True, encoder=encoder)
        self._train_head("camera", self.model.camera, refine, schedule, {"view": 1.0})

    def train_click_net(self) -> None:
        schedule = self._recipe.cutter
        if schedule is None or self.images is None:
            return
        samples = ClickSamples(self.scenes, self.images, self.model.image_axes, schedule.per_view)
        train_click_net(
            self.model.cutter,
            samples.files(self._cache, schedule.simulated_views),
            self.scenes.classes,
            self._recipe.left_out(),
            schedule,
            self._checkpoint("cutter", schedule),
            self._recipe.seed,
        )

    def export(self, out: Path, command: str) -> None:
        with_image = self._recipe.camera_head is not None
        with_clicks = self._recipe.cutter is not None
        write_model(
            out,
            self.model,
            scene_graphs(self.model, with_image, with_clicks),
            SceneCard,
            trained_classes=[self.scenes.classes[label] for label in self.allowed],
            training_files=[self._recipe.folder],
            backbone=self.model.backbone.published if with_image else None,
            **self._recipe.card(command),
        )

    def _train_head(
        self,
        name: str,
        head: DenetHead,
        refine: SceneRefinement,
        schedule: HeadSchedule,
        presentations: dict[Presentation, float],
    ) -> None:
        sampler_weights = {}
        for presentation, weight in presentations.items():
            scenes = self.encoding.of_all(presentation, self._cache)
            sampler = EpisodeSampler(scenes, self.allowed, as_published=presentation == "column")
            sampler_weights[sampler] = weight
        trained_parts = self._recipe.parts.model_dump(exclude={"purification_rounds"})
        checkpoint = self._checkpoint(name, schedule, presentations, trained_parts, self.allowed)
        fit_refinement(head, refine, sampler_weights, self._recipe.seed)
        train_head(head, refine, sampler_weights, schedule, checkpoint, self._recipe.seed)

    def _checkpoint(self, stage: str, *settings: object) -> Path:
        self._settings_so_far += settings
        return self._work / f"{stage}-{fingerprint(self._settings_so_far)}.safetensors"
