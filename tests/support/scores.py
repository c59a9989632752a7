"""Scores of labelled clouds and of streams of gestures, in percent."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Labelled:
    place: str
    cloud: np.ndarray
    eye: np.ndarray
    names: np.ndarray  # of each point's class; "unlabelled" where that is unknown

    @property
    def is_known(self):
        return (self.names != "unlabelled") & np.isfinite(self.cloud[..., 0])


class Overlaps:
    """Each class's intersection and union, summed over clouds."""

    def __init__(self):
        self._counts = {}

    def add(self, classes, labels, truth):
        said = labels[truth.is_known]
        names = truth.names[truth.is_known]
        for label, name in enumerate(classes, 1):
            both = np.sum((said == label) & (names == name))
            either = np.sum((said == label) | (names == name))
            self._counts[name] = self._counts.get(name, 0) + np.array([both, either])

    def mean_iou(self):
        return 100 * np.mean([both / either for both, either in self._counts.values()])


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


def stream_figures(performances, taught):
    """Each performance is a gesture's name, and the names of the events that it gave."""
    is_heard_once = [heard == [name] for name, heard in performances if name in taught]
    is_ignored = [not heard for name, heard in performances if name not in taught]
    return {"heard once": 100 * np.mean(is_heard_once), "ignored": 100 * np.mean(is_ignored)}
