"""How every command starts, reports and fails."""

import logging
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import typer

from fewshot_core.errors import FewshotError, InputError
from fewshot_core.paths import default_library

if TYPE_CHECKING:
    from fewshot_ros.client.remote import Remote

T = TypeVar("T")


def new_app(description: str | None) -> typer.Typer:
    return typer.Typer(
        help=description, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )


def run_app(app: typer.Typer) -> None:
    """Results go to standard output; all else, errors too, to standard error."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("fewshot_core").setLevel(logging.INFO)
    # As after Ctrl-C, the events so far are written and drafts are removed.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) != signal.SIG_IGN:  # nohup ignores SIGHUP, and that stays
            signal.signal(ending, lambda number, _: sys.exit(128 + number))
    try:
        app()
    except FewshotError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"Error: {place}{error.strerror or error}.")
    except MemoryError:
        sys.exit("Error: This machine's memory is used up. Close other programs, or cut the input.")


def say(message: str) -> None:
    typer.echo(message, err=True)


def with_progress(items: Iterable[T], total: int, doing: str) -> Iterable[T]:
    """A bar, on a terminal."""
    from rich.console import Console  # slow to import, and few commands need it
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(
        console=console,
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=not console.is_terminal,
    ) as bar:
        yield from bar.track(items, total, description=doing)


def existing(library: Path | None) -> Path:
    """A misspelt library must not pass for an empty one."""
    if library and not library.exists():
        raise InputError(
            f"There is no library at {library}. "
            "Check the path, teach something into it first, or leave --library out."
        )
    return library or default_library()


def library_to_run(library: Path | None, is_needed: bool) -> Path | None:
    """Some runs are of use before the first lesson. They say so, and make no library."""
    path = library or default_library()
    if is_needed or path.exists():
        return existing(library)
    say(f"There is no library at {path}, so nothing that was taught is known.")
    return None


def running_node(kind: str, node: str | None, **for_files_only: object) -> "closing[Remote]":
    refuse_for_nodes(**for_files_only)
    with needing_ros():
        from fewshot_ros.client.remote import Remote
    return closing(Remote(kind, node or "/"))


def refuse_for_nodes(**for_files_only: object) -> None:
    """The command's options that a node would ignore."""
    for name, value in for_files_only.items():
        if value:
            raise InputError(
                f"--{name.replace('_', '-')} is for files: a running node has its own settings."
                " Leave it out, or give a file."
            )


@contextmanager
def needing_ros() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise FewshotError(
            f"A running node needs ROS ({error}). Run 'source scripts/ros-env.sh', or give a file."
        ) from error


@contextmanager
def on_ctrl_c(stop: Callable[[], object]) -> Iterator[None]:
    """So that the node still says how the lesson has ended. A second Ctrl-C ends the command."""

    def stop_once(*_: object) -> None:
        signal.signal(signal.SIGINT, usual_handler)
        stop()

    usual_handler = signal.signal(signal.SIGINT, stop_once)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual_handler)
