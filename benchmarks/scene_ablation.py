"""The paper's ablation on our data: a briefly trained point head for each variant and fold.

A score is the mIoU of a fold's unseen classes on the validation views: on voxels, at its best
threshold, and as the mean of 1 and 5 examples. It studies heads in torch, which were never
exported, so it does not go through the view pipeline.
"""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import typer
from matplotlib.figure import Figure

from fewshot_core.arrays import Floats
from fewshot_core.networks.denet import MAX_PURIFICATION_ROUNDS, DenetHead, Parts
from fewshot_core.settings import read_settings
from fewshot_core.training.recipe import CONFIGS, fingerprint
from fewshot_core.training.scenes.encoded import SceneEncoding
from fewshot_core.training.scenes.episodes import EpisodeSampler, predict, train_head
from fewshot_core.training.scenes.recipe import SceneRecipe, SceneTraining
from fewshot_core.training.scenes.refined import SceneRefinement
from fewshot_core.training.scenes.views import Views

THRESHOLDS = np.array([0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5])
EPISODES = 120
SHOTS = (1, 5)
SEED = 0
ATTENTIONS = ("support_attention", "query_attention", "prototype_attention")
ALL_PARTS = (*ATTENTIONS, "ridge")


@dataclass(frozen=True)
class Variant:
    switched_on: tuple[str, ...]
    purified_weight: float = 0.0  # in the loss
    purification_rounds: int = 0  # up to which it is scored

    def parts(self) -> Parts:
        return Parts.model_validate({part: part in self.switched_on for part in ALL_PARTS})


VARIANTS = {
    "base": Variant(()),
    "+ support attention": Variant(ATTENTIONS[:1]),
    "+ query attention": Variant(ATTENTIONS[:2]),
    "+ prototype attention": Variant(ATTENTIONS, purification_rounds=MAX_PURIFICATION_ROUNDS),
    "+ purified loss": Variant(
        ATTENTIONS, purified_weight=0.1, purification_rounds=MAX_PURIFICATION_ROUNDS
    ),
    "ridge": Variant(("ridge",)),
    "ridge + support attention": Variant(
        ("ridge", "support_attention"), purification_rounds=MAX_PURIFICATION_ROUNDS
    ),
    "ridge + all attentions": Variant(ALL_PARTS),
}


@torch.no_grad()
def score(
    head: DenetHead, refine: SceneRefinement, sampler: EpisodeSampler, shots: int, rounds: int
) -> Floats:
    """The mIoU after each number of rounds."""
    rng = np.random.default_rng(SEED)
    episodes = [sampler.draw(1, shots, rng) for _ in range(EPISODES)]
    intersections = defaultdict[int, Floats](lambda: np.zeros((1 + rounds, len(THRESHOLDS))))
    unions = defaultdict[int, Floats](lambda: np.zeros((1 + rounds, len(THRESHOLDS))))
    for episode in episodes:
        (label,) = episode.examples
        predictions = predict(head, episode, refine, rounds, rng)
        for query, logits in zip(episode.queries, predictions, strict=True):
            chances = torch.stack(logits)[..., 0].sigmoid().cpu().numpy()
            marked = chances[:, None] > THRESHOLDS[:, None]  # [rounds, thresholds, voxels]
            of_class = query.counts[:, label].astype(np.float32)
            labelled = query.counts[:, 1:].sum(1, dtype=np.float32)
            intersections[label] += marked @ of_class
            unions[label] += marked @ (labelled - of_class) + of_class.sum()
    ious = [intersections[label] / unions[label] for label in unions]
    return 100 * np.mean(ious, axis=0).max(1)


def draw(results: dict[str, list[float]], out: Path) -> None:
    figure = Figure((10, 3.6), layout="constrained")
    by_part, by_round = figure.subplots(1, 2)
    bars = by_part.barh(list(results), [scores[0] for scores in results.values()])
    by_part.bar_label(bars, fmt="%.1f", padding=3)
    by_part.set(xlabel="mIoU, without purification", xlim=(0, 45))
    by_part.invert_yaxis()
    for name, variant in VARIANTS.items():
        if variant.purification_rounds:
            by_round.plot(results[name], marker="o", label=name)
    by_round.set(xlabel="rounds of purification", ylabel="mIoU")
    by_round.legend()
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
    model = training.model
    validation = SceneEncoding(
        Views(data / "views/val"), model.encoder, model.image_axes, training.images
    )
    training_views = training.encoding.of_all("view", work / "cache")
    validation_views = validation.of_all("view", work / "cache")

    scores: dict[str, list[Floats]] = defaultdict(list)
    for fold, class_names in recipe.folds.items():
        unseen = [training.scenes.classes.index(name) for name in class_names]
        seen = [label for label in training.allowed if label not in unseen]
        to_train = EpisodeSampler(training_views, seen)
        to_score = EpisodeSampler(validation_views, unseen)
        refine = SceneRefinement(model.points_refiner, with_image=False)
        for name, variant in VARIANTS.items():
            torch.manual_seed(SEED)
            head = DenetHead(refine.refiner.width, variant.parts())
            changes = {"steps": steps, "purified_weight": variant.purified_weight}
            schedule = recipe.point_head.model_copy(update=changes)
            checkpoint = work / f"ablation-{fingerprint([fold, name, schedule])}.safetensors"
            train_head(head, refine, {to_train: 1.0}, schedule, checkpoint, SEED)
            for shots in SHOTS:
                scores[name].append(
                    score(head, refine, to_score, shots, variant.purification_rounds)
                )
    results = {name: np.mean(runs, axis=0).round(1).tolist() for name, runs in scores.items()}
    print(json.dumps(results))
    draw(results, out)


if __name__ == "__main__":
    typer.run(main)
