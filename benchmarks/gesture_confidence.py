"""Fits the weights of the gesture confidence on the validation people, and shows what each threshold would give.

Taught gestures are fitted with the fold models, on the gestures that each never saw; ready-made ones with the
shipped model. The printed weights go into training/configs/gestures.yaml.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import typer
from scipy.optimize import minimize
from streams import FOLDS, MODELS, Check, Stream, Tally, events, lessons, verdicts, watch

from fewshot_core import GestureRecognizer
from fewshot_core.training.gestures.recordings import read_recordings

Judged = tuple[
    Stream, bool, list[tuple[Check, str, dict[str, float]]]
]  # and whether its gesture is taught
EVERYDAY_WEIGHT = 5.0  # a robot sees far more everyday motion than these recordings hold
DRAWS = 3


def judge_taught(data: Path, models: Path) -> dict[str, list[Judged]]:
    trials: dict[str, list[Judged]] = {
        "5 examples": [],
        "5 examples, 2 left out": [],
        "2 examples": [],
        "1 example": [],
    }
    for fold, names in FOLDS.items():
        recognizer = GestureRecognizer(models / f"gestures-without-{fold}")
        rng = np.random.default_rng(0)
        streams, everyday = watch_validation(recognizer, data)
        for trial, judged in trials.items():
            leaves_out = trial.endswith("out")
            played = [
                stream for stream in streams if stream.recording.gesture in names or not leaves_out
            ]
            for _ in range(DRAWS):
                taught = list(rng.permutation(names)[2 * leaves_out :])
                for gestures, others in lessons(played, taught, int(trial[0]), rng):
                    judged += [
                        (one, one.recording.gesture in taught, verdicts(recognizer, gestures, one))
                        for one in others + everyday
                    ]
    return trials


def judge_ready_made(data: Path, model: Path | None) -> dict[str, list[Judged]]:
    recognizer = GestureRecognizer(model, builtin=True)
    streams, everyday = watch_validation(recognizer, data)
    return {
        "ready-made": [
            (one, True, verdicts(recognizer, recognizer.gestures(), one))
            for one in streams + everyday
        ]
    }


def watch_validation(recognizer: GestureRecognizer, data: Path) -> Iterator[list[Stream]]:
    """Nine minutes of everyday motion are too few, so that of the training people is added."""
    for names in (["mhomeges-val"], ["daily-val", "daily-train"]):
        yield [
            watch(recognizer, one)
            for name in names
            for one in read_recordings(data / f"gestures/{name}.npz")
        ]


def fit(trials: dict[str, list[Judged]]) -> dict[str, float]:
    """Logistic regression of "the name is right" on the evidence, over whole motions."""
    rows = [
        (terms, name == stream.recording.gesture, 1.0 if stream.clips else EVERYDAY_WEIGHT)
        for judged in trials.values()
        for stream, _, checks in judged
        for check, name, terms in checks
        if not stream.clips or (check.pause > 0.55 and stream.clip_at(check.time) is not None)
    ]
    terms = np.array([list(row[0].values()) for row in rows])
    sign, weight = np.array([2 * row[1] - 1 for row in rows]), np.array([row[2] for row in rows])
    best = minimize(
        lambda w: np.average(np.logaddexp(0, -sign * (terms @ w)), weights=weight) + 1e-5 * w @ w,
        0 * terms[0],
    )
    return {name: round(float(value), 2) for name, value in zip(rows[0][0], best.x, strict=True)}


def main(data: Path, models: Path = MODELS, shipped: Path | None = None) -> None:
    weights = GestureRecognizer(shipped).weights
    for trials in (judge_taught(data, models), judge_ready_made(data, shipped)):
        fitted = fit(trials)
        print(*(f"  {name}: {value}" for name, value in fitted.items()), sep="\n")
        for trial, judged in trials.items():
            for threshold in (0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.7):
                tally = Tally()
                for stream, taught, checks in judged:
                    tally.add(stream, taught, events(checks, weights | fitted, threshold))
                print(trial, threshold, tally.figures())


if __name__ == "__main__":
    typer.run(main)
