"""Gestures in streams: taught and ready-made, a slower radar, confusions and the threshold."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import typer
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from streams import FOLDS, MODELS, ReplayRecognizer, Stream, Tally, episodes, replay

from fewshot_core.training.gestures.recordings import LabelledRecording, read_recordings

THRESHOLDS = (0.15, 0.3, 0.5, 0.7)
TAUGHT_OF_FOLD = 3  # when the rest of a fold is played untaught
SLOW_PERIOD = 0.115  # seconds between frames, under the SDK 3 profiles
NAMES = [name for names in FOLDS.values() for name in names]

Recognizers = dict[str, ReplayRecognizer]  # by the fold that each has not seen


def main(
    data: Path,
    split: str = "test",
    seeds: int = 3,
    out: Path = Path("docs/images/gesture-streams.png"),
) -> None:
    """`split` is val or test. The walks of val are the training ones."""
    gestures = read_streams(data / f"gestures/mhomeges-{split}.npz")
    everyday = read_streams(data / f"gestures/daily-{split}.npz")
    walking = read_streams(data / f"gestures/walking-{split.replace('val', 'train')}.npz")
    slow = [Stream(slowed(stream.recording)) for stream in gestures]
    folds = {fold: ReplayRecognizer(MODELS / f"gestures-without-{fold}") for fold in FOLDS}

    by_seed = [score_taught(folds, gestures, everyday, seed) for seed in range(seeds)]
    report("taught", by_seed)
    report(
        "two of the fold untaught", (score_within_fold(folds, gestures, n) for n in range(seeds))
    )
    report("someone else", (score_other_people(folds, gestures, n) for n in range(seeds)))
    report("taught, seed 0", by_seed[:1])
    report("the same at 115 ms", [score_taught(folds, slow, [], 0)])
    score_ready_made(gestures, slow, everyday, walking)

    by_threshold = [score_taught(folds, gestures, everyday, 0, one) for one in THRESHOLDS]
    figure = Figure((12, 4.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    draw_confusions(left, by_seed)
    draw_trade(right, by_threshold)
    figure.savefig(out, dpi=90)


def read_streams(path: Path) -> list[Stream]:
    return [Stream(recording) for recording in read_recordings(path)]


def slowed(recording: LabelledRecording) -> LabelledRecording:
    """Each frame of the slower radar is the recorded one that is nearest in time."""
    ratio = SLOW_PERIOD / recording.period
    frame = np.round(recording.frame / ratio).astype(int)
    is_kept = np.round(frame * ratio) == recording.frame
    return replace(
        recording,
        period=SLOW_PERIOD,
        frame=frame[is_kept],
        points=recording.points[is_kept],
        spans=np.round(recording.spans / ratio).astype(int),
    )


def score_taught(
    folds: Recognizers,
    gestures: list[Stream],
    everyday: list[Stream],
    seed: int,
    threshold: float | None = None,
) -> Tally:
    """A whole fold is taught, and the other is played untaught."""
    tally = Tally()
    for fold, recognizer in folds.items():
        recognizer.threshold = threshold
        for episode in episodes(gestures, FOLDS[fold], seed):
            recognizer.known = episode.taught(recognizer)
            for stream in episode.streams + everyday:
                tally.add(recognizer, stream)
    return tally


def score_within_fold(folds: Recognizers, gestures: list[Stream], seed: int) -> Tally:
    """The model has seen neither the taught gestures nor the untaught ones."""
    tally = Tally()
    for fold, recognizer in folds.items():
        names = np.roll(FOLDS[fold], seed)[:TAUGHT_OF_FOLD].tolist()
        own = [stream for stream in gestures if stream.recording.gesture in FOLDS[fold]]
        for episode in episodes(own, names, seed):
            recognizer.known = episode.taught(recognizer)
            for stream in episode.streams:
                tally.add(recognizer, stream)
    return tally


def score_other_people(folds: Recognizers, gestures: list[Stream], seed: int) -> Tally:
    """Each person makes what the one before them taught."""
    tally = Tally()
    for fold, recognizer in folds.items():
        own = [stream for stream in gestures if stream.recording.gesture in FOLDS[fold]]
        for teacher, performer in pairwise(episodes(own, FOLDS[fold], seed)):
            recognizer.known = teacher.taught(recognizer)
            for stream in performer.streams:
                tally.add(recognizer, stream)
    return tally


def score_ready_made(
    gestures: list[Stream], slow: list[Stream], everyday: list[Stream], walking: list[Stream]
) -> None:
    recognizer = ReplayRecognizer(None)
    recognizer.known = recognizer.matcher.ready_made
    for title, streams in {"ready-made": gestures, "the same at 115 ms": slow}.items():
        tally = Tally()
        for episode in episodes(streams, [], seed=0):
            for stream in episode.streams:
                tally.add(recognizer, stream)
        report(title, [tally])
    for title, streams in {"everyday motion": everyday, "walking": walking}.items():
        names = [event.name for stream in streams for event in replay(recognizer, stream)]
        minutes = sum(stream.recording.duration for stream in streams) / 60
        print(f"ready-made, {minutes:.0f} minutes of {title}: {names}")


def report(title: str, tallies: Iterable[Tally]) -> None:
    """Each figure's mean and standard deviation."""
    values = defaultdict(list)
    for tally in tallies:
        for name, value in tally.figures().items():
            values[name].append(value)
    figures = [f"{name} {np.mean(some):.1f} ± {np.std(some):.1f}" for name, some in values.items()]
    print(f"{title}: {', '.join(figures)}", flush=True)


def draw_confusions(axes: Axes, tallies: list[Tally]) -> None:
    answers = [*NAMES, "nothing"]
    taught = [outcome for tally in tallies for outcome in tally.outcomes if outcome.is_taught]
    counts = Counter((one.made, next(iter(one.reported), "nothing")) for one in taught)
    shares = np.array([[counts[made, answer] for answer in answers] for made in NAMES], float)
    shares *= 100 / shares.sum(1, keepdims=True)
    axes.imshow(shares, cmap="Blues", vmax=160)
    for row, column in np.argwhere(shares >= 0.5):
        axes.text(column, row, f"{shares[row, column]:.0f}", ha="center", va="center")
    axes.set(xlabel="first event (%)", ylabel="gesture made")
    axes.set_xticks(range(len(answers)), answers, rotation=45)
    axes.set_yticks(range(len(NAMES)), NAMES)


def draw_trade(axes: Axes, tallies: list[Tally]) -> None:
    figures = [tally.figures() for tally in tallies]
    missed = [100 - one["once"] for one in figures]
    untaught = [one["untaught"] for one in figures]
    hourly = [one["false_an_hour"] for one in figures]
    axes.plot(hourly, missed, marker="o", label="events an hour of everyday motion")
    axes.plot(untaught, missed, marker="o", label="untaught gestures accepted (%)")
    for threshold, x, y in zip(THRESHOLDS, untaught, missed, strict=True):
        axes.annotate(f"  {threshold}", (x, y))
    axes.set(xlabel="false events", ylabel="taught gestures missed (%)", title="by threshold")
    axes.legend()


if __name__ == "__main__":
    typer.run(main)
