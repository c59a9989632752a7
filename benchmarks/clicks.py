"""How well clicks cut a thing out, and how well a class is learned from one click a view."""

import json
from collections import defaultdict
from pathlib import Path

import numpy as np
import typer
from numpy.typing import ArrayLike
from rich.progress import track
from scene_objects import PRESENT_POINTS, folds

from fewshot_core import Segmenter
from fewshot_core.arrays import Bools, Floats, Ints
from fewshot_core.io.fields import labels_of
from fewshot_core.scenes.click_selection import ClickSelection
from fewshot_core.scenes.inputs import has_return
from fewshot_core.scenes.offline import LevelRecording
from fewshot_core.scenes.selection import depth_within, middle_of
from fewshot_core.training.scenes.click_samples import things_in
from fewshot_core.training.scenes.evaluation import score_scenes
from fewshot_core.training.scenes.views import Views

CLICKS = 3  # on one thing
LABELS_PER_OBJECT = 10  # mOSD labels each face of an object

app = typer.Typer(help=__doc__)


class ClickTaught(Segmenter):
    """Of each mask, it is told only where to click."""

    def teach(
        self,
        name: str,
        cloud: ArrayLike,
        mask: ArrayLike,
        this_one: bool = False,
        surface: bool | None = None,
    ) -> list[str]:
        click = _middle(np.asarray(cloud), np.asarray(mask))
        return self.teach_click(name, cloud, click, this_one=this_one, surface=surface)


@app.command()
def objects(data: Path, scenes: str = "*") -> None:
    """IoU with the objects of the mOSD scenes, after each click, by the shipped model."""
    segmenter = Segmenter()
    all_scores = []
    for path in sorted(data.glob(f"sensors/pcd/mosd_{scenes}.pcd")):
        view = LevelRecording(path).view(0)
        assert view.raw.fields is not None
        labels = labels_of(view.raw.fields)
        things = labels // LABELS_PER_OBJECT
        scores = []
        for thing in np.unique(things)[1:]:
            selection = segmenter.cut_out(view.cloud, eye=view.eye)
            scores.append(_ious(selection, things == thing, known=labels > 0))
        all_scores += scores
        print(path.stem, len(scores), "objects:", _percent(scores))
    print("all", len(all_scores), "objects:", _percent(all_scores))


@app.command()
def masks(data: Path, split: str = "test", form: str = "camera", every: int = 1) -> None:
    """IoU with the clicked part of a class after each click, and with all of it after one."""
    views = Views(data / "views" / split)
    scores = defaultdict(list)
    for folder, names in folds():
        segmenter = Segmenter(folder)
        for cloud, labels in map(views.load, track(views.names[::every], folder.name)):
            labels = labels * has_return(cloud)
            shown = cloud if form == "camera" else cloud[..., :3]
            for name in names:
                of_class = labels == views.classes.index(name)
                if of_class.sum() >= PRESENT_POINTS:
                    scores[name].append(_class_ious(segmenter.cut_out(shown), of_class, labels))
    print(json.dumps({name: _percent(rows) for name, rows in scores.items()}))
    print("mean of the classes:", _percent([np.mean(rows, 0).tolist() for rows in scores.values()]))


@app.command()
def teaching(data: Path, split: str = "test", shots: int = 5, episodes: int = 12) -> None:
    """mIoU of unseen classes when taught by one click a view, and by full masks."""
    views = Views(data / "views" / split)
    for learner in (ClickTaught, Segmenter):
        scores = [
            score_scenes(learner(folder), views, names, "whole", shots, episodes, 0)
            for folder, names in folds()
        ]
        for key in ("miou", "marked_where_absent"):
            print(learner.__name__, key, np.mean([one[key] for one in scores]))


def _middle(cloud: Floats, mask: Bools) -> Floats:
    return cloud[middle_of(mask & has_return(cloud))][:3]


def _class_ious(selection: ClickSelection, of_class: Bools, labels: Ints) -> list[float]:
    """NYU has no instances, so the thing to cut out is one connected part of the class."""
    things = things_in(labels)
    part = things == things[middle_of(of_class)]
    selection.click(_middle(selection.cloud, part))
    with_whole_class = _iou(selection.mask, of_class, known=labels > 0)
    of_other_classes = (labels > 0) & ~of_class
    return [*_ious(selection, part, known=part | of_other_classes), with_whole_class]


def _ious(selection: ClickSelection, truth: Bools, known: Bools) -> list[float]:
    """After each click. A further click goes to the middle of the largest error."""
    if not selection.mask.any():
        selection.click(_middle(selection.cloud, truth))
    scores = [_iou(selection.mask, truth, known)]
    for _ in range(CLICKS - 1):
        missed = known & truth & ~selection.mask
        surplus = known & ~truth & selection.mask
        error = max(missed, surplus, key=lambda mask: depth_within(mask).max())
        if error.any():
            selection.click(_middle(selection.cloud, error))
        scores.append(_iou(selection.mask, truth, known))
    return scores


def _iou(marked: Bools, truth: Bools, known: Bools) -> float:
    return float((marked & truth & known).sum() / ((marked | truth) & known).sum())


def _percent(rows: list[list[float]]) -> list[float]:
    return (100 * np.mean(rows, 0)).round(1).tolist()


if __name__ == "__main__":
    app()
