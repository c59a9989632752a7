"""Picks the repetitions of a gesture out of what the radar sees while someone is teaching."""

from collections.abc import Iterable

from fewshot_core.arrays import Floats
from fewshot_core.errors import InputError
from fewshot_core.gestures.clips import moving_points
from fewshot_core.gestures.motion import Motion
from fewshot_core.gestures.spotting import Spotter
from fewshot_core.radar.recordings import Timed, with_rests

FEWEST_POINTS, SHORTEST = 30, 0.35  # fewer or shorter is a twitch; seconds
FARTHEST_WALK = 0.9  # metres in the course of a gesture, or from the first repetition


class RepetitionCollector:
    """Walking to one's place, a twitch and what other people do are not repetitions."""

    def __init__(self) -> None:
        self.clips: list[Floats] = []
        self._place: Floats | None = None

    def watch(self, motions: Iterable[Motion]) -> bool:
        """Whether one of the motions was a new repetition."""
        for motion in motions:
            if motion.over and self._is_repetition(motion):
                self._place = motion.place()
                self.clips.append(motion.clip())
                return True
        return False

    def _is_repetition(self, motion: Motion) -> bool:
        elsewhere = (
            self._place is not None
            and sum((motion.place() - self._place)[:2] ** 2) > FARTHEST_WALK**2
        )
        clear = motion.duration >= SHORTEST and len(motion.points()) >= FEWEST_POINTS
        return clear and motion.travel() < FARTHEST_WALK and not elsewhere


def repetitions_in(frames: Iterable[Timed], source: str) -> list[Floats]:
    spotter, lesson = Spotter(), RepetitionCollector()
    for time, frame in with_rests(frames):
        lesson.watch(spotter.push(time, moving_points(frame.points)))
    if not lesson.clips:
        raise InputError(
            f"No gesture shows in {source}. Record it a few times, with a second's rest in between."
        )
    return lesson.clips
