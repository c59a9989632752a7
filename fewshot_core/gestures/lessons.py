"""Learns a gesture from someone who repeats it, live or in a recording."""

from collections import Counter, deque
from collections.abc import Callable, Iterable
from itertools import pairwise

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.errors import InputError
from fewshot_core.geometry.gravity import GravityAligner
from fewshot_core.gestures.advice import MIN_EXAMPLES
from fewshot_core.gestures.candidates import Candidate
from fewshot_core.gestures.clips import STEP, VELOCITY
from fewshot_core.gestures.encoded_candidate import EncodedCandidate
from fewshot_core.gestures.motion import MAX_DURATION, PAUSE
from fewshot_core.gestures.pipeline import GesturePipeline
from fewshot_core.gestures.prototypes import Gesture
from fewshot_core.gestures.recognizer import GestureRecognizer
from fewshot_core.gestures.repetitions import RepetitionFinder, SortedMotions
from fewshot_core.gestures.splitting import Part, best_reading
from fewshot_core.library.store import checked_name
from fewshot_core.wording import counted

LIVE_REPETITIONS = 5  # also the default of the TeachGesture action
MAX_REPETITIONS = 20
MIN_POINTS = 20  # fewer are a twitch
MAX_MOTIONS = 100  # that one lesson compares
CUT_COST = 0.3  # low, as a part that is not the gesture will disagree with the others

# What is left out, as one and as several.
WALK = ("a walk", "walks")
TOO_LONG = (f"a motion of over {MAX_DURATION:.0f} s", f"motions of over {MAX_DURATION:.0f} s")
TOO_MANY = (f"a motion after the first {MAX_MOTIONS}", f"motions after the first {MAX_MOTIONS}")
RETURN = ("a return of the arm", "returns of the arm")
UNLIKE = ("a motion unlike the others", "motions unlike the others")

HOW_TO_SHOW = (
    "Stand 1 to 4 m before the {}, make the gesture the same way each time, and keep still"
    " for a second between repetitions."
)

Frames = Iterable[tuple[float, Floats]]


class GestureLesson:
    """Set it as a pipeline's `lesson`. `repetitions` is how many to wait for; None takes all."""

    def __init__(
        self, recognizer: GestureRecognizer, name: str, repetitions: int | None = None
    ) -> None:
        self.name = checked_name(name)
        self.clutter: list[str] = []
        self._recognizer = recognizer
        self._wanted = repetitions
        self._how_to_show = HOW_TO_SHOW.format(recognizer.sensor.noun)
        self._motions: list[EncodedCandidate] = []
        self._sorted = SortedMotions()
        self._out_and_back: list[EncodedCandidate] = []
        self._left_out = Counter[tuple[str, str]]()

    @property
    def seen(self) -> int:
        """The repetitions that agree so far."""
        return len(self._sorted.repetitions)

    @property
    def is_complete(self) -> bool:
        """Whether there is no need to go on, as it has succeeded or cannot."""
        if self._wanted is None:
            return False
        if self._sorted.is_confused:
            return self.seen + len(self._sorted.mistaken) >= self._wanted
        return self._has_succeeded()

    @property
    def held_pose(self) -> EncodedCandidate | None:
        """The last repetition, if the arm has yet to return from it."""
        if self._motions and self._motions[-1] in self._sorted.repetitions:
            return self._motions[-1]
        return None

    def watch(self, candidates: list[Candidate]) -> None:
        for candidate in candidates:
            if candidate.is_over and not self.is_complete:
                self._take(candidate)

    def finish(self) -> str:
        """Store the gesture and say what was learned, or raise InputError and store nothing."""
        if not self._has_succeeded():
            raise InputError(" ".join(self._why_it_failed()))
        repetitions = self._sorted.repetitions
        advice = self._recognizer.teach(self.name, *(one.clip for one in repetitions))
        learned = f"Learned {self.name!r} from {counted(self.seen, 'repetition')}."
        return " ".join([learned, *self._on_left_out(), *self._on_returns(), *advice])

    def _take(self, candidate: Candidate) -> None:
        if candidate.follows_walk:
            self._left_out[WALK] += 1
        if candidate.duration > MAX_DURATION:
            self._left_out[TOO_LONG] += 1
        if not candidate.has_gesture_size or len(candidate.points) < MIN_POINTS:
            return
        if len(self._motions) >= MAX_MOTIONS:
            self._left_out[TOO_MANY] += 1
        else:
            self._motions += self._split(candidate)
            self._sorted = RepetitionFinder(self._recognizer, self.name).sort(self._motions)

    def _split(self, candidate: Candidate) -> list[EncodedCandidate]:
        """A return after a short pause is cut off. One with no pause stays in the gesture."""
        reading = best_reading(candidate, self._judge, CUT_COST)
        if not any(_comes_straight_back(*pair) for pair in pairwise(reading)):
            return [part.clip for part in reading]
        whole = EncodedCandidate(candidate, self._recognizer)
        self._out_and_back.append(whole)
        return [whole]

    def _judge(self, stretch: Candidate) -> Part:
        """Anything may be the gesture. It is sure only if it is like the repetitions so far."""
        clip = EncodedCandidate(stretch, self._recognizer)
        if self.seen < MIN_EXAMPLES - 1:
            return Part(clip, "gesture")
        gesture = Gesture.taught([one.encoded for one in self._sorted.repetitions])
        matcher = self._recognizer.matcher
        if gesture.similarity(clip.forwards) < matcher.similarities.alike:
            return Part(clip, "gesture")
        return Part.as_gesture(clip, matcher.best(clip.encoded, {self.name: gesture}), gesture)

    def _has_succeeded(self) -> bool:
        found = self._sorted
        return self.seen >= self._needed() and found.is_consistent and not found.is_confused

    def _needed(self) -> int:
        """Two of many motions may agree by chance."""
        if self._wanted:
            return self._wanted
        return MIN_EXAMPLES if self._sorted.others or self._sorted.mistaken else MIN_EXAMPLES - 1

    def _why_it_failed(self) -> list[str]:
        found = self._sorted
        if not self._motions:
            return [
                "No gesture shows, so nothing was stored.",
                *self._on_left_out(),
                self._how_to_show,
            ]
        if found.is_confused:
            return [
                f"{self.name!r} would be taken for {found.rival!r}, so nothing was stored.",
                f"Make it differently, or forget {found.rival!r} first.",
            ]
        count = len(self._motions) - len(found.returns)
        if count == 1:
            cause = "Only one motion shows"
        elif self.seen == 1:
            cause = f"No two of the {count} motions agree"
        else:
            cause = f"Only {self.seen} of the {count} motions agree"
        needed = f"It takes {self._wanted or MIN_EXAMPLES} that agree, with little in between."
        return [f"{cause}, so nothing was stored.", needed, self._how_to_show]

    def _on_left_out(self) -> list[str]:
        found = self._sorted
        like_rival = f"more like {found.rival!r}"
        mistaken = (f"a repetition {like_rival}", f"repetitions {like_rival}")
        counts = self._left_out.copy()
        counts[RETURN] = len(found.returns)
        counts[UNLIKE] = len(found.others)
        counts[mistaken] = len(found.mistaken)
        phrases = [
            one if count == 1 else f"{count} {several}"
            for (one, several), count in counts.items()
            if count
        ]
        phrases += self.clutter
        return [f"Left out: {'; '.join(phrases)}."] if phrases else []

    def _on_returns(self) -> list[str]:
        repetitions = self._sorted.repetitions
        if sum(one in self._out_and_back for one in repetitions) > len(self._sorted.returns):
            return [
                "The arm came straight back, so the return is part of the gesture."
                " To leave it out, hold the last pose for a second."
            ]
        if not self._sorted.returns:
            return []
        if not self._recognizer.sensor.has_doppler:
            return ["The gesture is the first movement, and the way back from it is left out."]
        velocity = np.mean([one.clip[:, VELOCITY].mean() for one in repetitions])
        direction = "towards" if velocity < 0 else "away from"
        return [
            f"The gesture is the movement {direction} the radar. If you meant the other one,"
            " forget it, and teach it with a slow wind-up."
        ]


def _comes_straight_back(out: Part, back: Part) -> bool:
    """A radar may miss the arm for a frame as it turns, and that is no pause."""
    stillness = back.clip.start - out.clip.end - STEP
    return (out.role, back.role) == ("gesture", "return") and stillness < PAUSE


def teach_from_recording(
    recognizer: GestureRecognizer,
    name: str,
    frames: Frames,
    aligner: GravityAligner | None = None,
    repetitions: int | None = None,
    play: Callable[[GesturePipeline, Frames], Iterable[object]] = GesturePipeline.play,
) -> str:
    """`play` feeds the frames to the pipeline, and may show how that goes."""
    lesson = GestureLesson(recognizer, name, repetitions)
    pipeline = GesturePipeline(recognizer, aligner)
    pipeline.lesson = lesson
    deque(play(pipeline, frames), maxlen=0)
    return lesson.finish()
