"""A recorded skeleton as a body that the simulated radar can see."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline

from fewshot_core.arrays import Floats
from fewshot_core.simulate.person import (
    ARM_LENGTH,
    INSTANT,
    TRUNK_POINTS,
    Reflectors,
    along_arms,
    random_factor,
    reflectors_of,
)

JOINTS = (
    "pelvis",
    "neck",
    "right_shoulder",
    "left_shoulder",
    "right_elbow",
    "left_elbow",
    "right_wrist",
    "left_wrist",
)
LEG_AND_HEAD_JOINTS = (  # a camera sees these too; they follow JOINTS
    "right_hip",
    "left_hip",
    "right_knee",
    "left_knee",
    "right_ankle",
    "left_ankle",
    "head",
)
PELVIS = 0
NECK = 1
SHOULDERS = slice(2, 4)
ELBOWS = slice(4, 6)
WRISTS = slice(6, 8)
HIPS = slice(8, 10)
KNEES = slice(10, 12)
ANKLES = slice(12, 14)
HEAD = 14
HAND_BEYOND_WRIST = 0.3  # forearm lengths
TRUNK_RADIUS = 0.06  # metres


@dataclass(frozen=True)
class SkeletonClip:
    joints: Floats  # [frames, JOINTS, 3], in the person's own axes
    period: float  # seconds
    motion: str = ""  # what the person was asked to do

    def perform(self, period: float, rng: np.random.Generator) -> Reflectors:
        """The same motion by an adult of another size, at another pace."""
        recorded_times = np.arange(len(self.joints)) * self.period
        times = recorded_times * random_factor(rng, 0.15)
        frames = np.arange(rng.uniform(0, period), times[-1] - INSTANT, period)
        joints = CubicSpline(times, self.joints)(np.r_[frames, frames + INSTANT])
        body = np.concatenate([_arms(joints), _trunk(joints, rng)], 1)
        body -= joints[:, SHOULDERS].mean((0, 1))
        size = ARM_LENGTH / self._arm_length() * random_factor(rng, 0.07)
        return reflectors_of(size * body, rng)

    def _arm_length(self) -> float:
        upper_arm = np.linalg.norm(self.joints[:, ELBOWS] - self.joints[:, SHOULDERS], axis=2)
        forearm = np.linalg.norm(self.joints[:, WRISTS] - self.joints[:, ELBOWS], axis=2)
        return float(np.median(upper_arm + (1 + HAND_BEYOND_WRIST) * forearm))


def _arms(joints: Floats) -> Floats:
    shoulders = joints[:, SHOULDERS]
    elbows = joints[:, ELBOWS] - shoulders
    wrists = joints[:, WRISTS] - shoulders
    hands = wrists + HAND_BEYOND_WRIST * (wrists - elbows)
    arms = shoulders[:, :, None] + along_arms(elbows, hands)
    return arms.reshape(len(joints), -1, 3)


def _trunk(joints: Floats, rng: np.random.Generator) -> Floats:
    pelvis = joints[:, None, PELVIS]
    spine = joints[:, None, NECK] - pelvis
    heights = rng.uniform(-0.2, 1.3, (TRUNK_POINTS, 1))
    return pelvis + heights * spine + rng.normal(0, TRUNK_RADIUS, (TRUNK_POINTS, 3))
