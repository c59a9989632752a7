"""From the voxels' scores to labelled points and separate objects."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from fewshot_core.library.store import TaughtClass
from fewshot_core.scenes import objects
from fewshot_core.scenes.classifier import VoxelScores, choose_labels
from fewshot_core.scenes.encoders import Scene
from fewshot_core.scenes.segmentation import Segmentation


def find_objects(
    scene: Scene, scores: VoxelScores, classes: tuple[TaughtClass, ...]
) -> Segmentation:
    voxels = scene.voxels
    probabilities = expit(voxels.to_cells(scores.logits))
    labels, confidence = choose_labels(probabilities, scores.thresholds)
    found = Segmentation.background(scene.valid.shape, classes)
    found.labels[scene.valid] = labels.astype(np.uint16)[voxels.cell_of_point]
    found.confidence[scene.valid] = confidence[voxels.cell_of_point]
    found = replace(found, voxel_size=voxels.size)
    return replace(found, objects=tuple(objects.find_objects(scene.cloud, found)))
