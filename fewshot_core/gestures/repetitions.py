"""Finds, among the motions that a lesson has seen, the repetitions of one gesture."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.gestures.clips import VELOCITY
from fewshot_core.gestures.encoded_candidate import EncodedCandidate, Recognizer, retraces
from fewshot_core.gestures.matcher import Match
from fewshot_core.gestures.prototypes import EncodedClip, Gesture, unit

MIN_BRISKNESS = 1.5  # times the speed of the motion before it, which is then only a wind-up
PEAK_SPEED_PERCENTILE = 90
MIN_TEACHER_MOTIONS = 3

Motions = list[EncodedCandidate]


@dataclass(frozen=True)
class SortedMotions:
    """Every motion is in one of the lists."""

    repetitions: Motions = field(default_factory=list)
    returns: Motions = field(default_factory=list)
    mistaken: Motions = field(default_factory=list)  # they agree, but would be taken for `rival`
    others: Motions = field(default_factory=list)
    rival: str = ""

    @property
    def is_confused(self) -> bool:
        return len(self.mistaken) >= max(len(self.repetitions), 1)

    @property
    def is_consistent(self) -> bool:
        """In a long spell of everyday motion, a few bits are always alike."""
        if not self.repetitions:
            return False
        teachers = {one.performer for one in self.repetitions}
        start = self.repetitions[0].start
        end = self.repetitions[-1].end
        in_between = [
            one for one in self.others if one.performer in teachers and start < one.start < end
        ]
        return len(self.repetitions) >= len(in_between)


class RepetitionFinder:
    def __init__(self, recognizer: Recognizer, name: str) -> None:
        self._recognizer = recognizer
        self._similarities = recognizer.matcher.similarities
        self._name = name

    def sort(self, motions: Motions) -> SortedMotions:
        group = self._largest_group(motions)
        returns = self._returns_from(group, motions)
        opposite = self._largest_group(returns)
        if 2 * len(opposite) >= len(group) > 0 and self._is_meant(opposite, group, motions):
            group = opposite
            returns = self._returns_from(group, motions)

        repetitions, rival = self._without_mistaken(group)
        mistaken = [one for one in group if one not in repetitions]
        others = [one for one in motions if one not in group and one not in returns]
        return SortedMotions(repetitions, returns, mistaken, others, rival)

    def _largest_group(self, motions: Motions) -> Motions:
        """Of motions that would each be recognised from the others."""
        group = self._most_alike(motions)
        if len(group) > 1:
            gesture = _gesture_of(group)
            group = [one for one in motions if one in group or self._fits(one, gesture)]
        while len(group) > 1:
            misfits = [one for one in group if not self._fits(one, _gesture_of(group, but=one))]
            if not misfits:
                break
            group.remove(min(misfits, key=lambda one: _gesture_of(group).similarity(one.forwards)))
        return _without_passers_by(group)

    def _most_alike(self, motions: Motions) -> Motions:
        """The motion with the most deliberate neighbours, and those."""
        if not motions:
            return []
        embeddings = np.stack([one.forwards for one in motions])
        are_neighbours = embeddings @ embeddings.T >= self._similarities.alike
        deliberate = [1 + np.tanh(one.encoded.intent / 2) for one in motions]
        members = are_neighbours[(are_neighbours @ np.array(deliberate)).argmax()]
        return [one for one, is_member in zip(motions, members, strict=True) if is_member]

    def _fits(self, motion: EncodedCandidate, gesture: Gesture) -> bool:
        if gesture.similarity(motion.forwards) < self._similarities.least_repetition:
            return False
        return self._is_sure(self._recognizer.matcher.best(motion.encoded, {self._name: gesture}))

    def _is_sure(self, match: Match) -> bool:
        return match.is_sure(np.inf, True, self._recognizer.threshold)

    def _returns_from(self, group: Motions, motions: Motions) -> Motions:
        if not group:
            return []
        forwards = _mean([one.forwards for one in group])
        backwards = _mean([one.backwards for one in group])
        return [
            one
            for one in motions
            if one not in group and retraces(one.forwards, forwards, backwards, self._similarities)
        ]

    def _is_meant(self, group: Motions, opposite: Motions, motions: Motions) -> bool:
        """Of two movements that undo each other, it is the first, unless the other is brisker."""
        speed_ratio = _peak_speed(group) / _peak_speed(opposite)
        if max(speed_ratio, 1 / speed_ratio) >= MIN_BRISKNESS:
            return speed_ratio > 1
        means = np.stack([_mean([one.forwards for one in some]) for some in (group, opposite)])
        for motion in motions:
            to_group, to_opposite = means @ motion.forwards
            if max(to_group, to_opposite) >= self._similarities.least_repetition:
                return bool(to_group > to_opposite)
        return False

    def _without_mistaken(self, group: Motions) -> tuple[Motions, str]:
        """Checks each as it would be recognised: beside the other gestures and earlier examples."""
        if not group:
            return [], ""
        matcher = self._recognizer.matcher
        known = self._recognizer.gestures()
        earlier = _examples_of(known.get(self._name))
        learned = {self._name: Gesture.taught(earlier + [one.encoded for one in group])}
        alias_of = matcher.combined(self._recognizer.ready_made, learned)[self._name].alias_of

        kept = []
        rivals = Counter[str]()
        for motion in group:
            examples = earlier + [one.encoded for one in group if one is not motion]
            from_others = replace(Gesture.taught(examples or [motion.encoded]), alias_of=alias_of)
            match = matcher.best(motion.encoded, known | {self._name: from_others})
            if match.name == self._name:
                kept.append(motion)
            else:
                rivals[match.name] += 1
        return kept, max(rivals, key=rivals.__getitem__, default="")


def _without_passers_by(group: Motions) -> Motions:
    """Beside a teacher, someone who made only one of the motions matched by chance."""
    counts = Counter(one.performer for one in group)
    if max(counts.values(), default=0) < MIN_TEACHER_MOTIONS:
        return group
    return [one for one in group if counts[one.performer] > 1]


def _gesture_of(group: Motions, but: EncodedCandidate | None = None) -> Gesture:
    return Gesture.taught([one.encoded for one in group if one is not but])


def _examples_of(gesture: Gesture | None) -> list[EncodedClip]:
    if gesture is None or gesture.examples is None:
        return []
    return [EncodedClip(example, 0.0, gesture.duration) for example in gesture.examples]


def _mean(embeddings: list[Floats]) -> Floats:
    return unit(np.mean(embeddings, axis=0))


def _peak_speed(group: Motions) -> float:
    speeds = [np.percentile(abs(one.clip[:, VELOCITY]), PEAK_SPEED_PERCENTILE) for one in group]
    return float(np.mean(speeds))
