"""On a camera's stream, a view that shows nothing new gets the labels of the last analysed one."""

from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import distance_transform_edt, minimum_filter

from fewshot_core.arrays import Bools, Floats, Ints
from fewshot_core.scenes.camera.earlier_view import EarlierView, Matches
from fewshot_core.scenes.inputs import is_picture
from fewshot_core.scenes.segmentation import NO_RETURN, UNKNOWN, Segmentation

MAX_REUSES = 5  # views
MAX_AGE = 0.8  # seconds; the temporal filter still remembers a keyframe that old
MAX_CHANGED_SHARE = 0.025  # of the returns; edges and noise account for less
MAX_UNSEEN_SHARE = 0.12  # of the returns, that the keyframe had no return for or did not look at
# Sides of a square of pixels, as shares of the picture's. Anything thinner is an edge or noise.
CHANGED_SIDE = 0.018
FILLED_IN_SIDE = 0.03
OUTSIDE_SIDE = 0.07
MIN_SIDE = 2  # pixels
MIN_KEPT_SHARE = 0.5  # of an object's points
FILL_REACH = 2.0  # voxels, within which a point that is new takes its neighbour's label


@dataclass
class _Keyframe:
    time: float
    settings: object
    view: EarlierView
    found: Segmentation
    reuses_left: int


class Keyframes:
    """A change is analysed in the view that shows it, and what comes into view in the next one."""

    def __init__(self) -> None:
        self._latest: _Keyframe | None = None
        self._has_changed = False

    def reuse(self, time: float, settings: object, cloud: Floats) -> Segmentation | None:
        """None if the view must be analysed. `settings` are all else that decides its labels."""
        keyframe = self._latest
        if keyframe is None or keyframe.settings != settings or keyframe.view.shape != cloud.shape:
            return None
        if not keyframe.reuses_left or not 0 <= time - keyframe.time <= MAX_AGE:
            return None
        matches = keyframe.view.match(cloud)
        self._has_changed = _shows_change(matches)
        unseen = np.count_nonzero(matches.is_filled_in | matches.is_outside)
        if self._has_changed or unseen > MAX_UNSEEN_SHARE * np.count_nonzero(matches.valid):
            return None

        reach = FILL_REACH * keyframe.found.voxel_size
        found = keyframe.found.resampled(_filled_sources(matches, cloud, reach))
        if _loses_an_object(keyframe.found, found):
            return None
        keyframe.reuses_left -= 1
        if _may_show_a_new_object(matches):
            keyframe.reuses_left = 0
        return found

    def keep(
        self, time: float, settings: object, cloud: Floats, eye: Floats, found: Segmentation
    ) -> None:
        """An analysed view. One that showed a change is not reused, so that its labels settle."""
        self._latest = None
        if is_picture(cloud) and found.voxel_size and not self._has_changed:
            own = deepcopy(replace(found, is_reused=True))  # the caller may change its result
            self._latest = _Keyframe(time, settings, EarlierView(cloud, eye), own, MAX_REUSES)
        self._has_changed = False


def _shows_change(matches: Matches) -> bool:
    changed = np.count_nonzero(matches.is_changed)
    is_widespread = changed > MAX_CHANGED_SHARE * np.count_nonzero(matches.valid)
    return bool(is_widespread) or _holds_square(matches.is_changed, CHANGED_SIDE)


def _may_show_a_new_object(matches: Matches) -> bool:
    is_filled_in = _holds_square(matches.is_filled_in, FILLED_IN_SIDE)
    return is_filled_in or _holds_square(matches.is_outside, OUTSIDE_SIDE)


def _holds_square(mask: Bools, side_share: float) -> bool:
    side = max(MIN_SIDE, round(side_share * mask.size**0.5))
    if np.count_nonzero(mask) < side**2:
        return False
    return bool(minimum_filter(mask, side, mode="constant").any())


def _filled_sources(matches: Matches, cloud: Floats, reach: float) -> Ints:
    """A point without a match follows the nearest pixel that has one, if that is within `reach`."""
    is_unmatched = matches.source < 0
    source = np.where(matches.valid, matches.source, NO_RETURN)
    unmatched = np.nonzero(is_unmatched & matches.valid)
    nearest = distance_transform_edt(is_unmatched, return_distances=False, return_indices=True)
    neighbour = (nearest[0][unmatched], nearest[1][unmatched])
    is_near = np.linalg.norm(cloud[neighbour][:, :3] - cloud[unmatched][:, :3], axis=1) < reach
    source[unmatched] = np.where(is_near, matches.source[neighbour], UNKNOWN)
    return source


def _loses_an_object(before: Segmentation, after: Segmentation) -> bool:
    if len(after.objects) < len(before.objects):
        return True
    pairs = zip(before.objects, after.objects, strict=True)
    return any(len(now.members) < MIN_KEPT_SHARE * len(was.members) for was, now in pairs)
