"""The gesture paper's studies on our data: short runs, scored on validation's unseen fold."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
import typer
from episodes import accuracy
from matplotlib.figure import Figure
from pantomime import Pantomime
from streams import FOLDS

from fewshot_core.arrays import Floats
from fewshot_core.gestures.clips import in_steps
from fewshot_core.networks.gesture_encoder import Encoder
from fewshot_core.settings import read_settings
from fewshot_core.training.gestures.classes import Everyday, Recorded, Source, usable
from fewshot_core.training.gestures.config import GestureRecipe
from fewshot_core.training.gestures.recipe import run, training_sources
from fewshot_core.training.gestures.recordings import read_recordings
from fewshot_core.training.gestures.siamese import Batches, Siamese, train_encoder
from fewshot_core.training.recipe import CONFIGS, fingerprint

PAPER = "triplet, online"
BASELINE = "PointNet++ and LSTM"
RECORDED = "recorded classes only"
MARGINS = (1, 5, 10, 20, 40)
WAYS = (2, 3, 4, 5)
SCHEDULE = {"batch": 20, "rate": 0.006, "objective": "triplet", "intent_weight": 0}
LOSSES = {
    f"{loss}, {mining}": {"objective": loss, "selection": mining}
    for loss in ("contrastive", "triplet")
    for mining in ("offline", "online")
}
RUNS: dict[str, dict[str, Any]] = {  # each with its changes to SCHEDULE
    **LOSSES,
    "soft triplet (ours)": {"objective": "soft_triplet"},
    RECORDED: {},
    BASELINE: {},
    **{f"margin {margin}": {"margin": margin} for margin in MARGINS},
}


def study(data: Path, work: Path, fold: str, steps: int) -> dict[str, list[Floats]]:
    """Each run's accuracy on other people, for each number of unseen classes."""
    recipe = read_settings(GestureRecipe, CONFIGS / "gestures.yaml", without=[fold])
    mixed = training_sources(recipe, data, work)
    as_recorded = Recorded(recipe.read(data, recipe.recorded[0].files), derived=0)
    validation = read_recordings(data / "gestures/mhomeges-val.npz")
    unseen = [one for one in validation if one.gesture in FOLDS[fold] and len(one.spans)]
    scores = {}
    for name, changes in RUNS.items():
        torch.manual_seed(0)
        encoder = Pantomime() if name == BASELINE else Encoder()
        sources: dict[Source, float] = {as_recorded: 1} if name == RECORDED else mixed
        schedule = Siamese.model_validate({"steps": steps, **SCHEDULE, **changes})
        checkpoint = work / f"study-{fingerprint([fold, schedule, name])}.safetensors"
        train_encoder(
            encoder, Batches(sources, Everyday([]), schedule, seed=0), schedule, checkpoint
        )
        clips = [[in_steps(clip) for clip in usable(one.clips())] for one in unseen]
        vectors = [run(encoder.cpu(), steps)[0].numpy() for steps in clips]
        scores[name] = [accuracy(unseen, vectors, vectors, ways)[1] for ways in WAYS]
    return scores


def draw(results: dict[str, list[float]], out: Path) -> None:
    figure = Figure((12, 3.4), layout="constrained")
    runs, margins, classes = figure.subplots(1, 3)
    names = [name for name in results if not name.startswith("margin")]
    runs.bar_label(runs.barh(names, [results[name][-1] for name in names]), padding=3)
    runs.set(xlabel="accuracy (%)", xlim=(0, 90))
    runs.invert_yaxis()
    margins.plot(MARGINS, [results[f"margin {margin}"][-1] for margin in MARGINS], marker="o")
    margins.set(xlabel="margin (triplet, online)", ylabel="accuracy (%)")
    for name in (PAPER, BASELINE):
        classes.plot(WAYS, results[name], marker="o", label=name)
    classes.set(xlabel="unseen classes", xticks=WAYS)
    classes.legend()
    figure.savefig(out, dpi=90)


def main(
    data: Path,
    out: Path = Path("docs/images/gesture-studies.png"),
    work: Path = Path("runs"),
    steps: int = 250,
) -> None:
    folds = defaultdict(list)
    for fold in FOLDS:
        for name, scores in study(data, work, fold, steps).items():
            folds[name].append(scores)
    results = {name: np.mean(scores, axis=0).round(1).tolist() for name, scores in folds.items()}
    print(json.dumps(results))
    draw(results, out)


if __name__ == "__main__":
    typer.run(main)
