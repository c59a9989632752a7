"""What the gates score beside `fewshot evaluate`'s figures: separate objects, and clicks."""

from dataclasses import dataclass

import numpy as np

from fewshot_core.training.gestures.evaluation import StreamTally


@dataclass(frozen=True)
class Labelled:
    place: str
    cloud: np.ndarray
    eye: np.ndarray
    labels: np.ndarray  # of each point; 0 where its class is unknown, or it has no return
    classes: list[str]

    @property
    def is_known(self):
        return self.labels > 0

    def mask(self, name):
        return self.labels == self.classes.index(name)


def iou(first, second):
    return 100 * np.sum(first & second) / np.sum(first | second)


def middle_of(cloud, mask):
    """The marked point that is nearest to their median."""
    xyz = cloud[mask & np.isfinite(cloud[..., 0])][:, :3]
    return xyz[np.linalg.norm(xyz - np.median(xyz, axis=0), axis=1).argmin()]


def masks_of(name, found):
    """One for each object of that class."""
    return [found.instances == i for i, one in enumerate(found.objects, 1) if one.name == name]


def best_overlaps(masks, others):
    """Each mask's IoU with the other that fits it best."""
    return [max((iou(mask, other) for other in others), default=0) for mask in masks]


def stream_figures(recognizer, performances):
    """Each performance is a gesture's name, and the names of the events that it gave."""
    tally = StreamTally(recognizer)
    for name, heard in performances:
        tally.add(name, heard)
    figures = tally.figures()
    return {"heard once": figures["recognised_once"], "ignored": 100 - figures["untaught_accepted"]}
