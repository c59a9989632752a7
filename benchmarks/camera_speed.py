"""The camera path's speed on real views, beside its accuracy. Times are of one CPU thread."""

import json
from pathlib import Path
from statistics import fmean, median
from time import process_time
from typing import Any

import numpy as np
import torch
import typer
from PIL import Image

from fewshot_core import Segmentation, Segmenter
from fewshot_core.arrays import Floats
from fewshot_core.bench.image_reference import DinoRidge
from fewshot_core.geometry.depth import Camera
from fewshot_core.geometry.poses import transform
from fewshot_core.io.views import View
from fewshot_core.scenes.pipeline import ScenePipeline
from fewshot_core.training.scenes.evaluation import score_scenes
from fewshot_core.training.scenes.views import Views

MODEL = Path(__file__).parent / "models/scenes-without-0"
UNSEEN_CLASSES = "bathtub bed bookshelf cabinet chair counter curtain desk door floor".split()

app = typer.Typer(help=__doc__)


class Timed:
    """A segmenter that notes how long each view takes."""

    def __init__(self, segmenter: Segmenter | DinoRidge) -> None:
        self.seconds: list[float] = []
        self._segmenter = segmenter

    def __getattr__(self, name: str) -> Any:
        return getattr(self._segmenter, name)

    def segment(self, cloud: Floats) -> Segmentation:
        began = process_time()
        found = self._segmenter.segment(cloud)
        self.seconds.append(process_time() - began)
        return found


@app.command()
def rival(views: Path, shots: int = 3, episodes: int = 3, seed: int = 0) -> None:
    """Against DINOv2 with a ridge classifier, on the same episodes of unseen classes."""
    torch.set_num_threads(1)
    for segmenter in (Segmenter(MODEL, backend="cpu", threads=1), DinoRidge()):
        timed: Any = Timed(segmenter)
        scores = score_scenes(timed, Views(views), UNSEEN_CLASSES, "whole", shots, episodes, seed)
        figures = {
            "segmenter": type(segmenter).__name__,
            "miou": scores["miou"],
            "marked_where_absent": scores["marked_where_absent"],
            "median_ms": round(1000 * median(timed.seconds)),
        }
        print(json.dumps(figures))


@app.command()
def stream(folder: Path, first: int = 0, count: int = 250) -> None:
    """A walk with and without reused labels, and how far the two agree."""
    walk = json.loads((folder / "walk.json").read_text())
    segmenter = Segmenter(backend="cpu", threads=1)
    for lesson in walk["lessons"]:
        cloud = _cloud(folder, walk, lesson["frame"])
        eye = np.array(walk["frames"][lesson["frame"]]["pose"])[:3, 3]
        segmenter.teach_click(lesson["name"], cloud, lesson["click"], eye=eye)

    pipelines = {
        "every view analysed": ScenePipeline(segmenter.known, in_fixed_frame=True),
        "labels reused": ScenePipeline(segmenter.known, in_fixed_frame=True, reuses_labels=True),
    }
    seconds: dict[str, list[float]] = {name: [] for name in pipelines}
    labels: dict[str, list[Floats]] = {name: [] for name in pipelines}
    for frame in list(walk["frames"])[first : first + count]:
        view = View(walk["frames"][frame]["stamp"], "", _cloud(folder, walk, frame))
        for name, pipeline in pipelines.items():
            began = process_time()
            _, found = pipeline.process(view)
            seconds[name].append(process_time() - began)
            labels[name].append(found.labels)
    analysed, reused = (np.stack(one) for one in labels.values())
    figures = {
        "mean_ms": {name: round(1000 * fmean(taken)) for name, taken in seconds.items()},
        "same_label_percent": round(100 * float(np.mean(analysed == reused)), 1),
        "labelled_percent": [round(100 * float(np.mean(one > 0)), 1) for one in (analysed, reused)],
    }
    print(json.dumps(figures))


def _cloud(folder: Path, walk: dict[str, Any], frame: str) -> Floats:
    camera = Camera(*(walk["camera"][name] for name in ("fx", "fy", "cx", "cy")))
    depth = np.array(Image.open(folder / f"{frame}.depth.png")) / 1000
    xyz = transform(np.array(walk["frames"][frame]["pose"]), camera.unproject(depth))
    colours = np.array(Image.open(folder / f"{frame}.jpg")) / np.float32(255)
    return np.dstack([xyz, colours])


if __name__ == "__main__":
    app()
