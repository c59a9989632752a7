"""Learning: each example is encoded once, and a class is fitted to its encoded examples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fewshot_core.arrays import Bools, Floats, unit_rows
from fewshot_core.errors import InputError
from fewshot_core.geometry.grid import averaging
from fewshot_core.io.units import check_scale
from fewshot_core.library.schema import Example
from fewshot_core.scenes.camera.class_profile import (
    ExampleObjects,
    Form,
    class_profile,
    example_objects,
)
from fewshot_core.scenes.camera.classifier import Classifier, ClassModel, LearnedClass
from fewshot_core.scenes.camera.encoders import Encoders, Modality, Scene
from fewshot_core.scenes.camera.kernel_ridge import KernelRidge
from fewshot_core.scenes.camera.partition import Partition, Partitioner
from fewshot_core.scenes.camera.patches import PATCHES
from fewshot_core.scenes.camera.support import (
    SAME_CLASS_COSINES,
    SAME_CLASS_COSINES_OF_PICTURES,
    choose_supervoxels,
    choose_voxels,
    with_lookalikes,
)
from fewshot_core.scenes.examples import (
    NO_VALID_POINT,
    MaskKind,
    cloud_in,
    eye_of,
    room_sized_part,
    statement_of,
)
from fewshot_core.scenes.lidar.classifier import ScanClassifier, ScanExample
from fewshot_core.scenes.sensor_kind import is_scan
from fewshot_core.scenes.shots import Shot

Shots = dict[Modality, Shot]


@dataclass(frozen=True)
class EncodedExample:
    voxels: Shots  # for DENet's head
    supervoxels: Shots  # for the kernel ridge
    objects: ExampleObjects
    in_scans: ScanExample

    @property
    def is_correction(self) -> bool:
        return self.objects.statement.kind is MaskKind.NOT


class SupportEncoder:
    def __init__(
        self,
        encoders: Encoders,
        classifier: Classifier,
        partitioner: Partitioner,
        scans: ScanClassifier,
    ) -> None:
        self._encoders = encoders
        self._classifier = classifier
        self._partitioner = partitioner
        self._scans = scans

    def embed(self, example: Example) -> EncodedExample:
        """For scans, and for views in every modality in which the example can be read."""
        check_scale(example["xyz"])  # an earlier version stored views in millimetres
        in_scans = self._scans.embed(example)
        if not is_scan(cloud_in(example)):
            return self._embed_view(example, in_scans)
        encoded = self._embed_view(room_sized_part(example), in_scans)
        form = Form.SURFACE if in_scans.extent.is_surface else Form.LARGE
        objects = replace(encoded.objects, form=form, size=in_scans.extent.size)
        return replace(encoded, objects=objects)

    def _embed_view(self, example: Example, in_scans: ScanExample) -> EncodedExample:
        scene = self._encoders.prepare(cloud_in(example), eye_of(example), PATCHES)
        if scene is None:
            raise InputError(NO_VALID_POINT)
        modalities = {modality for modality in Modality if modality <= scene.richest}
        view = self._classifier.features_in(scene, modalities)
        partition = self._partitioner.cut(scene, view.picture, eye_of(example))
        features = {modality: view.of_voxels(modality) for modality in modalities}
        marked = example["mask"][scene.valid]
        statement = statement_of(example)
        supervoxels = _supervoxel_shots(partition, features, marked, statement.kind)
        if scene.richest > Modality.SHAPE:
            by_shape = self._cut_by_shape(scene, eye_of(example))
            shots = _supervoxel_shots(by_shape, features, marked, statement.kind)
            supervoxels[Modality.SHAPE] = shots[Modality.SHAPE]
        return EncodedExample(
            _voxel_shots(scene, features, marked, statement.kind),
            supervoxels,
            example_objects(partition, marked, statement),
            in_scans,
        )

    def _cut_by_shape(self, scene: Scene, eye: Floats) -> Partition:
        """As the views will be cut that are read by their shape, such as dark ones."""
        partition = self._partitioner.cut(replace(scene, richest=Modality.SHAPE), None, eye)
        return replace(partition, scene=scene)

    def learn(self, examples: Sequence[EncodedExample]) -> LearnedClass | None:
        """In each modality that half of the examples have. None if they are all corrections."""
        showing = [example for example in examples if not example.is_correction]
        corrections = [example for example in examples if example.is_correction]
        if not showing:
            return None
        models = {}
        for modality in Modality:
            readable = [example for example in showing if modality in example.voxels]
            if 2 * len(readable) >= len(showing):
                models[modality] = self._fit(modality, readable, corrections)
        profile = class_profile([example.objects for example in examples])
        in_scans = self._scans.learn([example.in_scans for example in examples])
        return LearnedClass(models, profile, in_scans)

    def _fit(
        self, modality: Modality, showing: list[EncodedExample], corrections: list[EncodedExample]
    ) -> ClassModel:
        head = self._classifier.heads[modality.head]
        prototypes = head.learn([example.voxels[modality] for example in showing])
        ridge = KernelRidge.fit([example.supervoxels[modality] for example in showing])
        counter_examples = [ridge.support[:0]]
        for correction in corrections:
            if modality in correction.supervoxels:
                shot = correction.supervoxels[modality]
                counter_examples.append(shot.features[shot.shares > 0])
        return ClassModel(prototypes, ridge, np.concatenate(counter_examples), len(showing))


def _voxel_shots(
    scene: Scene, features: dict[Modality, Floats], marked: Bools, kind: MaskKind
) -> Shots:
    shares = scene.voxels.mean(marked)
    if kind is MaskKind.SOME:
        shares = with_lookalikes(shares, features[scene.richest])
    chosen, shares, weights = choose_voxels(shares, np.random.default_rng(0))
    return {modality: Shot(features[modality][chosen], shares, weights) for modality in features}


def _supervoxel_shots(
    partition: Partition, features: dict[Modality, Floats], marked: Bools, kind: MaskKind
) -> Shots:
    """A supervoxel that the mask's edge crosses counts as two."""
    scene = partition.scene
    supervoxel = partition.supervoxel_of_cell[partition.cells.of_point]
    keys, part = np.unique(2 * supervoxel + marked, return_inverse=True)
    from_voxels = averaging(part, scene.voxels.of_point, len(scene.voxels))
    pooled = {modality: unit_rows(from_voxels @ features[modality]) for modality in features}
    points = np.bincount(part).astype(float)
    shares = keys % 2.0
    if kind is MaskKind.SOME:
        is_camera = scene.richest is Modality.CAMERA
        ramp = SAME_CLASS_COSINES_OF_PICTURES if is_camera else SAME_CLASS_COSINES
        shares = with_lookalikes(shares, pooled[scene.richest], np.sqrt(points), ramp)
    chosen, shares, weights = choose_supervoxels(shares, points)
    return {modality: Shot(pooled[modality][chosen], shares, weights) for modality in pooled}
