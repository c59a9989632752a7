"""Back up and restore everything that is taught. Nodes may keep running."""

from pathlib import Path

from fewshot_core.cli import options
from fewshot_core.cli.common import new_app
from fewshot_core.library.backup import back_up, restore_backup, summary
from fewshot_core.paths import default_library

app = new_app(__doc__)


@app.command()
def backup(file: Path, library: options.Library = None) -> None:
    """Copy the whole library into a new file: both kinds, their labels, and what is forgotten."""
    back_up((library or default_library()).expanduser(), file)
    print(f"Backed up to {file} ({summary(file)}).")


@app.command()
def restore(file: Path, library: options.Library = None) -> None:
    """Make the library what a backup holds. What it held before is kept in a file beside it."""
    kept = restore_backup(file, (library or default_library()).expanduser())
    print(f"Restored {file} ({summary(file)}).")
    if kept:
        print(f"What the library held before is in {kept}.")
