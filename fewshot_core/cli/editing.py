"""The commands that list and change what is taught, the same for gestures and for scenes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fewshot_core.cli import options
from fewshot_core.cli.common import existing
from fewshot_core.cli.live import running_node
from fewshot_core.library.editor import Editor
from fewshot_core.library.packing import Example
from fewshot_core.library.store import Library, default_library

if TYPE_CHECKING:
    from fewshot_ros.client.remote import Remote

Names = Annotated[list[str] | None, typer.Argument(show_default="all classes")]


def add_editing(app: typer.Typer, kind: str, check: Callable[[Example], None]) -> None:
    @contextmanager
    def editor(
        library: Path | None, node: str | None, may_be_new: bool = False
    ) -> Iterator["Editor | Remote"]:
        if node:
            with running_node(kind, node, library=library) as remote:
                yield remote
        else:
            yield Editor(
                Library(kind, (library or default_library()) if may_be_new else existing(library)),
                check,
            )

    @app.command("list")
    def list_taught(
        forgotten: Annotated[
            bool, typer.Option("--forgotten", help="Show what can be restored instead.")
        ] = False,
        library: options.Library = None,
        node: options.Node = None,
    ) -> None:
        """Show each class's label, name and number of examples."""
        with editor(library, node) as opened:
            for label, name, examples in opened.classes(forgotten):
                print(f"{label}\t{name}\t{f'{examples} examples' if label else 'ready-made'}")

    @app.command()
    def rename(
        name: str, new_name: str, library: options.Library = None, node: options.Node = None
    ) -> None:
        """Give a class another name. It keeps its label and colour."""
        with editor(library, node) as opened:
            print(opened.rename(name, new_name))

    @app.command()
    def forget(name: str, library: options.Library = None, node: options.Node = None) -> None:
        """Set a class aside. It can be restored until 'purge'."""
        with editor(library, node) as opened:
            print(opened.forget(name))

    @app.command()
    def undo(
        name: Annotated[str, typer.Argument()] = "",
        library: options.Library = None,
        node: options.Node = None,
    ) -> None:
        """Take back the last example: of one class, or of any."""
        with editor(library, node) as opened:
            print(opened.undo(name))

    @app.command()
    def restore(name: str, library: options.Library = None, node: options.Node = None) -> None:
        """Bring back what a class lost last, to 'forget' or 'undo'."""
        with editor(library, node) as opened:
            print(opened.restore(name))

    @app.command()
    def purge(library: options.Library = None) -> None:
        """Delete all that is forgotten, for good."""
        print(f"Deleted {Library(kind, existing(library)).purge()} forgotten examples.")

    @app.command()
    def export(
        file: Path, names: Names = None, library: options.Library = None, node: options.Node = None
    ) -> None:
        """Copy classes into a new library file."""
        with editor(library, node) as opened:
            print(opened.export_to(file, names or []))

    @app.command("import")
    def import_(
        file: Path, names: Names = None, library: options.Library = None, node: options.Node = None
    ) -> None:
        """Add the classes of another library file. Examples that are here already are skipped."""
        with editor(library, node, may_be_new=True) as opened:
            print(opened.import_from(file, names or []))
