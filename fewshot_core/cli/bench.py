"""The command that measures speed."""

import json
import logging
from pathlib import Path
from typing import Annotated

import rich
import typer
from rich.table import Table
from rich.text import Text

from fewshot_core.bench.speed import Report, benchmark
from fewshot_core.radar.recordings import read_recording

Threads = Annotated[int, typer.Option(min=1, help="CPU threads.")]
RadarRecording = Annotated[
    Path | None, typer.Option(help="A radar recording.", show_default="simulated frames")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def bench(threads: Threads = 1, recording: RadarRecording = None, as_json: AsJson = False) -> None:
    """Time a radar, a camera and a LiDAR on every back end that is installed."""
    logging.getLogger("fewshot_core.runtime.backends").setLevel(logging.WARNING)
    frames = None
    if recording:
        frames = [(time, frame.points) for time, frame in read_recording(recording)]
    report = benchmark(threads, frames)
    if as_json:
        print(json.dumps(report))
    else:
        rich.print(_table(report))


def _table(report: Report) -> Table:
    rows: Report = {}
    for name, value in report.items():
        if isinstance(value, dict):  # a back end's timings
            rows |= {f"{name}: {part}": figure for part, figure in value.items()}
        else:
            rows[name] = value
    table = Table("", "", box=None, show_header=False)
    for label, figure in rows.items():
        table.add_row(label.replace("_", " "), Text(_worded(figure)))
    return table


def _worded(figure: object) -> str:
    if isinstance(figure, dict):
        return f"{figure['median_ms']:.2f} ms, 99% within {figure['p99_ms']:.2f}"
    return str(figure)
