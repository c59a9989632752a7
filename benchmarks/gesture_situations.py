"""Gestures in awkward situations: returns, quick repeats, walking up, clutter, and messy lessons.

Real clips and real walks are spliced together. A return is another clip of the same recording,
played backwards. Fans, curtains and the walk across the room are simulated.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import typer
from scipy.ndimage import median_filter
from scipy.signal import argrelmin
from scipy.spatial.transform import Rotation

from fewshot_core import GestureRecognizer
from fewshot_core.arrays import Floats
from fewshot_core.errors import InputError
from fewshot_core.gestures.lessons import teach_from_recording
from fewshot_core.gestures.pipeline import GesturePipeline
from fewshot_core.simulate.situations import (
    PERIOD,
    Frames,
    curtain,
    fan,
    performed,
    returned,
    still,
    timed,
    together,
    walk,
)
from fewshot_core.training.gestures.recordings import LabelledRecording, read_recordings

Offset = tuple[float, float, float]

ONE_WAY = ("push", "pull", "up", "down", "lift", "yawn")  # gestures that leave the arm elsewhere
CLIPS_IN_TAKE = 6
REPEATS = 3
SPELL_FRAMES = 40
MIN_SPELL_POINTS = 200
WALK_FRAMES = 30
BRAKING_FRAMES = 8
MIN_WALK = 1.5  # metres
SETTLING = 8.0  # seconds of clutter before the gesture
BESIDE = (0.0, 0.7, 0.0)  # metres from the performer to the clutter
BESIDE_CURTAIN = (0.0, 1.2, 0.0)  # metres to its middle
SPACING = 1.2  # metres to another performer
ACROSS = (0.0, 2.0, 0.0)  # metres from the performer to where a walk across the room starts
LESSON_REST = 1.5  # seconds
EVERYDAY_LESSON_FRAMES = 300


@dataclass(frozen=True)
class Take:
    """Clips of one recording, a real walk that ends where they were made, and everyday motion."""

    name: str
    person: int
    clips: list[Floats]
    approach: Frames
    everyday: Frames
    rng: np.random.Generator

    @property
    def gesture(self) -> Frames:
        return performed(self.clips[0])

    @property
    def body(self) -> Floats:
        """The arm is in front of it, so it is among the farther points."""
        points = np.concatenate(self.clips)[:, :3]
        middle = np.median(points, axis=0)
        distance = np.percentile(np.linalg.norm(points, axis=1), 70)
        return middle * distance / np.linalg.norm(middle)

    def walk_up(self, frames_left_out: int = 0) -> Frames:
        frames = self.approach[: len(self.approach) - frames_left_out]
        arrival = np.median(np.concatenate(frames[-2:])[:, :3], axis=0)
        return [points + np.append(self.body - arrival, 0) for points in frames]

    def with_return(self, hold: float, slowness: float = 1.0) -> Frames:
        return self.gesture + still(hold) + returned(self.clips[1], slowness)

    def repeated(self, rest: float) -> Frames:
        return [points for clip in self.clips[:REPEATS] for points in performed(clip) + still(rest)]

    def beside(
        self, clutter: Callable[..., Frames], points: float, offset: Offset = BESIDE
    ) -> Frames:
        frames = still(SETTLING) + self.gesture + still(1.0)
        return together(frames, clutter(self.body + offset, len(frames) * PERIOD, points, self.rng))

    def in_company(self) -> Frames:
        """The other makes the same gesture at another moment."""
        turn = Rotation.from_euler("z", SPACING / np.hypot(*self.body[:2])).as_matrix()
        clip = self.clips[1].copy()
        clip[:, :3] = clip[:, :3] @ turn.T
        other = performed(clip)
        return together(self.gesture, still(self.rng.uniform(0.2, 0.6)) + other)

    def beside_everyday_motion(self) -> Frames:
        place = np.median(np.concatenate(self.everyday)[:, :3], axis=0)
        shift = np.append(self.body + np.array([0, SPACING, 0]) - place, 0)
        return together(still(1.0) + self.gesture, [points + shift for points in self.everyday])

    def lesson(self, hold: float | None = None) -> Frames:
        frames = []
        for clip, other in zip(self.clips[1:], self.clips, strict=False):
            way_back = [] if hold is None else still(hold) + returned(other)
            frames += performed(clip) + way_back + still(LESSON_REST)
        return frames


# Each situation: the number of gestures that it holds, and its frames.
Situations = dict[str, tuple[int, Callable[[Take], Frames]]]
SITUATIONS: Situations = {
    "alone": (1, lambda take: take.gesture),
    "three times, 0.2 s apart": (REPEATS, lambda take: take.repeated(0.2)),
    "three times, 0.4 s apart": (REPEATS, lambda take: take.repeated(0.4)),
    "at once after walking up": (1, lambda take: take.walk_up() + take.gesture),
    "the same, without slowing": (1, lambda take: take.walk_up(BRAKING_FRAMES) + take.gesture),
    "at once after walking across": (
        1,
        lambda take: walk(take.body + ACROSS, take.body, 2.0, take.rng) + take.gesture,
    ),
    "walking up, and no gesture": (0, lambda take: take.walk_up()),
    "1.2 m from another performer": (2, lambda take: take.in_company()),
    "1.2 m from everyday motion": (1, lambda take: take.beside_everyday_motion()),
    "0.7 m from a faint fan": (1, lambda take: take.beside(fan, 2)),
    "0.7 m from a steady fan": (1, lambda take: take.beside(fan, 10)),
    "0.7 m from a curtain's edge": (1, lambda take: take.beside(curtain, 8, BESIDE_CURTAIN)),
}
RETURNS: Situations = {
    "one-way gestures alone": (1, lambda take: take.gesture),
    "return at once": (1, lambda take: take.with_return(0.0)),
    "return after 0.3 s": (1, lambda take: take.with_return(0.3)),
    "return after 1 s": (1, lambda take: take.with_return(1.0)),
    "slow return after 2 s": (1, lambda take: take.with_return(2.0, slowness=1.6)),
    "return after 6 s": (1, lambda take: take.with_return(6.0)),
}
LESSONS: dict[str, Callable[[Take], Frames]] = {
    "plain": lambda take: take.lesson(),
    "returns after 1 s": lambda take: take.lesson(hold=1.0),
    "returns after 0.3 s": lambda take: take.lesson(hold=0.3),
    "after walking up": lambda take: take.walk_up() + still(1.0) + take.lesson(),
    "beside a fan": lambda take: together(
        still(4.0) + take.lesson(), fan(take.body + BESIDE, 25.0, 4, take.rng)
    ),
}


def frames_of(recording: LabelledRecording) -> Frames:
    starts = np.searchsorted(recording.frame, np.arange(1, recording.frame[-1] + 1))
    return np.split(recording.points, starts)


def approaches(recording: LabelledRecording) -> Iterator[Frames]:
    """The last seconds before a walker is nearest to the radar."""
    frames = frames_of(recording)
    ranges = [np.median(np.hypot(*one[:, :2].T)) if len(one) else np.inf for one in frames]
    smooth = median_filter(ranges, 3) + np.linspace(0, 1e-6, len(ranges))  # no ties
    for end in argrelmin(smooth, order=WALK_FRAMES // 2)[0]:
        stretch = smooth[max(end - WALK_FRAMES, 0) : end + 1]
        if len(stretch) > WALK_FRAMES and MIN_WALK < np.ptp(stretch) < np.inf:
            yield frames[end - WALK_FRAMES : end + 1]


def busy_spells(recording: LabelledRecording) -> Iterator[Frames]:
    frames = frames_of(recording)
    for start in range(0, len(frames), SPELL_FRAMES):
        spell = frames[start : start + SPELL_FRAMES]
        if sum(map(len, spell)) >= MIN_SPELL_POINTS:
            yield spell


def draw_takes(
    recordings: list[LabelledRecording], walks: list[Frames], spells: list[Frames], count: int
) -> list[Take]:
    rng = np.random.default_rng(0)
    usable = [one for one in recordings if one.gesture and len(one.spans) >= CLIPS_IN_TAKE]
    takes = []
    for number in np.resize(rng.permutation(len(usable)), count):
        recording = usable[number]
        spans = rng.permutation(recording.spans)[:CLIPS_IN_TAKE]
        clips = [recording.between(first, last) for first, last in spans]
        approach = walks[rng.integers(len(walks))]
        spell = spells[rng.integers(len(spells))]
        takes.append(Take(str(recording.gesture), recording.person, clips, approach, spell, rng))
    return takes


def names_in(recognizer: GestureRecognizer, frames: Frames) -> list[str]:
    played = GesturePipeline(recognizer).play(timed(frames))
    return [event.name for _, _, events in played for event in events]


def score_situations(
    recognizer: GestureRecognizer, situations: Situations, takes: list[Take]
) -> None:
    for title, (made, frames_for) in situations.items():
        right = 0
        extra = 0
        for take in takes:
            names = names_in(recognizer, frames_for(take))
            recognised = min(names.count(take.name), made)
            right += recognised
            extra += len(names) - recognised
        print(f"{title:32} {right:4} of {made * len(takes):3} recognised, {extra:3} other events")


def learns(recognizer: GestureRecognizer, frames: Frames) -> bool:
    for name in recognizer.classes:
        recognizer.forget(name)
    try:
        teach_from_recording(recognizer, "taught", timed(frames))
    except InputError:
        return False
    return True


def score_lessons(recognizer: GestureRecognizer, takes: list[Take]) -> None:
    """Five repetitions are shown, and a sixth is the test."""
    for title, frames_for in LESSONS.items():
        tally = Counter[str]()
        for take in takes:
            if learns(recognizer, frames_for(take)):
                tally["learned"] += 1
                tally["works"] += names_in(recognizer, take.gesture) == ["taught"]
        print(
            f"lesson, {title:24} {tally['learned']:4} of {len(takes):3} learned,"
            f" {tally['works']:3} recognise a sixth"
        )


def score_replacements(recognizer: GestureRecognizer, takes: list[Take]) -> None:
    """One person teaches a ready-made gesture under a new name, and another makes it."""
    tally = Counter[str]()
    for lesson, take in pairwise(sorted(takes, key=lambda take: take.name)):
        if lesson.name != take.name or lesson.person == take.person:
            continue
        frames = take.repeated(LESSON_REST)
        tally["made"] += REPEATS
        tally["before"] += names_in(recognizer, frames).count(take.name)
        recognizer.teach("taught", *lesson.clips[1:])
        names = names_in(recognizer, frames)
        tally["after"] += names.count("taught")
        tally["kept"] += names.count(take.name)
        recognizer.forget("taught")
    print(
        f"a replacement, for someone else: {tally['after']} of {tally['made']} recognised and"
        f" {tally['kept']} under the old name; the ready-made one had {tally['before']}"
    )


def score_empty_lessons(recognizer: GestureRecognizer, recordings: list[LabelledRecording]) -> None:
    outcomes = []
    for frames in map(frames_of, recordings):
        for start in range(0, len(frames), EVERYDAY_LESSON_FRAMES):
            outcomes.append(learns(recognizer, frames[start : start + EVERYDAY_LESSON_FRAMES]))
    print(f"lesson, {'30 s without a gesture':24} {sum(outcomes):4} of {len(outcomes):3} learned")


def main(data: Path, split: str = "val", takes: int = 100, model: Path | None = None) -> None:
    """`split` is val or test. The walks of val are the training ones."""
    recordings = read_recordings(data / f"gestures/mhomeges-{split}.npz")
    walking = read_recordings(data / f"gestures/walking-{split.replace('val', 'train')}.npz")
    walks = [frames for recording in walking for frames in approaches(recording)]
    everyday = read_recordings(data / f"gestures/daily-{split}.npz")
    spells = [frames for recording in everyday for frames in busy_spells(recording)]
    one_way = [one for one in recordings if one.gesture in ONE_WAY]

    ready_made = GestureRecognizer(model, builtin=sorted({str(one.gesture) for one in recordings}))
    score_situations(ready_made, SITUATIONS, draw_takes(recordings, walks, spells, takes))
    score_situations(ready_made, RETURNS, draw_takes(one_way, walks, spells, takes))
    score_replacements(ready_made, draw_takes(recordings, walks, spells, takes))
    score_lessons(GestureRecognizer(model), draw_takes(one_way, walks, spells, takes // 2))
    score_empty_lessons(GestureRecognizer(model), everyday)


if __name__ == "__main__":
    typer.run(main)
