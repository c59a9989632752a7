"""Test a TI mmWave board, and record, convert and replay what it sends."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import Progress

from fewshot_core.arrays import Floats
from fewshot_core.cli import options
from fewshot_core.cli.common import new_app
from fewshot_core.errors import InputError
from fewshot_core.paths import check_new, new_file, writing_to
from fewshot_core.radar import FrameDecoder, Profile, RadarFrame, read_profile
from fewshot_core.radar.captures import capture_chunks
from fewshot_core.radar.link import LinkSettings, RadarLink
from fewshot_core.radar.profile_check import describe, faults_for_gestures, overrun_warning
from fewshot_core.radar.recordings import (
    ReadOptions,
    is_capture,
    read_recording,
    write_recording,
)
from fewshot_core.simulate.board import EmulatedBoard
from fewshot_core.simulate.firmware import Firmware
from fewshot_core.simulate.frames import at_steady_rate, split_capture

PTY_DRAIN_TIME_S = 0.5  # closing a pty discards what its reader has not yet taken

app = new_app(__doc__)
CommandPort = Annotated[str, typer.Option(show_default="found on USB")]
DataPort = Annotated[str, typer.Option(show_default="found on USB")]
DataBaud = Annotated[int, typer.Option(min=0, max=12_500_000, show_default="as the profile says")]
Seconds = Annotated[float, typer.Option(min=0.1, help="How long to listen. Ctrl-C ends it early.")]


@app.command()
def check(
    profile: options.Profile = None,
    command_port: CommandPort = "",
    data_port: DataPort = "",
    data_baud: DataBaud = 0,
    seconds: Seconds = 3.0,
    board: Annotated[bool, typer.Option(help="With --no-board, judge only the profile.")] = True,
) -> None:
    """Say what a profile measures, send it to the board, and report what comes back."""
    decoder = FrameDecoder(profile)
    if decoder.profile:
        _print_verdict(decoder.profile, data_baud)
    elif not board:
        raise InputError("There is nothing to check. Give --profile, or leave out --no-board.")
    if board:
        settings = LinkSettings(command_port=command_port, data_port=data_port, data_baud=data_baud)
        _check_board(settings, decoder, seconds)


@app.command()
def record(
    out: Path,
    profile: options.Profile = None,
    command_port: CommandPort = "",
    data_port: DataPort = "",
    data_baud: DataBaud = 0,
    seconds: Seconds = 60.0,
) -> None:
    """Save the data port's bytes, and the profile beside them, where other commands find it."""
    decoder = FrameDecoder(profile)
    beside = out.with_suffix(".cfg")
    if not is_capture(out) or out == beside:
        raise InputError(
            f"A capture is raw bytes. Name it like {out.stem}.dat;"
            " 'fewshot radar decode' converts it."
        )
    is_saved = profile and beside.is_file() and beside.read_bytes() == profile.read_bytes()
    check_new(out, None if is_saved else beside)  # another profile there would be taken for its own

    settings = LinkSettings(command_port=command_port, data_port=data_port, data_baud=data_baud)
    with RadarLink(settings, decoder) as link:
        if profile and not is_saved:
            with new_file(beside) as draft:
                draft.write_bytes(profile.read_bytes())
        _save_capture(out, (data for data, _ in _listen(link, decoder, seconds)))
    print(f"{out}: {_tally(decoder)}")


@app.command()
def decode(
    file: Path,
    out: Annotated[
        Path, typer.Option(help="A new .csv file, in TI's axes; any other name makes a ROS 2 bag.")
    ],
    profile: options.Profile = None,
    rate: options.Rate = None,
    axes: options.Axes = None,
    columns: options.Columns = "",
    topic: options.Topic = None,
) -> None:
    """Turn a capture, or any other recording, into a CSV log or a bag."""
    check_new(out)
    frames = read_recording(file, ReadOptions(profile, rate, axes, columns, topic))
    write_recording(out, frames)
    points = sum(len(frame.points) for _, frame in frames)
    print(f"{out}: {len(frames)} frames, {points} points")


@app.command()
def emulate(
    file: Path,
    profile: options.Profile = None,
    rate: options.Rate = None,
    axes: options.Axes = None,
    columns: options.Columns = "",
    topic: options.Topic = None,
    wait: Annotated[
        bool, typer.Option(help="Stream only once a profile has been sent, as a board does.")
    ] = True,
    loop: Annotated[bool, typer.Option(help="Start again at the end.")] = False,
) -> None:
    """Be a board on two ptys that plays a recording. A capture is sent byte for byte."""
    recording = read_recording(file, ReadOptions(profile, rate, axes, columns, topic))
    frames: Sequence[Floats | bytes]
    period, frames = at_steady_rate(recording)
    if is_capture(file):
        frames = list(split_capture(b"".join(capture_chunks(file))))
    single_port = bool(profile and read_profile(profile).single_port)
    firmware = Firmware(strict=False, streaming=not wait)
    with (
        TemporaryDirectory() as folder,
        EmulatedBoard(Path(folder), period, single_port, firmware) as board,
        suppress(KeyboardInterrupt),
    ):
        board.sends_empty_frames = False
        board.play(frames)
        print(f"command_port:={board.command_port} data_port:={board.data_port}", flush=True)
        while board.playing or loop:
            if not board.playing:
                board.play(frames)
            time.sleep(period / 4)
        time.sleep(PTY_DRAIN_TIME_S)


def _save_capture(out: Path, chunks: Iterator[bytes]) -> None:
    """With no draft: what happened cannot be recorded again, and a cut capture can be read."""
    remedy = "It keeps the frames that fitted. Make room, and record the rest to a new file."
    with writing_to(out, remedy), out.open("xb") as file:
        for data in chunks:
            file.write(data)
            file.flush()


def _check_board(settings: LinkSettings, decoder: FrameDecoder, seconds: float) -> None:
    with RadarLink(settings, decoder) as link:
        print(link.summary)
        began = time.monotonic()
        points = 0
        for _, frames in _listen(link, decoder, seconds):
            points += sum(len(frame.points) for frame in frames)
        rate = decoder.counts.frames / (time.monotonic() - began)
    points_per_frame = points / max(decoder.counts.frames, 1)
    print(f"{_tally(decoder)}; {rate:.1f} frames a second, {points_per_frame:.1f} points a frame")


def _print_verdict(profile: Profile, baud: int) -> None:
    problems = [f"Unfit for gestures: {fault}." for fault in faults_for_gestures(profile)]
    overrun = overrun_warning(profile, baud)
    if overrun:
        problems.append(overrun)
    verdict = problems or ["Fit for gestures, and it cannot overrun the serial port."]
    print(*describe(profile, baud), *verdict, sep="\n")


def _listen(
    link: RadarLink, decoder: FrameDecoder, seconds: float
) -> Iterator[tuple[bytes, list[RadarFrame]]]:
    began = time.monotonic()
    with (
        suppress(KeyboardInterrupt),
        Progress(console=Console(stderr=True), transient=True) as progress,
    ):
        bar = progress.add_task("listening", total=seconds)
        while time.monotonic() - began < seconds or not decoder.counts.frames:
            yield link.read()
            progress.update(bar, completed=time.monotonic() - began)


def _tally(decoder: FrameDecoder) -> str:
    counts = decoder.counts
    return f"{counts.frames} frames, {counts.lost} lost, {counts.damaged} damaged"
