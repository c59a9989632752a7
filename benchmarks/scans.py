"""Studies of the scan path beyond one real sensor's accuracy. Each command prints JSON."""

import json
import resource
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import typer
from scipy.spatial import KDTree

from fewshot_core import Segmenter
from fewshot_core.arrays import Bools, Floats, Ints
from fewshot_core.geometry.poses import transform
from fewshot_core.simulate.lidar.scanning import CLASSES, LabelledScan, simulate_scan

STREET_CLASSES = (
    "car person road sidewalk terrain building fence vegetation trunk pole sign".split()
)
TAUGHT = {
    "street": STREET_CLASSES,
    "warehouse": "floor wall rack load person forklift barrel pallet".split(),
}
ASKED_PATTERNS = ("16 rings", "64 wide rings", "rosette", "dome")
CLICKED = ("car", "person", "pole")
FEWEST_POINTS = 50  # at which a class or a thing is in a scan
SHOTS = 3
QUERIES = 4
TIMED_RUNS = 5
SAME_SPOT_M = 0.1

app = typer.Typer(help=__doc__)


class RealScans:
    """SemanticKITTI's, in a folder of `index.json` and a NAME.npz for each."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        index = json.loads((folder / "index.json").read_text())
        self.classes: list[str] = index["classes"]
        self.about = index["scans"]
        self.places: dict[str, list[str]] = defaultdict(list)
        for name, about in sorted(self.about.items()):
            if about["source"] == "semantickitti":
                self.places[about["place"]].append(name)

    def load(self, name: str) -> tuple[Floats, Ints]:
        arrays = np.load(self._folder / f"{name}.npz")
        xyz = arrays["xyz"] / 100 + [0, 0, self.about[name]["height"]]
        return np.c_[xyz, arrays["intensity"] / 255].astype(np.float32), arrays["label"]

    def teach(self, segmenter: Segmenter, name: str) -> None:
        cloud, labels = self.load(name)
        for taught in STREET_CLASSES:
            mask = labels == self.classes.index(taught)
            if mask.sum() >= FEWEST_POINTS:
                segmenter.teach(taught, cloud, mask)


@app.command()
def sensors(place: str = "street") -> None:
    """Simulated: mIoU on other sensors, of classes that were taught on one with 32 rings."""
    segmenter = Segmenter(threads=1)
    examples = [simulate_scan(place, "32 wide rings", seed, columns=1024) for seed in range(12)]
    for name in TAUGHT[place]:
        showing = [scan for scan in examples if scan.mask(name).sum() >= FEWEST_POINTS]
        for scan in showing[:SHOTS]:
            segmenter.teach(name, scan.cloud, scan.mask(name))
    scores = {}
    for pattern in ASKED_PATTERNS:
        scans = [simulate_scan(place, pattern, 100 + seed) for seed in range(QUERIES)]
        said = np.concatenate([segmenter.segment(scan.cloud).labels for scan in scans])
        truth = np.concatenate([scan.labels for scan in scans])
        masks = [truth == CLASSES.index(name) for name in segmenter.classes]
        ious = [
            _iou(said == label, mask)
            for label, mask in enumerate(masks, 1)
            if mask.sum() >= FEWEST_POINTS
        ]
        scores[pattern] = round(np.mean(ious), 1)
    print(json.dumps(scores))


@app.command()
def clicks() -> None:
    """Simulated: the mean IoU of one click with the thing that it lands on, and their number."""
    segmenter = Segmenter(threads=1)
    ious = defaultdict(list)
    for pattern in ("16 rings", "64 rings"):
        for seed in range(100, 100 + QUERIES):
            scan = simulate_scan("street", pattern, seed)
            selection = segmenter.cut_out(scan.cloud, eye=scan.eye)
            for name in CLICKED:
                for truth in _things(scan, name):
                    xyz = scan.cloud[truth, :3]
                    middle = xyz[np.linalg.norm(xyz - xyz.mean(0), axis=1).argmin()]
                    selection.click(middle)
                    ious[f"{pattern}, {name}"].append(_iou(selection.mask, truth))
                    selection.click(middle)
    print(json.dumps({key: [round(np.mean(all_), 1), len(all_)] for key, all_ in ious.items()}))


@app.command()
def steadiness(folder: Path) -> None:
    """Real: the percentage of spots whose label changes from one scan to the next."""
    scans = RealScans(folder)
    taught, *asked = scans.places.values()
    segmenter = Segmenter(threads=1)
    scans.teach(segmenter, taught[0])
    changes = defaultdict(list)
    for names in asked:
        before: dict[str, Ints] = {}
        spots = KDTree(np.zeros((1, 3)))
        for name in names[:QUERIES]:
            about = scans.about[name]
            lift = np.array([0, 0, about["height"], 0], np.float32)
            cloud = transform(np.array(about["pose"]), scans.load(name)[0] - lift) + lift
            labels = {
                "segment": segmenter.segment(cloud).labels,
                "push": segmenter.push(about["stamp"], cloud).labels,
            }
            distance, nearest = spots.query(cloud[::10, :3], distance_upper_bound=SAME_SPOT_M)
            seen = np.isfinite(distance)
            for way, earlier in before.items():
                changes[way].append(np.mean(labels[way][::10][seen] != earlier[nearest[seen]]))
            before = labels
            spots = KDTree(cloud[:, :3], balanced_tree=False)
    print(json.dumps({way: round(100 * np.mean(shares), 1) for way, shares in changes.items()}))


@app.command()
def speed(folder: Path) -> None:
    """CPU seconds on one core: real scans of 64 rings, and a simulated one of 128 to 100 m."""
    scans = RealScans(folder)
    segmenter = Segmenter(threads=1)
    first_scans = [names[0] for names in scans.places.values()]
    scans.teach(segmenter, first_scans[0])
    real = [_seconds(segmenter, scans.load(name)[0]) for name in first_scans]
    far = simulate_scan("street", "128 rings", 3, max_range=100, columns=2048).cloud
    report = {
        "classes": len(segmenter.classes),
        "64 rings": round(float(np.median(real)), 3),
        "128 rings": round(_seconds(segmenter, far), 3),
        "peak MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }
    print(json.dumps(report))


def _seconds(segmenter: Segmenter, cloud: Floats) -> float:
    runs = []
    for _ in range(TIMED_RUNS):
        began = time.process_time()
        segmenter.segment(cloud)
        runs.append(time.process_time() - began)
    return float(np.median(runs))


def _things(scan: LabelledScan, name: str) -> list[Bools]:
    things, points = np.unique(scan.things[scan.mask(name)], return_counts=True)
    return [scan.things == thing for thing in things[points >= FEWEST_POINTS / 2]]


def _iou(first: Bools, second: Bools) -> float:
    return float(100 * (first & second).sum() / (first | second).sum())


if __name__ == "__main__":
    app()
