"""Which ready-made gestures give way to those in a library file, for `list`.

Finding out takes the model, and a second to load it. So the answer is kept beside the library.
"""

import json
from contextlib import suppress
from pathlib import Path

from fewshot_core.digests import code_digest, digest_of
from fewshot_core.library.store import Library

SHIPPED_CARD = Path(__file__).parents[1] / "models/gestures/card.json"


def giving_way_in(library: Library) -> dict[str, str]:
    """Under the shipped model. Each comes with the taught gesture that it gives way to."""
    classes = library.classes()
    if not classes or library.cache_folder is None:
        return {}
    examples = [[one.label, one.name, *map(library.digest, one.examples)] for one in classes]
    key = digest_of(SHIPPED_CARD.read_bytes(), json.dumps([code_digest(), examples]).encode())
    names = {one.label: one.name for one in classes}

    note = library.cache_folder / "giving-way.json"
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):  # none, or damaged
        labels = json.loads(note.read_text())[key]
        return {ready_made: names[label] for ready_made, label in labels.items()}

    from fewshot_core.gestures.recognizer import GestureRecognizer  # slow to import

    recognizer = GestureRecognizer(builtin=True, library=library.path, backend="cpu")
    recognizer.switch_off_unreliable()
    giving_way = recognizer.matcher.giving_way(recognizer.gestures())
    # Labels and not names, as the note outlasts a class that is purged.
    label_of = {name: label for label, name in names.items()}
    labels = {ready_made: label_of.get(name) for ready_made, name in giving_way.items()}
    with suppress(OSError):
        note.write_text(json.dumps({key: labels}))
    return giving_way
