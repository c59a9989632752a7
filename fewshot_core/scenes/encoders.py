"""A cloud's voxels and blocks, and their features in each form in which the cloud can be read."""

import logging
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import numpy as np

from fewshot_core.arrays import Bools, Floats, as_columns
from fewshot_core.runtime.backends import open_engine
from fewshot_core.runtime.engine import Backend
from fewshot_core.runtime.model_folder import ModelFolder
from fewshot_core.scenes.backbone import find_weights
from fewshot_core.scenes.blocks import Blocks, Features, cut_blocks, run_on_blocks
from fewshot_core.scenes.card import SceneCard
from fewshot_core.scenes.inputs import has_return
from fewshot_core.scenes.patches import Picture, image_inputs, is_picture, window
from fewshot_core.scenes.voxels import Voxels, colourless, voxelise

log = logging.getLogger(__name__)
NO_BACKBONE = (
    "The weights of {name} are missing, so cameras get the weaker point model. Run 'fewshot fetch'."
)


class Modality(IntEnum):
    """A cloud that can be read in one form can be read in the poorer ones too."""

    SHAPE = 0
    COLOUR = 1
    CAMERA = 2

    @property
    def head(self) -> str:
        return "camera" if self is Modality.CAMERA else "points"


@dataclass(frozen=True)
class Scene:
    cloud: Floats
    valid: Bools
    voxels: Voxels
    blocks: Blocks
    richest: Modality
    patches: int  # into which its picture is cut


class Encoders:
    def __init__(
        self, folder: ModelFolder[SceneCard], backend: Backend, threads: int, dinov2: Path | None
    ) -> None:
        self.engines = {"points": open_engine(folder.network("points"), backend, threads)}
        self._backbone = folder.card.backbone
        weights = find_weights(self._backbone, dinov2) if self._backbone else None
        if weights:
            self.engines["image"] = open_engine(folder.network("image", weights), backend, threads)
        self.richest = Modality.CAMERA if weights else Modality.COLOUR
        self.warning = None
        if self._backbone and not weights:
            self.warning = NO_BACKBONE.format(name=self._backbone.name)
            log.warning(self.warning)

    @property
    def backend(self) -> str:
        return " and ".join(sorted({engine.backend for engine in self.engines.values()}))

    def prepare(self, cloud: Floats, patches: int) -> Scene | None:
        """None if the cloud has no point."""
        if not (valid := has_return(cloud)).any():
            return None
        points = (
            as_columns(cloud).T
            if valid.all()
            else as_columns(cloud).compress(valid.ravel(), axis=1).T
        )
        some_colours = np.nan_to_num(points[:: len(points) // 4096 + 1, 3:])
        coloured = bool((some_colours != some_colours[0]).any())  # one flat colour is a filler
        voxels = voxelise(points if coloured else points[:, :3])
        form = (
            Modality.SHAPE
            if not coloured
            else Modality.CAMERA
            if is_picture(cloud)
            else Modality.COLOUR
        )
        return Scene(
            cloud, valid, voxels, cut_blocks(voxels.positions), min(form, self.richest), patches
        )

    def encode(self, scene: Scene, forms: set[Modality]) -> dict[Modality, Features]:
        """For each form, the blocks' `encoded` [B, N, C] features and the `graph` of their [B, N, k] neighbours."""
        found, descriptors = {}, scene.voxels.descriptors
        if Modality.SHAPE in forms:
            found[Modality.SHAPE] = run_on_blocks(
                self.engines["points"], {"voxels": colourless(descriptors)[scene.blocks.members]}
            )
        if forms - {Modality.SHAPE}:
            found[Modality.COLOUR] = points = run_on_blocks(
                self.engines["points"], {"voxels": descriptors[scene.blocks.members]}
            )
            if Modality.CAMERA in forms and (picture := self.picture(scene)):
                image = picture.lifted(scene.voxels.of_point)[scene.blocks.members]
                found[Modality.CAMERA] = points | {
                    "encoded": np.concatenate([image, points["encoded"]], 2)
                }
        return {form: found[form] for form in forms}

    def picture(self, scene: Scene) -> Picture | None:
        """The backbone's features, if the scene can be read as a camera's."""
        if self._backbone is None or scene.richest is not Modality.CAMERA:
            return None
        shown = window(scene.valid)
        inputs = image_inputs(scene.cloud[shown][..., 3:], self._backbone.patch_size, scene.patches)
        features = self.engines["image"].run(**inputs)["patches"]
        return Picture(features, scene.valid[shown], scene.patches)
