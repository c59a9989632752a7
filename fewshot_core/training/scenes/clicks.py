"""Trains the cutter on clicks into labelled views and into simulated ones, which tell apart things that touch."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from pydantic import NonNegativeInt, PositiveInt
from rich.progress import track
from safetensors.numpy import load_file, save_file
from safetensors.torch import save
from scipy import ndimage
from scipy.sparse import csr_matrix
from torch import Tensor
from torch.nn import functional as F

from fewshot_core.arrays import Array, Floats, Ints
from fewshot_core.scenes import fovea
from fewshot_core.scenes.inputs import has_return
from fewshot_core.scenes.patches import lifting
from fewshot_core.scenes.selection import depth_within
from fewshot_core.simulate.clutter import random_clutter
from fewshot_core.simulate.furniture import SIZES, random_room
from fewshot_core.simulate.rendering import render
from fewshot_core.training.loop import Schedule, device, fit, rank
from fewshot_core.training.scenes.cutter import Cutter
from fewshot_core.training.scenes.image_features import ImageFeatures
from fewshot_core.training.scenes.readout import PrincipalAxes
from fewshot_core.training.scenes.samples import SENSOR_HEIGHT, Scenes, on_rings

SMALLEST_THING = 150  # pixels
# The simulated classes, and the real ones that they stand for.
SIMULATED = {"thing": [], "surface": ["floor", "table"]} | {name: [name] for name in ("floor", "wall", *SIZES)}


class Clicks(Schedule):
    per_view: PositiveInt = 8
    simulated_views: NonNegativeInt = 900


def things_in(labels: Ints) -> Ints:
    """Views have classes and no instances, so a thing is a connected patch of one class. 0 is unlabelled."""
    things = np.zeros(labels.shape, np.int32)
    for k in np.unique(labels[labels > 0]):
        things[labels == k] = things.max() + ndimage.label(labels == k, np.ones((3, 3)))[0][labels == k]
    return things


class ClickSamples:
    """Foveas with their truth. They are kept on disk, and shared by models that leave out different classes."""

    def __init__(self, scenes: Scenes, images: ImageFeatures, axes: PrincipalAxes, schedule: Clicks) -> None:
        self._scenes, self._images, self._axes, self._schedule = scenes, images, axes, schedule

    def files(self, cache: Path) -> list[Path]:
        shaped_by = (
            save(self._axes.state_dict()) + repr(("clicks", self._scenes.names, self._schedule.per_view)).encode()
        )
        folder, views = (
            cache / hashlib.sha1(shaped_by).hexdigest(),
            len(self._scenes.names) + self._schedule.simulated_views,
        )
        for number in track(range(views), "clicking", disable=rank() > 0):
            if not (done := folder / str(number)).exists():
                (part := done.with_suffix(f".{rank()}")).mkdir(parents=True, exist_ok=True)
                for index, sample in enumerate(self._of_view(number)):
                    save_file(sample, part / f"{index}.safetensors")
                if not done.exists():
                    part.replace(done)
        return [path for number in range(views) for path in sorted((folder / str(number)).iterdir())]

    def _of_view(self, number: int) -> Iterator[dict[str, Array]]:
        rng = np.random.default_rng([number, 2])
        cloud, labels, things = self._view(number, rng)
        with torch.no_grad():
            patches = self._axes(torch.from_numpy(self._images.of(cloud[..., 3:])).float()).numpy()
        for thing in _draw_things(things[has_return(cloud)], self._schedule.per_view, rng):
            seen = has_return(cloud)
            if on_lidar := (number < len(self._scenes.names) or number % 3 == 0) and rng.random() < 0.12:
                seen[seen] = on_rings(cloud[seen], rng.uniform(0.5, 2), rng.random())
            if (inside := depth_within(things == thing)[seen] ** 3).any():
                clicked = rng.choice(len(inside), p=inside / inside.sum())
                graph = fovea.look_at(cloud[seen], clicked, np.array([0, 0, SENSOR_HEIGHT]))
                looks = lifting(seen, graph.of_point) @ patches[:, : fovea.LOOK_WIDTH]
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
        return cloud, -np.select([kinds == name for name in SIMULATED], np.arange(len(SIMULATED)) + 1), things


def train_cutter(
    cutter: Cutter,
    files: Sequence[Path],
    classes: Sequence[str],
    left_out: set[str],
    schedule: Clicks,
    checkpoint: Path,
    seed: int,
) -> None:
    barred = [k for k, name in enumerate(classes) if name in left_out]
    barred += [-k for k, names in enumerate(SIMULATED.values(), 1) if left_out & set(names)]

    def draw(rng: np.random.Generator) -> dict[str, Array]:
        while (sample := load_file(files[int(rng.integers(len(files)))]))["clicked_class"][0] in barred:
            pass
        return sample

    def loss(rng: np.random.Generator, _progress: float) -> Tensor:
        return torch.stack([_error(cutter, draw(rng), barred, rng) for _ in range(schedule.batch)]).mean()

    fit(cutter, loss, schedule, checkpoint, seed)


def _draw_things(things: Ints, most: int, rng: np.random.Generator) -> Ints:
    """Large things somewhat more often than small ones."""
    sizes = np.bincount(things, minlength=1)
    odds = np.where((sizes >= SMALLEST_THING) & (np.arange(len(sizes)) > 0), sizes, 0) ** 0.3
    count = min(most, int(np.count_nonzero(odds)))
    return rng.choice(len(odds), count, False, odds / odds.sum()) if count else np.empty(0, int)


def _truth(graph: fovea.Fovea, labels: Ints, things: Ints, clicked: int) -> dict[str, Array]:
    """Other patches of a real class may or may not be the same thing, so they count for neither side."""
    inside = things == things[clicked]
    known = inside | ((things > 0) & ((labels != labels[clicked]) | (labels < 0)))
    main = np.asarray(csr_matrix((np.ones(len(things)), (graph.of_point, things))).argmax(1)).ravel()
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


def _error(cutter: Cutter, sample: dict[str, Array], barred: list[int], rng: np.random.Generator) -> Tensor:
    form, nodes, graph = 0.0 if sample["on_lidar"][0] else rng.random(), sample["nodes"], sample["graph"]
    if form < 0.2:
        nodes[:, fovea.COLOUR], nodes[:, [fovea.TEXTURE, fovea.HAS_COLOUR]] = 0, 0
    nodes[:, fovea.COLOUR] *= np.exp(rng.normal(0, 0.2))
    inputs = fovea.cutter_inputs(nodes, graph, sample["looks"].astype(np.float32) if form > 0.35 else None)
    guesses, joined, _ = cutter.reason(*map(_tensor, inputs.values()))

    inside, known = _tensor(sample["inside"]), _tensor(sample["known"])
    errors = [_mask_error(logits[: len(nodes)], inside, known) for logits in guesses]
    things, allowed = sample["things"], ~np.isin(sample["classes"], barred)
    judged = (things[:, None] > 0) & (things[graph] > 0) & (allowed[:, None] | allowed[graph])
    same = things[:, None] == things[graph]
    border_error = F.binary_cross_entropy_with_logits(
        joined[: len(nodes)], _tensor(same).float(), _tensor(judged * (3.0 - 2 * same)).float()
    )
    return errors[-1] + 0.2 * sum(errors[:-1]) + 2 * border_error


def _mask_error(logits: Tensor, inside: Tensor, known: Tensor) -> Tensor:
    """Cross-entropy over the nodes, and one minus the soft IoU over the points."""
    chance = logits.sigmoid()
    both = (chance * inside).sum()
    entropy = F.binary_cross_entropy_with_logits(logits, inside / known.clamp(min=1), known.clamp(max=1))
    return 2 * entropy + 1 - both / ((chance * known).sum() + inside.sum() - both)


def _tensor(array: Array) -> Tensor:
    return torch.from_numpy(array).to(device())
