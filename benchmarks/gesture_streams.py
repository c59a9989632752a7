"""Taught gestures in streams: the confusion matrix, misses against false events, and two people at once."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import typer
from matplotlib.figure import Figure
from scipy.spatial.transform import Rotation
from streams import FOLDS, MODELS, Stream, Tally, events, lessons, verdicts, watch

from fewshot_core import GestureRecognizer
from fewshot_core.training.gestures.recordings import Recording, read_recordings

THRESHOLDS = (0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7)
APART = 1.2  # metres between two people, sideways
NAMES = [name for names in FOLDS.values() for name in names]


def moved_aside(recording: Recording, side: int) -> Recording:
    """Turned about the radar, which keeps the velocities true, until the person stands APART / 2 off its axis."""
    x, y = np.median(recording.points[:, :2], axis=0)
    turn = Rotation.from_euler("z", side * np.arcsin(APART / 2 / np.hypot(x, y)) - np.arctan2(y, x))
    return replace(
        recording, points=np.c_[turn.apply(recording.points[:, :3]), recording.points[:, 3]]
    )


def beside(recognizer: GestureRecognizer, performer: Stream, other: Recording) -> Stream:
    """The performer on the left and the other on the right, overlaid. Only what is seen on the left is kept."""
    left, right = moved_aside(performer.recording, 1), moved_aside(other, -1)
    frame = np.r_[left.frame, right.frame]
    order = np.argsort(frame, kind="stable")[: np.count_nonzero(frame <= left.frame[-1])]
    both = watch(
        recognizer,
        replace(
            left,
            frame=frame[order],
            points=np.r_[left.points, right.points][order],
            spans=left.spans[:0],
        ),
    )
    return replace(
        performer, checks=[check for check in both.checks if check.motion.place()[1] > 0]
    )


def draw(default: Tally, curve: list[Tally], out: Path) -> None:
    figure = Figure((12, 4.6), layout="constrained")
    matrix, trade = figure.subplots(1, 2)
    answers = [*NAMES, "nothing"]
    counts = Counter(
        (made, (said or ["nothing"])[0]) for made, taught, said in default.outcomes if taught
    )
    shares = np.array([[counts[made, answer] for answer in answers] for made in NAMES], float)
    shares *= 100 / shares.sum(1, keepdims=True)
    matrix.imshow(shares, cmap="Blues", vmax=160)
    for row, column in np.argwhere(shares >= 0.5):
        matrix.text(column, row, f"{shares[row, column]:.0f}", ha="center", va="center")
    matrix.set(xlabel="first event (%)", ylabel="gesture made")
    matrix.set_xticks(range(len(answers)), answers, rotation=45)
    matrix.set_yticks(range(len(NAMES)), NAMES)
    figures = [tally.figures() for tally in curve]
    for key, label in {
        "false_an_hour": "events an hour of everyday motion",
        "untaught": "untaught gestures accepted (%)",
    }.items():
        trade.plot(
            [one[key] for one in figures],
            [100 - one["once"] for one in figures],
            marker="o",
            label=label,
        )
    for threshold, one in zip(THRESHOLDS, figures, strict=True):
        trade.annotate(f"  {threshold}", (one["untaught"], 100 - one["once"]))
    trade.set(xlabel="false events", ylabel="taught gestures missed (%)", title="by threshold")
    trade.legend()
    figure.savefig(out, dpi=90)


def main(
    data: Path, split: str = "test", out: Path = Path("docs/images/gesture-streams.png")
) -> None:
    recordings, everyday = (
        read_recordings(data / f"gestures/{name}-{split}.npz") for name in ("mhomeges", "daily")
    )
    default, curve, rng = Tally(), [Tally() for _ in THRESHOLDS], np.random.default_rng(0)
    company = {
        name: Tally() for name in ("alone", "beside another performer", "beside everyday motion")
    }
    for fold, names in FOLDS.items():
        recognizer = GestureRecognizer(MODELS / f"gestures-without-{fold}")
        usual = recognizer.weights["taught.threshold"]
        streams, idle = (
            [watch(recognizer, one) for one in some] for some in (recordings, everyday)
        )
        for gestures, others in lessons(streams, names, 5, rng):
            for stream in others + idle:
                judged = verdicts(recognizer, gestures, stream)
                taught = stream.recording.gesture in names
                default.add(stream, taught, events(judged, recognizer.weights, usual))
                for threshold, tally in zip(THRESHOLDS, curve, strict=True):
                    tally.add(stream, taught, events(judged, recognizer.weights, threshold))
            for stream in {
                one.recording.gesture: one for one in others if one.recording.gesture in names
            }.values():
                neighbours = [some[rng.integers(len(some))] for some in (recordings, everyday)]
                for tally, seen in zip(
                    company.values(),
                    [stream, *(beside(recognizer, stream, one) for one in neighbours)],
                    strict=True,
                ):
                    tally.add(
                        seen,
                        True,
                        events(verdicts(recognizer, gestures, seen), recognizer.weights, usual),
                    )
    for name, tally in {"all": default, **company}.items():
        print(name, tally.figures())
    draw(default, curve, out)


if __name__ == "__main__":
    typer.run(main)
