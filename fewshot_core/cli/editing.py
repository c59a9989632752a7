"""The commands that list and change what is taught, the same for gestures and for scenes."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fewshot_core.cli import options
from fewshot_core.cli.common import existing, running_node
from fewshot_core.gestures.aliases import aliases_in
from fewshot_core.gestures.example_kinds import source_of
from fewshot_core.library.editor import Editor
from fewshot_core.library.names import shown_name
from fewshot_core.library.schema import Example
from fewshot_core.library.store import READY_MADE_NAME, Library
from fewshot_core.paths import default_library
from fewshot_core.wording import counted

if TYPE_CHECKING:
    from fewshot_ros.client.remote import Remote

Names = Annotated[list[str] | None, typer.Argument(show_default="all classes")]
OptionalName = Annotated[str, typer.Argument(show_default="any class")]
Numbers = Annotated[list[int], typer.Argument(min=1, help="As 'examples' shows them.")]
Forgotten = Annotated[bool, typer.Option("--forgotten", help="Show what can be restored instead.")]


def add_editing(app: typer.Typer, kind: str) -> None:
    def check(example: Example) -> None:
        """Only 'import' needs it, and its module takes a second to load."""
        import_module(f"fewshot_core.{kind}.examples").check_example(example)

    @contextmanager
    def open_editor(
        library: Path | None, node: str | None, may_be_new: bool = False
    ) -> Iterator["Editor | Remote"]:
        if node:
            with running_node(kind, node, library=library) as remote:
                yield remote
            return
        path = (library or default_library()) if may_be_new else existing(library)
        if kind == "gestures":
            yield Editor(Library(kind, path), check, source_of)
        else:
            yield Editor(Library(kind, path, ready_made=READY_MADE_NAME), check)

    @app.command("list")
    def list_taught(
        forgotten: Forgotten = False, library: options.Library = None, node: options.Node = None
    ) -> None:
        """Show each class's label, name and number of examples."""
        with open_editor(library, node) as editor:
            aliases = editor.aliases()
            sensors = {} if forgotten else editor.sensors()
            classes = editor.classes(forgotten)
            if kind == "gestures" and not node and not forgotten:
                aliases = aliases_in(Library(kind, existing(library)))
                classes = [*classes, *((0, name, 0) for name in aliases)]
            for label, name, examples in classes:
                origin = counted(examples, "example") if label else "ready-made"
                if name in aliases:
                    origin += f", gives way to {aliases[name]}"
                if name in sensors:
                    origin += f"\t{sensors[name]}"
                print(f"{label}\t{shown_name(name)}\t{origin}")

    @app.command()
    def rename(
        name: str, new_name: str, library: options.Library = None, node: options.Node = None
    ) -> None:
        """Give a class another name. It keeps its label and colour."""
        with open_editor(library, node) as editor:
            print(editor.rename(name, new_name))

    @app.command()
    def forget(name: str, library: options.Library = None, node: options.Node = None) -> None:
        """Set a class aside. It can be restored until 'purge'."""
        with open_editor(library, node) as editor:
            print(editor.forget(name))

    @app.command()
    def remove(
        name: str, numbers: Numbers, library: options.Library = None, node: options.Node = None
    ) -> None:
        """Set some examples of a class aside. They can be restored until 'purge'."""
        with open_editor(library, node) as editor:
            print(editor.remove(name, numbers))

    @app.command()
    def undo(
        name: OptionalName = "", library: options.Library = None, node: options.Node = None
    ) -> None:
        """Take back the last example: of one class, or of any."""
        with open_editor(library, node) as editor:
            print(editor.undo(name))

    @app.command()
    def restore(name: str, library: options.Library = None, node: options.Node = None) -> None:
        """Bring back what a class lost last, to 'forget', 'remove' or 'undo'."""
        with open_editor(library, node) as editor:
            print(editor.restore(name))

    @app.command()
    def purge(library: options.Library = None) -> None:
        """Delete all that is forgotten, for good."""
        purged = Library(kind, existing(library)).purge()
        print(f"Deleted {counted(purged, 'forgotten example')}.")

    @app.command()
    def export(
        file: Path, names: Names = None, library: options.Library = None, node: options.Node = None
    ) -> None:
        """Copy classes into a new file, to share them. For a backup: 'fewshot library backup'."""
        with open_editor(library, node) as editor:
            print(editor.export_to(file, names or []))

    @app.command("import")
    def import_(
        file: Path, names: Names = None, library: options.Library = None, node: options.Node = None
    ) -> None:
        """Add the classes of another library file. Examples that are here already are skipped."""
        with open_editor(library, node, may_be_new=True) as editor:
            print(editor.import_from(file, names or []))
