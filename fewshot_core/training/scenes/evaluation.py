"""Scores a scene model on labelled scenes, through its public interface."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from rich.console import Console
from rich.progress import track

from fewshot_core import Segmenter
from fewshot_core.arrays import Floats, Ints
from fewshot_core.errors import InputError
from fewshot_core.scenes.inputs import has_return
from fewshot_core.training.scenes.samples import PRESENT, Scenes, on_rings

Reading = Literal[
    "whole", "xyzrgb", "xyz", "rings"
]  # as stored; unorganised; also colourless; also cut to a LiDAR's rings
RING_SPACING = 1.33  # degrees, as on common 32-ring LiDARs


def score_scenes(
    segmenter: Segmenter,
    scenes: Scenes,
    names: Sequence[str],
    reading: Reading,
    shots: int,
    episodes: int,
    seed: int,
) -> dict[str, float]:
    """IoU in percent. An episode teaches one class, and asks in two other places that hold it and two that do not."""
    if unknown := set(names) - set(scenes.classes):
        raise InputError(
            f"The scenes have no class {min(unknown)!r}. They have: {', '.join(scenes.classes[1:])}."
        )
    counts = np.stack(
        [
            np.bincount(_read(scenes, name, "whole")[1].ravel(), minlength=len(scenes.classes))
            for name in scenes.names
        ]
    )
    shares, rng = counts / counts.sum(1, keepdims=True), np.random.default_rng(seed)
    both, either, stray = np.zeros(len(scenes.classes)), np.zeros(len(scenes.classes)), []
    for k in track(
        [scenes.classes.index(name) for name in names or scenes.classes[1:]] * episodes,
        "scoring",
        console=Console(stderr=True),
    ):
        examples, queries = _episode(scenes, shares[:, k], shots, rng)
        shown = [
            (cloud, labels == k)
            for cloud, labels in (_read(scenes, name, reading) for name in examples)
            if (labels == k).any()
        ]
        if not shown:
            continue
        for cloud, mask in shown:
            segmenter.teach("class", cloud, mask)
        for cloud, labels in (_read(scenes, name, reading) for name in queries):
            marked = (segmenter.segment(cloud).labels > 0)[labels > 0]
            truth = labels[labels > 0] == k
            both[k] = both[k] + (marked & truth).sum()
            either[k] = either[k] + (marked | truth).sum()
            stray += [marked.mean()] if len(truth) and not truth.any() else []
        segmenter.forget("class")
    if not either.any():
        raise InputError(
            "No class shows in two places, so none can be both taught and asked for. Add scenes."
        )
    iou = {scenes.classes[k]: both[k] / either[k] for k in np.flatnonzero(either)}
    totals = {"miou": np.mean(list(iou.values()))} | (
        {"marked_where_absent": np.mean(stray)} if stray else {}
    )
    return {name: round(100 * float(value), 1) for name, value in (iou | totals).items()}


def _episode(
    scenes: Scenes, shares: Floats, shots: int, rng: np.random.Generator
) -> tuple[list[str], list[str]]:
    holding, without = (
        [scenes.names[i] for i in rng.permutation(np.flatnonzero(m))]
        for m in (shares >= PRESENT, shares == 0)
    )
    queries = holding[: min(2, len(holding) - 1)] + without[:2]
    taken = {scenes.place(name) for name in queries}
    return [name for name in holding if scenes.place(name) not in taken][:shots] if len(
        holding
    ) > 1 else [], queries


def _read(scenes: Scenes, name: str, reading: Reading) -> tuple[Floats, Ints]:
    cloud, labels = scenes.load(name)
    valid = has_return(cloud)
    if reading == "whole":
        return cloud, labels * valid
    if reading == "rings":
        valid[valid] = on_rings(cloud[valid], RING_SPACING)
    return cloud[valid] if reading == "xyzrgb" else cloud[valid][:, :3], labels[valid]
