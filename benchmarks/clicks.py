"""How well one click cuts a thing out, and how well a class is learned from it. The click is the mask's middle."""

import json
from pathlib import Path

import numpy as np
import typer
from numpy.typing import ArrayLike
from rich.progress import track

from fewshot_core import Segmenter
from fewshot_core.arrays import Bools, Floats
from fewshot_core.io.fields import labels_of
from fewshot_core.runtime.model_folder import ModelFolder
from fewshot_core.scenes.card import SceneCard
from fewshot_core.scenes.click_selection import ClickSelection
from fewshot_core.scenes.inputs import has_return
from fewshot_core.scenes.offline import LevelRecording
from fewshot_core.scenes.selection import depth_within, middle_of
from fewshot_core.training.scenes.click_samples import things_in
from fewshot_core.training.scenes.evaluation import score_scenes
from fewshot_core.training.scenes.views import Views

MODELS = Path(__file__).parent / "models"
PRESENT, CLICKS = 800, 3  # points of a class in a view; clicks on one thing
app = typer.Typer(help=__doc__)


class ClickTaught(Segmenter):
    """Of each mask, it is told only where to click."""

    def teach(self, name: str, cloud: ArrayLike, mask: ArrayLike) -> list[str]:
        return self.teach_click(name, cloud, _click(np.asarray(cloud), np.asarray(mask)))


@app.command()
def objects(data: Path, scenes: str = "*") -> None:
    """IoU with the objects of the mOSD scenes, after each click, by the shipped model."""
    segmenter, everything = Segmenter(), []
    for path in sorted(data.glob(f"sensors/pcd/mosd_{scenes}.pcd")):
        view = LevelRecording(path).view(0)
        assert view.raw.fields is not None
        things, known = labels_of(view.raw.fields) // 10, labels_of(view.raw.fields) > 0
        scores = [
            _ious(segmenter.cut_out(view.cloud, eye=view.eye), things == k, known)
            for k in np.unique(things)[1:]
        ]
        everything += scores
        print(path.stem, len(scores), "objects:", _percent(scores))
    print("all", len(everything), "objects:", _percent(everything))


@app.command()
def masks(data: Path, split: str = "test", form: str = "camera", every: int = 1) -> None:
    """IoU with the clicked patch of a class, after each click; and after one, with all of the class."""
    views, scores = Views(data / "views" / split), dict[str, list[list[float]]]()
    for folder, names in _folds():
        segmenter = Segmenter(folder)
        for cloud, labels in map(views.load, track(views.names[::every], folder.name)):
            labels = labels * has_return(cloud)
            for name in names:
                if (everything := labels == views.classes.index(name)).sum() >= PRESENT:
                    patch = (things := things_in(labels)) == things[middle_of(everything)]
                    cutout = segmenter.cut_out(cloud if form == "camera" else cloud[..., :3])
                    cutout.click(_click(cloud, patch))
                    whole = _iou(cutout.mask, everything, labels > 0)
                    scores.setdefault(name, []).append(
                        [*_ious(cutout, patch, patch | (labels > 0) & ~everything), whole]
                    )
    print(json.dumps({name: _percent(rows) for name, rows in scores.items()}))
    print("mean of the classes:", _percent([np.mean(rows, 0).tolist() for rows in scores.values()]))


@app.command()
def teaching(data: Path, split: str = "test", shots: int = 5, episodes: int = 12) -> None:
    """mIoU of unseen classes when taught by one click a view, and by full masks."""
    for kind in (ClickTaught, Segmenter):
        views = Views(data / "views" / split)
        scores = [
            score_scenes(kind(folder), views, names, "whole", shots, episodes, 0)
            for folder, names in _folds()
        ]
        print(
            kind.__name__,
            {key: np.mean([one[key] for one in scores]) for key in ("miou", "marked_where_absent")},
        )


def _folds() -> list[tuple[Path, list[str]]]:
    folds = ModelFolder(SceneCard).card.recipe["folds"]
    return [(MODELS / f"scenes-without-{fold}", names) for fold, names in folds.items()]


def _click(cloud: Floats, mask: Bools) -> Floats:
    return cloud[middle_of(mask & has_return(cloud))][:3]


def _ious(cutout: ClickSelection, truth: Bools, known: Bools) -> list[float]:
    """Each further click goes to the middle of the largest error."""
    if not cutout.mask.any():
        cutout.click(_click(cutout.cloud, truth))
    scores = [_iou(cutout.mask, truth, known)]
    for _ in range(CLICKS - 1):
        errors = [known & truth & ~cutout.mask, known & ~truth & cutout.mask]
        if (error := max(errors, key=lambda mask: depth_within(mask).max())).any():
            cutout.click(_click(cutout.cloud, error))
        scores.append(_iou(cutout.mask, truth, known))
    return scores


def _iou(marked: Bools, truth: Bools, known: Bools) -> float:
    return float((marked & truth & known).sum() / ((marked | truth) & known).sum())


def _percent(rows: list[list[float]]) -> list[float]:
    return (100 * np.mean(rows, 0)).round(1).tolist()


if __name__ == "__main__":
    app()
