"""Taught gestures in streams: confusions, the threshold's trade, and two people at once."""

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import typer
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.spatial.transform import Rotation
from streams import FOLDS, MODELS, Episode, ReplayRecognizer, Stream, Tally, episodes

from fewshot_core.training.gestures.recordings import LabelledRecording, read_recordings

SHOTS = 5
THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
APART = 1.2  # metres between two people, sideways
NAMES = [name for names in FOLDS.values() for name in names]
Tallies = defaultdict[str | float, Tally]  # by situation, or by threshold


def main(
    data: Path, split: str = "test", out: Path = Path("docs/images/gesture-streams.png")
) -> None:
    gestures = read_recordings(data / f"gestures/mhomeges-{split}.npz")
    everyday = read_recordings(data / f"gestures/daily-{split}.npz")
    neighbours = {"beside another performer": gestures, "beside everyday motion": everyday}
    tallies = Tallies(Tally)
    rng = np.random.default_rng(0)
    for fold, names in FOLDS.items():
        recognizer = ReplayRecognizer(MODELS / f"gestures-without-{fold}")
        streams = [Stream.of(recording, recognizer) for recording in gestures]
        idle = [Stream.of(recording, recognizer) for recording in everyday]
        for episode in episodes(streams, names, SHOTS, rng):
            recognizer.known = episode.taught
            try_thresholds(recognizer, episode.streams + idle, tallies)
            try_company(recognizer, episode, neighbours, tallies, rng)
    for name, tally in tallies.items():
        print(name, tally.figures())

    figure = Figure((12, 4.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    draw_confusions(left, tallies["default"])
    draw_trade(right, tallies)
    figure.savefig(out, dpi=90)


def try_thresholds(recognizer: ReplayRecognizer, streams: list[Stream], tallies: Tallies) -> None:
    for threshold in (*THRESHOLDS, None):
        recognizer.threshold = threshold
        for stream in streams:
            tallies[threshold or "default"].add(recognizer, stream)


def try_company(
    recognizer: ReplayRecognizer,
    episode: Episode,
    neighbours: dict[str, list[LabelledRecording]],
    tallies: Tallies,
    rng: np.random.Generator,
) -> None:
    one_of_each = {stream.recording.gesture: stream for stream in episode.streams}
    for name in episode.taught.keys() & one_of_each.keys():
        tallies["alone"].add(recognizer, one_of_each[name])
        for situation, recordings in neighbours.items():
            neighbour = recordings[rng.integers(len(recordings))]
            tallies[situation].add(recognizer, beside(recognizer, one_of_each[name], neighbour))


def beside(recognizer: ReplayRecognizer, performer: Stream, other: LabelledRecording) -> Stream:
    """The performer on the left and the other on the right. What is seen on the left is kept."""
    left = moved_aside(performer.recording, side=1)
    right = moved_aside(other, side=-1)
    frame = np.r_[left.frame, right.frame]
    order = np.argsort(frame, kind="stable")[: np.count_nonzero(frame <= left.frame[-1])]
    points = np.r_[left.points, right.points]
    overlaid = replace(left, frame=frame[order], points=points[order], spans=left.spans[:0])
    spotted = Stream.of(overlaid, recognizer).spotted
    on_the_left = [[one for one in candidates if one.position()[1] > 0] for candidates in spotted]
    return replace(performer, spotted=[candidates for candidates in on_the_left if candidates])


def moved_aside(recording: LabelledRecording, side: int) -> LabelledRecording:
    """Turned about the radar, which keeps the velocities true, to APART / 2 off its axis."""
    x, y = np.median(recording.points[:, :2], axis=0)
    azimuth = side * np.arcsin(APART / 2 / np.hypot(x, y))
    turn = Rotation.from_euler("z", azimuth - np.arctan2(y, x))
    positions = turn.apply(recording.points[:, :3])
    return replace(recording, points=np.c_[positions, recording.points[:, 3]])


def draw_confusions(axes: Axes, tally: Tally) -> None:
    answers = [*NAMES, "nothing"]
    taught = [outcome for outcome in tally.outcomes if outcome.is_taught]
    counts = Counter((one.made, next(iter(one.reported), "nothing")) for one in taught)
    shares = np.array([[counts[made, answer] for answer in answers] for made in NAMES], float)
    shares *= 100 / shares.sum(1, keepdims=True)
    axes.imshow(shares, cmap="Blues", vmax=160)
    for row, column in np.argwhere(shares >= 0.5):
        axes.text(column, row, f"{shares[row, column]:.0f}", ha="center", va="center")
    axes.set(xlabel="first event (%)", ylabel="gesture made")
    axes.set_xticks(range(len(answers)), answers, rotation=45)
    axes.set_yticks(range(len(NAMES)), NAMES)


def draw_trade(axes: Axes, tallies: Tallies) -> None:
    figures = [tallies[threshold].figures() for threshold in THRESHOLDS]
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
