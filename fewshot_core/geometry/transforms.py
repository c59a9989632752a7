"""A buffer of /tf and /tf_static, with tf2's rules for time: interpolate, and never extrapolate."""

import threading
from bisect import bisect_left, insort
from time import monotonic
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from fewshot_core.arrays import Floats
from fewshot_core.errors import InputError
from fewshot_core.geometry.poses import pose
from fewshot_core.geometry.stamps import seconds

HISTORY, MOST_SAMPLES, MOST_FRAMES = 10.0, 10_000, 5_000  # seconds; for each frame; in all
SAME_TIME, JUMP_BACK = (
    1e-6,
    1.0,
)  # seconds; a link that goes back so far starts afresh, as when a bag loops


class _Sample(NamedTuple):
    time: float
    translation: tuple[float, ...]
    quaternion: tuple[float, ...]


class _Link(NamedTuple):
    parent: str
    static: bool
    samples: list[_Sample]


def pose_of(message: Any) -> Floats:
    """Of a geometry_msgs/Transform."""
    shift, turn = message.translation, message.rotation
    return pose([shift.x, shift.y, shift.z], Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]))


class TransformBuffer:
    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}
        self._changed = threading.Condition()

    def add(self, message: Any, static: bool) -> None:
        """Take a geometry_msgs/TransformStamped."""
        parent, child = message.header.frame_id.lstrip("/"), message.child_frame_id.lstrip("/")
        shift, turn = message.transform.translation, message.transform.rotation
        sample = _Sample(
            seconds(message.header.stamp),
            (shift.x, shift.y, shift.z),
            (turn.x, turn.y, turn.z, turn.w),
        )
        if (
            not np.isfinite(sample.translation).all()
            or not 0.9 < np.linalg.norm(sample.quaternion) < 1.1
        ):
            raise InputError(
                f"The transform from {parent!r} to {child!r} is not a pose. Fix its sender."
            )
        with self._changed:
            self._changed.notify_all()
            link = self._links.get(child)
            if link is None and len(self._links) >= MOST_FRAMES:
                raise InputError(f"TF has more than {MOST_FRAMES} frames; {child!r} is ignored.")
            if (
                link is None
                or static
                or link[:2] != (parent, static)
                or sample.time < link.samples[-1].time - JUMP_BACK
            ):
                link = self._links[child] = _Link(parent, static, [])
            insort(link.samples, sample)
            outdated = bisect_left(link.samples, (link.samples[-1].time - HISTORY,))
            del link.samples[: max(outdated, len(link.samples) - MOST_SAMPLES)]

    def lookup(self, target: str, source: str, time: float, patience: float = 0.0) -> Floats:
        """The matrix that takes points from `source` to `target`. The time 0 means the latest that all links share."""
        deadline = monotonic() + patience
        with self._changed:
            while True:
                try:
                    return self._between(target.lstrip("/"), source.lstrip("/"), time)
                except LookupError as error:
                    if monotonic() >= deadline:
                        raise InputError(
                            f"TF has no way from {source!r} to {target!r}: {error}"
                        ) from error
                    self._changed.wait(deadline - monotonic())

    def _between(self, target: str, source: str, time: float) -> Floats:
        up, down = self._ancestors(source), self._ancestors(target)
        if (meeting := next((frame for frame in up if frame in down), None)) is None:
            raise LookupError(
                "they are not joined. Publish the transform, or correct the fixed frame."
            )
        up, down = up[: up.index(meeting)], down[: down.index(meeting)]
        latest = [
            self._links[frame].samples[-1].time
            for frame in up + down
            if not self._links[frame].static
        ]
        time = time or min(latest, default=0.0)
        return np.linalg.inv(self._chain(down, time)) @ self._chain(up, time)

    def _ancestors(self, frame: str) -> list[str]:
        frames = [frame]
        while frames[-1] in self._links and self._links[frames[-1]].parent not in frames:
            frames.append(self._links[frames[-1]].parent)
        return frames

    def _chain(self, frames: list[str], time: float) -> Floats:
        matrix = np.eye(4)
        for frame in frames:
            matrix = self._in_parent(frame, time) @ matrix
        return matrix

    def _in_parent(self, frame: str, time: float) -> Floats:
        _, static, samples = self._links[frame]
        index = 0 if static else bisect_left(samples, (time - SAME_TIME,))
        if static or (index < len(samples) and samples[index].time < time + SAME_TIME):
            return pose(samples[index].translation, Rotation.from_quat(samples[index].quaternion))
        if not 0 < index < len(samples):
            known = f"{samples[0].time:.3f} to {samples[-1].time:.3f}"
            raise LookupError(
                f"{frame!r} is known from {known}, not at {time:.3f}. Give all nodes one clock (use_sim_time)."
            )
        before, after = samples[index - 1 : index + 1]
        share = (time - before.time) / (after.time - before.time)
        start, end = Rotation.from_quat(before.quaternion), Rotation.from_quat(after.quaternion)
        rotation = start * Rotation.from_rotvec(share * (start.inv() * end).as_rotvec())
        return pose(
            (1 - share) * np.array(before.translation) + share * np.array(after.translation),
            rotation,
        )
