"""Classes of motion, filmed by the simulated camera and seen through the real front end."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.interpolate import interp1d

from fewshot_core.arrays import Floats
from fewshot_core.geometry.poses import transform
from fewshot_core.gestures.clips import STEP, Steps
from fewshot_core.gestures.depth.clips import (
    as_steps,
    body_frame,
    performance_in,
    step_points,
    step_times,
)
from fewshot_core.simulate.depth.actions import Action, random_gesture, random_whole_body_motion
from fewshot_core.simulate.depth.body import mirrored, seated, standardised
from fewshot_core.simulate.depth.show import READY_MADE
from fewshot_core.simulate.depth.staging import camera_on, random_performer, room_around
from fewshot_core.simulate.person import random_factor
from fewshot_core.simulate.skeleton import (
    ELBOWS,
    JOINTS,
    LEG_AND_HEAD_JOINTS,
    PELVIS,
    WRISTS,
    SkeletonClip,
)
from fewshot_core.training.gestures.skeletons import read_skeletons

ARM_JOINTS = slice(ELBOWS.start, WRISTS.stop)
SEATED_CHANCE = 0.15
MIN_STEPS = 4
MAX_SECONDS = 5.0
TEACHER_FREEDOMS = (0.1, 0.6)  # beside 1 between people
READY_MADE_FREEDOM = 0.5  # their ways differ already
MAX_TRIES = 3  # for each performance that is wanted
WALKING_CHANCE = 0.3  # that a captured motion of the whole body also travels
WALKING_SPEED = 0.5  # m/s

Performance = Callable[[np.random.Generator], Floats]  # a skeleton at each STEP
Motions = Callable[[int, np.random.Generator], Performance]  # the class of each number


@dataclass(frozen=True)
class Take:
    points: Floats  # [T, POINTS_PER_STEP, 4], from `step_points`
    joints: Floats  # [T, 4, 3]: both elbows and both wrists, in the same axes


class Captures:
    """Real people's motions, by name. Each is turned so that the right arm does the most."""

    def __init__(self, path: Path, whole_body: Collection[str]) -> None:
        self.arms = defaultdict[str, list[SkeletonClip]](list)
        self.whole_body = defaultdict[str, list[SkeletonClip]](list)
        for clip in read_skeletons(path, (), JOINTS + LEG_AND_HEAD_JOINTS):
            is_whole_body = any(word in clip.motion for word in whole_body)
            motions = self.whole_body if is_whole_body else self.arms
            joints = _right_handed(standardised(clip.joints))
            motions[_either_hand(clip.motion)].append(replace(clip, joints=joints))

    def gesture(self, number: int, rng: np.random.Generator) -> Performance:
        """One motion of the arms, each time by another person."""
        clips = list(self.arms.values())[number % len(self.arms)]
        return lambda rng: replayed(clips[rng.integers(len(clips))], rng)

    def whole_body_motion(self, number: int, rng: np.random.Generator) -> Performance:
        clips = list(self.whole_body.values())[number % len(self.whole_body)]
        return lambda rng: _travelling(replayed(clips[rng.integers(len(clips))], rng), rng)


def made_up_gesture(number: int, rng: np.random.Generator) -> Performance:
    action = random_gesture(rng)
    return lambda rng: action.perform(STEP, rng, freedom=rng.uniform(0.6, 1.3))


def practised_gesture(number: int, rng: np.random.Generator) -> Performance:
    """As one teacher repeats it."""
    action = random_gesture(rng)
    return _practised(action, rng)


def practised_whole_body_motion(number: int, rng: np.random.Generator) -> Performance:
    return _practised(random_whole_body_motion(rng), rng)


def ready_made_gesture(name: str, number: int, rng: np.random.Generator) -> Performance:
    return lambda rng: READY_MADE[name](rng).perform(STEP, rng, READY_MADE_FREEDOM)


def made_up_whole_body_motion(number: int, rng: np.random.Generator) -> Performance:
    action = random_whole_body_motion(rng)
    return lambda rng: action.perform(STEP, rng)


def replayed(clip: SkeletonClip, rng: np.random.Generator) -> Floats:
    """At another pace, from a standstill."""
    times = np.arange(len(clip.joints)) * clip.period * random_factor(rng, 0.15)
    frames = np.arange(rng.uniform(-STEP, 0), times[-1] + STEP, STEP)
    return interp1d(times, clip.joints, axis=0)(frames.clip(0, times[-1]))


def takes_of(
    performance: Performance,
    count: int,
    may_sit: bool,
    on_one_stage: bool,
    rng: np.random.Generator,
) -> list[Take]:
    """There are fewer if the camera sees too little. A stage is a person, a place and a camera."""
    stage_seed = rng.integers(2**32) if on_one_stage else None
    takes: list[Take] = []
    for _ in range(MAX_TRIES * count):
        if len(takes) < count:
            staging = np.random.default_rng(stage_seed) if on_one_stage else rng
            takes += _filmed(performance(rng), may_sit, staging, rng)
    return takes


def steps_of(takes: list[Take]) -> list[Steps]:
    return [as_steps(take.points) for take in takes]


def _filmed(
    skeleton: Floats, may_sit: bool, staging: np.random.Generator, rng: np.random.Generator
) -> Iterator[Take]:
    is_seated = may_sit and staging.random() < SEATED_CHANCE
    skeleton = skeleton[: round(MAX_SECONDS / STEP)]
    performer = random_performer(seated(skeleton) if is_seated else skeleton, staging)
    camera = camera_on(performer, staging)
    depth = camera.film([performer], room_around(performer, is_seated, staging), rng)
    clip = performance_in(
        zip(STEP * np.arange(len(depth)), camera.level_clouds(depth), strict=True)
    )
    if len(clip) and len(step_times(clip)) >= MIN_STEPS:
        to_body = body_frame(clip)
        frames = np.round(step_times(clip) / STEP).astype(np.intp)
        joints = performer.build.size * performer.skeleton[frames, ARM_JOINTS]
        joints = transform(to_body @ performer.to_level(), joints)
        yield Take(step_points(clip, to_body).astype(np.float16), joints.astype(np.float16))


def _practised(action: Action, rng: np.random.Generator) -> Performance:
    """The teacher's habits stay the same. Some teachers are steadier than others."""
    habits_seed = rng.integers(2**32)
    freedom = rng.uniform(*TEACHER_FREEDOMS)
    return lambda rng: action.perform(STEP, rng, freedom, np.random.default_rng(habits_seed))


def _travelling(skeleton: Floats, rng: np.random.Generator) -> Floats:
    velocity = rng.normal(0, WALKING_SPEED, 3) * [1, 1, 0] * (rng.random() < WALKING_CHANCE)
    times = np.arange(len(skeleton)) * STEP
    return skeleton + velocity * (times - times.mean()).clip(-1, 1)[:, None, None]


def _right_handed(skeleton: Floats) -> Floats:
    wrists = skeleton[:, WRISTS] - skeleton[:, None, PELVIS]
    right, left = wrists.std(0).sum(1)
    return mirrored(skeleton) if left > right else skeleton


def _either_hand(motion: str) -> str:
    """ "wave_your_other_hand" is "wave_your_hand", and "to_the_other_side" is "to_one_side"."""
    motion = re.sub("_with_(the|your)_other_(arm|leg)|_as_(far|fast|high)_as_you_can", "", motion)
    return motion.replace("the_other", "one").replace("other_", "")
