"""A sheet of pictures, the confidence's calibration, and ground against not-ground on airborne LiDAR."""

from pathlib import Path

import numpy as np
import typer
from matplotlib.figure import Figure
from streams import MODELS

from fewshot_core import Segmenter
from fewshot_core.arrays import Bools, Floats
from fewshot_core.io.fields import cloud_of
from fewshot_core.io.files import read_points
from fewshot_core.training.scenes.views import Views

SHOWN = {"0": ["bed", "chair", "door"], "1": ["sofa", "table", "window"]}
QUERIES, PRESENT = 12, 800
TINTS = np.array(
    [[0, 0, 0], [1, 0.1, 0.1], [0.1, 0.3, 1], [0.1, 0.9, 0.1]]
)  # neither, wrongly marked, missed, found


def iou(marked: Bools, truth: Bools) -> float:
    return 100 * (marked & truth).sum() / (marked | truth).sum()


def tinted(cloud: Floats, marked: Bools, truth: Bools) -> Floats:
    return np.where(
        (marked | truth)[..., None],
        0.45 * cloud[..., 3:] + 0.55 * TINTS[marked + 2 * truth],
        cloud[..., 3:],
    )


def views_sheet(views: Views, out: Path) -> None:
    """For each class, with five examples: the best, the middle and the worst of some views from other places."""
    figure = Figure((15, 6.2), layout="constrained")
    rng = np.random.default_rng(0)
    confidences = []
    right = []
    columns = iter(figure.subplots(3, 6).T)
    seen = (labels[np.isfinite(cloud[..., 0])] for cloud, labels in map(views.load, views.names))
    counts = np.stack([np.bincount(labels, minlength=len(views.classes)) for labels in seen])
    for fold, names in SHOWN.items():
        segmenter = Segmenter(MODELS / f"scenes-without-{fold}")
        for name in names:
            k, results = views.classes.index(name), []
            places = {
                views.place(views.names[i]): views.names[i]
                for i in rng.permutation(np.flatnonzero(counts[:, k] > PRESENT))
            }
            for number, (cloud, labels) in enumerate(
                map(views.load, list(places.values())[: 5 + QUERIES])
            ):
                if number < 5:
                    segmenter.teach(name, cloud, labels == k)
                    continue
                found, known = segmenter.segment(cloud), (labels > 0) & np.isfinite(cloud[..., 0])
                marked, truth = (found.labels > 0) & known, (labels == k) & known
                results.append((iou(marked, truth), tinted(cloud, marked, truth)))
                confidences.append(found.confidence[marked])
                right.append(truth[marked])
            segmenter.forget(name)
            results.sort(key=lambda result: -result[0])
            for axes, (score, picture) in zip(
                next(columns), [results[0], results[len(results) // 2], results[-1]], strict=True
            ):
                axes.imshow(picture.clip(0, 1))
                axes.set(title=f"{name}, IoU {score:.0f}", xticks=[], yticks=[])
    figure.savefig(out, dpi=80)
    confidence, correct = np.concatenate(confidences), np.concatenate(right)
    for low in (0.2, 0.4, 0.6, 0.8):
        within = (confidence > low) & (confidence <= low + 0.2)
        print(f"confidence {low:.1f} to {low + 0.2:.1f}: {correct[within].mean():.0%} right")


def airborne(folder: Path) -> None:
    samples = {}
    for name in ("samp11", "samp24"):
        cloud, ground = (
            cloud_of(read_points(folder / f"isprs_{name}{part}.pcd")) for part in ("", "_ground")
        )
        on_ground = set(map(bytes, ground))
        samples[name] = cloud, np.array([bytes(point) in on_ground for point in cloud])
    for taught, asked in [("samp11", "samp24"), ("samp24", "samp11")]:
        segmenter, (cloud, truth) = Segmenter(), samples[asked]
        segmenter.teach("ground", *samples[taught])
        marked = segmenter.segment(cloud).labels > 0
        scores = f"ground {iou(marked, truth):.1f}, other {iou(~marked, ~truth):.1f}"
        print(
            f"taught on {taught}, IoU on {asked}: {scores}; marking all gives {100 * truth.mean():.1f} and 0"
        )


def main(data: Path, split: str = "test", out: Path = Path("docs/images/scenes.jpg")) -> None:
    airborne(data / "sensors/pcd")
    views_sheet(Views(data / "views" / split), out)


if __name__ == "__main__":
    typer.run(main)
