"""The paper's ablation on our data: a short point head for each variant and fold, scored on the validation views.

A score is the mIoU over a fold's unseen classes at its best threshold, on voxels, as the mean of 1 and 5 examples.
"""

import json
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
import typer
from matplotlib.figure import Figure

from fewshot_core.arrays import Floats
from fewshot_core.networks.denet import Head, Parts
from fewshot_core.settings import read_settings
from fewshot_core.training.recipe import CONFIGS, fingerprint
from fewshot_core.training.scenes.encoded import Encoding
from fewshot_core.training.scenes.episodes import Episodes, Pool, predict, train_head
from fewshot_core.training.scenes.features import Features
from fewshot_core.training.scenes.recipe import SceneRecipe, SceneTraining
from fewshot_core.training.scenes.views import Views

THRESHOLDS = np.array([0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5])
EPISODES, ROUNDS = 120, 5
NONE = dict.fromkeys(
    ["support_attention", "query_attention", "prototype_attention", "ridge"], False
)
VARIANTS: dict[
    str, tuple[list[str], float]
] = {  # the parts that are on, and the weight of the purified loss
    "base": ([], 0),
    "+ support attention": (["support_attention"], 0),
    "+ query attention": (["support_attention", "query_attention"], 0),
    "+ prototype attention": (list(NONE)[:3], 0),
    "+ purified loss": (list(NONE)[:3], 0.1),
    "ridge": (["ridge"], 0),
    "ridge + support attention": (["ridge", "support_attention"], 0),
    "ridge + all attentions": (list(NONE), 0),
}
PURIFIED = ("+ prototype attention", "+ purified loss", "ridge + support attention")


@torch.no_grad()
def score(head: Head, features: Features, pool: Pool, shots: int, rounds: int) -> Floats:
    """The mIoU after each number of rounds."""
    rng = np.random.default_rng(0)
    both = defaultdict[int, Floats](lambda: np.zeros(1))
    either = defaultdict[int, Floats](lambda: np.zeros(1))
    for episode in [pool.draw(1, shots, rng) for _ in range(EPISODES)]:
        (k,) = episode.examples
        for query, logits in zip(
            episode.queries, predict(head, episode, features, rounds, rng), strict=True
        ):
            marked = (
                torch.stack(logits)[:, None, :, 0].sigmoid().cpu().numpy() > THRESHOLDS[:, None]
            )
            truth = query.counts[:, k].astype(np.float32)
            labelled = query.counts[:, 1:].sum(1, dtype=np.float32)
            both[k] = both[k] + marked @ truth
            either[k] = either[k] + marked @ (labelled - truth) + truth.sum()
    return 100 * np.mean([both[k] / either[k] for k in both], axis=0).max(1)


def draw(results: dict[str, list[float]], out: Path) -> None:
    figure = Figure((10, 3.6), layout="constrained")
    parts, rounds = figure.subplots(1, 2)
    parts.bar_label(
        parts.barh(list(results), [scores[0] for scores in results.values()]), fmt="%.1f", padding=3
    )
    parts.set(xlabel="mIoU, without purification", xlim=(0, 45))
    parts.invert_yaxis()
    for name in PURIFIED:
        rounds.plot(results[name], marker="o", label=name)
    rounds.set(xlabel="rounds of purification", ylabel="mIoU")
    rounds.legend()
    figure.savefig(out, dpi=90)


def main(
    data: Path,
    out: Path = Path("docs/images/scene-ablation.png"),
    work: Path = Path("runs"),
    steps: int = 250,
) -> None:
    recipe = read_settings(SceneRecipe, CONFIGS / "scenes.yaml")
    training = SceneTraining(recipe, data, work)
    training.pretrain()
    model, classes = training.model, training.scenes.classes
    validation = Encoding(
        Views(data / "views/val"), model.encoder, model.image_axes, training.images
    )
    train_views, val_views = (
        encoding.of_all("view", work / "cache") for encoding in (training.encoding, validation)
    )
    scores: dict[str, list[Floats]] = defaultdict(list)
    for fold, names in recipe.folds.items():
        unseen = [classes.index(name) for name in names]
        features = Features(model.points_refiner, with_image=False)
        pools = {Pool(train_views, [k for k in training.allowed if k not in unseen]): 1.0}
        for name, (parts, purified) in VARIANTS.items():
            torch.manual_seed(0)
            head = Head(
                features.refiner.width, Parts.model_validate(NONE | dict.fromkeys(parts, True))
            )
            schedule = Episodes.model_validate(
                recipe.point_head.model_dump() | {"steps": steps, "purified_weight": purified}
            )
            train_head(
                head,
                features,
                pools,
                schedule,
                work / f"ablation-{fingerprint([fold, name, schedule])}.safetensors",
                0,
            )
            scores[name] += [
                score(head, features, Pool(val_views, unseen), shots, ROUNDS * (name in PURIFIED))
                for shots in (1, 5)
            ]
    results = {name: np.mean(runs, axis=0).round(1).tolist() for name, runs in scores.items()}
    print(json.dumps(results))
    draw(results, out)


if __name__ == "__main__":
    typer.run(main)
