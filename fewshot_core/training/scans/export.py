"""Writes a scan model folder."""

from pathlib import Path
from typing import Any

from fewshot_core.networks.scan_network import PositionalScanNetwork, ScanNetwork, ScanOutputs
from fewshot_core.scenes.lidar.card import Decision, ScanCard
from fewshot_core.scenes.lidar.pyramid import MOST_CELLS, build_pyramid
from fewshot_core.simulate.lidar.ground import SURFACES
from fewshot_core.simulate.lidar.nuisances import NUISANCES
from fewshot_core.simulate.lidar.scanning import THINGS, simulate_scan
from fewshot_core.training.export import Axis, Graph, write_model

USUAL_CELLS = (20_000, 7_000, 1_500, 300)
LEVELS = [
    Axis(f"cells{level}", 1, usual, most)
    for level, (usual, most) in enumerate(zip(USUAL_CELLS, MOST_CELLS, strict=True))
]
SAMPLE_COLUMNS = 60
UNFITTED = Decision(threshold=0.5, object_margin=0, fewest_points=1)  # until calibration


def export_scan_model(
    network: ScanNetwork, classes: list[str], out: Path, files: list[str], card: dict[str, Any]
) -> None:
    scan = simulate_scan("street", "16 rings", seed=0, columns=SAMPLE_COLUMNS)
    sample = build_pyramid(scan.cloud).network_inputs()
    axes: dict[str, tuple[Axis | None, ...]] = {}
    for level, cells in enumerate(LEVELS):
        axes |= {f"positions{level}": (cells,), f"descriptors{level}": (cells,)}
        axes[f"neighbours{level}"] = (None, cells)
        if level:
            axes |= {f"parents{level}": (LEVELS[level - 1],), f"children{level}": (None, cells)}
    module = PositionalScanNetwork(network, list(sample))
    graph = Graph(module, sample, axes, list(ScanOutputs._fields))
    write_model(
        out,
        network.cpu(),
        {"scan": graph},
        ScanCard,
        trained_classes=classes,
        thing_classes=list(THINGS),
        ground_classes=list(SURFACES),
        nuisance_classes=list(NUISANCES),
        decision=UNFITTED,
        training_files=files,
        **card,
    )
