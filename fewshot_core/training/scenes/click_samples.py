"""Clicks into labelled views, and into simulated ones, which tell apart things that touch."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from rich.progress import track
from safetensors.numpy import save_file
from safetensors.torch import save
from scipy import ndimage
from scipy.sparse import csr_matrix

from fewshot_core.arrays import Array, Floats, Ints
from fewshot_core.networks.readout import PrincipalAxes
from fewshot_core.scenes import click_graph
from fewshot_core.scenes.inputs import has_return
from fewshot_core.scenes.patches import lifting
from fewshot_core.scenes.selection import depth_within
from fewshot_core.simulate.clutter import random_clutter
from fewshot_core.simulate.furniture import SIZES, random_room
from fewshot_core.simulate.rendering import render
from fewshot_core.training.loop import rank
from fewshot_core.training.scenes.image_features import ImageFeatures
from fewshot_core.training.scenes.samples import SENSOR_HEIGHT, Scenes, on_rings

SMALLEST_THING = 150  # pixels
# The simulated classes, and the real ones that they stand for.
SIMULATED = {"thing": [], "surface": ["floor", "table"]} | {
    name: [name] for name in ("floor", "wall", *SIZES)
}


def things_in(labels: Ints) -> Ints:
    """Views have classes and no instances, so a thing is a connected patch of one class. 0 is unlabelled."""
    things = np.zeros(labels.shape, np.int32)
    for k in np.unique(labels[labels > 0]):
        things[labels == k] = (
            things.max() + ndimage.label(labels == k, np.ones((3, 3)))[0][labels == k]
        )
    return things


class ClickSamples:
    """Foveas with their truth. They are kept on disk, and shared by models that leave out different classes."""

    def __init__(
        self, scenes: Scenes, images: ImageFeatures, axes: PrincipalAxes, per_view: int
    ) -> None:
        self._scenes, self._images, self._axes, self._per_view = scenes, images, axes, per_view

    def files(self, cache: Path, simulated_views: int) -> list[Path]:
        shaped_by = (
            save(self._axes.state_dict())
            + repr(("clicks", self._scenes.names, self._per_view)).encode()
        )
        folder = cache / hashlib.sha1(shaped_by).hexdigest()
        views = len(self._scenes.names) + simulated_views
        for number in track(range(views), "clicking", disable=rank() > 0):
            if not (done := folder / str(number)).exists():
                (part := done.with_suffix(f".{rank()}")).mkdir(parents=True, exist_ok=True)
                for index, sample in enumerate(self._of_view(number)):
                    save_file(sample, part / f"{index}.safetensors")
                if not done.exists():
                    part.replace(done)
        return [
            path for number in range(views) for path in sorted((folder / str(number)).iterdir())
        ]

    def _of_view(self, number: int) -> Iterator[dict[str, Array]]:
        rng = np.random.default_rng([number, 2])
        cloud, labels, things = self._view(number, rng)
        with torch.no_grad():
            patches = self._axes(torch.from_numpy(self._images.of(cloud[..., 3:])).float()).numpy()
        for thing in _draw_things(things[has_return(cloud)], self._per_view, rng):
            seen = has_return(cloud)
            if (
                on_lidar := (number < len(self._scenes.names) or number % 3 == 0)
                and rng.random() < 0.12
            ):
                seen[seen] = on_rings(cloud[seen], rng.uniform(0.5, 2), rng.random())
            if (inside := depth_within(things == thing)[seen] ** 3).any():
                clicked = rng.choice(len(inside), p=inside / inside.sum())
                graph = click_graph.look_at(cloud[seen], clicked, np.array([0, 0, SENSOR_HEIGHT]))
                looks = lifting(seen, graph.of_point) @ patches[:, : click_graph.LOOK_WIDTH]
                yield _truth(graph, labels[seen], things[seen], clicked) | {
                    "nodes": graph.nodes,
                    "graph": graph.graph.astype(np.int16),
                    "looks": looks.astype(np.float16),
                    "on_lidar": np.array([on_lidar]),
                }

    def _view(self, number: int, rng: np.random.Generator) -> tuple[Floats, Ints, Ints]:
        """The cloud, its classes and its things. Simulated classes are negative."""
        names = self._scenes.names
        if number < len(names):
            cloud, labels = self._scenes.load(names[number])
            return cloud, labels.astype(int), things_in(labels)
        staging = random_clutter(rng) if number % 3 else random_room(rng)
        prints = [self._scenes.load(name)[0][..., 3:] for name in rng.choice(names, 4)]
        cloud, things, kinds = render(staging, prints, rng)
        return (
            cloud,
            -np.select([kinds == name for name in SIMULATED], np.arange(len(SIMULATED)) + 1),
            things,
        )


def _draw_things(things: Ints, most: int, rng: np.random.Generator) -> Ints:
    """Large things somewhat more often than small ones."""
    sizes = np.bincount(things, minlength=1)
    odds = np.where((sizes >= SMALLEST_THING) & (np.arange(len(sizes)) > 0), sizes, 0) ** 0.3
    count = min(most, int(np.count_nonzero(odds)))
    return rng.choice(len(odds), count, False, odds / odds.sum()) if count else np.empty(0, int)


def _truth(
    graph: click_graph.ClickGraph, labels: Ints, things: Ints, clicked: int
) -> dict[str, Array]:
    """Other patches of a real class may or may not be the same thing, so they count for neither side."""
    inside = things == things[clicked]
    known = inside | ((things > 0) & ((labels != labels[clicked]) | (labels < 0)))
    main = np.asarray(
        csr_matrix((np.ones(len(things)), (graph.of_point, things))).argmax(1)
    ).ravel()
    class_of_thing = np.zeros(things.max() + 1, np.int16)
    class_of_thing[things] = labels
    counts = {
        name: np.bincount(graph.of_point, mask).astype(np.float32)
        for name, mask in [("inside", inside), ("known", known)]
    }
    return counts | {
        "things": main.astype(np.int16),
        "classes": class_of_thing[main],
        "clicked_class": labels[[clicked]],
    }
