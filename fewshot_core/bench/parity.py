"""Whether the fast path's networks give the plain reference's labels."""

import numpy as np
from scipy.special import expit

from fewshot_core import Segmenter
from fewshot_core.arrays import Array, Floats
from fewshot_core.bench import workloads
from fewshot_core.bench.scene_reference import PlainSegmenter
from fewshot_core.scenes.camera.patches import STREAM_PATCHES
from fewshot_core.scenes.inputs import USUAL_EYE
from fewshot_core.scenes.thresholds import choose_labels


def agreements(segmenter: Segmenter, plain: PlainSegmenter) -> dict[str, float]:
    """The share of points with the same label, in percent: of the block, and of the worst view."""
    block = workloads.point_views()[0][workloads.in_block()]
    of_block = _percent_equal(plain.segment_block(block), _labels(segmenter, block))
    of_views = [
        _percent_equal(plain.segment_view(view), _labels(segmenter, view))
        for view in workloads.point_views()
    ]
    return {"block_agreement": of_block, "view_agreement": min(of_views)}


def _labels(segmenter: Segmenter, cloud: Floats) -> Array:
    """As DENet's head gives them. The reference has no later step that finds objects."""
    classes = segmenter.known.learned()
    scene = segmenter.known.model.encoders.prepare(cloud, np.array(USUAL_EYE), STREAM_PATCHES)
    assert scene is not None
    features = segmenter.known.model.classifier.extract_features(scene, classes)
    logits = segmenter.known.model.classifier.voxel_logits(features, classes)
    thresholds = segmenter.known.model.classifier.thresholds(scene, classes, None)
    labels, _ = choose_labels(expit(logits), thresholds.own)
    return labels[scene.voxels.of_point]


def _percent_equal(first: Array, second: Array) -> float:
    return round(100 * float(np.mean(first == second)), 2)
