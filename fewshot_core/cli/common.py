"""How every command starts, reports and fails."""

import logging
import sys
from pathlib import Path

import typer

from fewshot_core.errors import FewshotError, InputError
from fewshot_core.library.store import Library, default_library


def new_app(description: str | None) -> typer.Typer:
    return typer.Typer(help=description, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def run_app(app: typer.Typer) -> None:
    """Results go to standard output; all else, errors too, to standard error."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("fewshot_core").setLevel(logging.INFO)
    try:
        app()
    except (FewshotError, OSError) as error:
        sys.exit(f"Error: {error}")


def existing(library: Path | None) -> Path:
    """A misspelt library must not pass for an empty one."""
    if library and not library.exists():
        raise InputError(f"There is no library at {library}. Check the path, or teach something into it first.")
    return library or default_library()


def check_distinct(out: Path, *inputs: Path | None) -> None:
    if out.exists() and any(path and path.exists() and out.samefile(path) for path in inputs):
        raise InputError(f"{out} is also an input and would be overwritten. Choose another name.")


def print_classes(library: Library) -> None:
    for taught in library.classes():
        print(f"{taught.label}\t{taught.name}\t{len(taught.examples)} examples")
