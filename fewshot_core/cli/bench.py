"""The command that measures speed."""

import json
import logging
from pathlib import Path
from typing import Annotated

import rich
import typer
from rich.table import Table
from rich.text import Text

from fewshot_core.bench.run import benchmark
from fewshot_core.radar.recordings import at_steady_rate, read_recording


def bench(
    threads: Annotated[
        int, typer.Option(min=1, help="CPU threads, for the product and the reference alike.")
    ] = 1,
    recording: Annotated[
        Path | None, typer.Option(help="A radar recording.", show_default="simulated frames")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Time both jobs on every back end that is installed, and against the papers' plain form."""
    logging.getLogger("fewshot_core.runtime.backends").setLevel(logging.WARNING)
    period, frames = at_steady_rate(read_recording(recording)) if recording else (0.0, [])
    report = benchmark(threads, [(number * period, frame) for number, frame in enumerate(frames)])
    if as_json:
        print(json.dumps(report))
        return
    table = Table("", "", box=None, show_header=False)
    for name, value in report.items():
        rows = (
            {f"{name}: {part}": figure for part, figure in value.items()}
            if isinstance(value, dict)
            else {name: value}
        )
        for label, figure in rows.items():
            shown = (
                "{median_ms:.2f} ms, 99% within {p99_ms:.2f}".format(**figure)
                if isinstance(figure, dict)
                else figure
            )
            table.add_row(label.replace("_", " "), Text(str(shown)))
    rich.print(table)
