"""A sheet of pictures, the confidence's calibration, and ground on airborne LiDAR."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import typer
from matplotlib.figure import Figure
from scene_objects import MODELS, Dataset

from fewshot_core import Segmenter
from fewshot_core.arrays import Bools, Floats
from fewshot_core.io.fields import cloud_of
from fewshot_core.io.files import read_points

SHOWN = {"0": ["bed", "chair", "door"], "1": ["sofa", "table", "window"]}  # by fold
EXAMPLES = 5
QUERIES = 12
# Neither marked nor true; wrongly marked; missed; found.
TINTS = np.array([[0, 0, 0], [1, 0.1, 0.1], [0.1, 0.3, 1], [0.1, 0.9, 0.1]])
TINT_OPACITY = 0.55
CONFIDENCE_STEP = 0.2


class Result(NamedTuple):
    iou: float
    picture: Floats
    confidence: Floats  # of the marked points
    is_right: Bools


def iou(marked: Bools, truth: Bools) -> float:
    return 100 * (marked & truth).sum() / (marked | truth).sum()


def tinted(colours: Floats, marked: Bools, truth: Bools) -> Floats:
    blend = colours + TINT_OPACITY * (TINTS[marked + 2 * truth] - colours)
    return np.where((marked | truth)[..., None], blend, colours).clip(0, 1)


def results_of(
    segmenter: Segmenter, dataset: Dataset, name: str, rng: np.random.Generator
) -> list[Result]:
    """The best first. Every example and every query is from a place of its own."""
    label = dataset.views.classes.index(name)
    holding = rng.permutation(dataset.holding(label, dataset.views.names)).tolist()
    one_a_place = list({dataset.views.place(view): view for view in holding}.values())
    dataset.teach(segmenter, label, one_a_place[:EXAMPLES])
    results = []
    for cloud, labels in map(dataset.load, one_a_place[EXAMPLES:][:QUERIES]):
        found = segmenter.segment(cloud)
        marked = (found.labels > 0) & (labels > 0)
        truth = labels == label
        picture = tinted(cloud[..., 3:], marked, truth)
        results.append(Result(iou(marked, truth), picture, found.confidence[marked], truth[marked]))
    segmenter.forget(str(label))
    return sorted(results, key=lambda result: -result.iou)


def draw_sheet(results: dict[str, list[Result]], out: Path) -> None:
    """The best, the middle and the worst view of each class."""
    figure = Figure((15, 6.2), constrained_layout=True)
    columns = figure.subplots(3, len(results)).T
    for column, (name, ranked) in zip(columns, results.items(), strict=True):
        shown = [ranked[0], ranked[len(ranked) // 2], ranked[-1]]
        for axes, result in zip(column, shown, strict=True):
            axes.imshow(result.picture)
            axes.set(title=f"{name}, IoU {result.iou:.0f}", xticks=[], yticks=[])
    figure.savefig(out, dpi=80)


def print_calibration(results: list[Result]) -> None:
    confidence = np.concatenate([result.confidence for result in results])
    is_right = np.concatenate([result.is_right for result in results])
    for low in np.arange(1, 5) * CONFIDENCE_STEP:
        high = low + CONFIDENCE_STEP
        within = (confidence > low) & (confidence <= high)
        print(f"confidence {low:.1f} to {high:.1f}: {is_right[within].mean():.0%} right")


def airborne(folder: Path) -> None:
    samples = {}
    for name in ("samp11", "samp24"):
        cloud = cloud_of(read_points(folder / f"isprs_{name}.pcd"))
        ground = set(map(bytes, cloud_of(read_points(folder / f"isprs_{name}_ground.pcd"))))
        samples[name] = (cloud, np.array([bytes(point) in ground for point in cloud]))
    for taught, asked in [("samp11", "samp24"), ("samp24", "samp11")]:
        segmenter = Segmenter()
        segmenter.teach("ground", *samples[taught])
        cloud, truth = samples[asked]
        marked = segmenter.segment(cloud).labels > 0
        print(
            f"taught on {taught}, IoU on {asked}: ground {iou(marked, truth):.1f},"
            f" other {iou(~marked, ~truth):.1f}; marking all gives {100 * truth.mean():.1f} and 0"
        )


def main(data: Path, split: str = "test", out: Path = Path("scenes.jpg")) -> None:
    airborne(data / "sensors/pcd")
    dataset = Dataset(data / "views" / split)
    rng = np.random.default_rng(0)
    results = {}
    for fold, names in SHOWN.items():
        segmenter = Segmenter(MODELS / f"scenes-without-{fold}")
        for name in names:
            results[name] = results_of(segmenter, dataset, name, rng)
    draw_sheet(results, out)
    print_calibration([result for ranked in results.values() for result in ranked])


if __name__ == "__main__":
    typer.run(main)
