"""Which gestures in a library file are aliases of ready-made ones, for `list`.

Finding out takes the model, and a second to load it. So the answer is cached.
"""

import json
from contextlib import suppress
from pathlib import Path

from fewshot_core.digests import digest_of
from fewshot_core.library.store import Library

SHIPPED_CARD = Path(__file__).parents[1] / "models/gestures/card.json"


def aliases_in(library: Library) -> dict[str, str]:
    """For a ready-made gesture of the shipped model, the taught one that is reported instead."""
    classes = library.classes()
    if not classes or library.cache_folder is None:
        return {}
    from fewshot_core.library.cache import Cache  # it needs NumPy, and an empty library does not

    cache = Cache(library.cache_folder.with_name("aliases"), SHIPPED_CARD.read_text())
    examples = [[one.label, one.name, *map(library.digest, one.examples)] for one in classes]
    key = digest_of(json.dumps(examples).encode())
    names = {one.label: one.name for one in classes}
    with suppress(KeyError):
        return {ready_made: names[label] for ready_made, label in cache[key].items()}

    from fewshot_core.gestures.recognizer import GestureRecognizer  # slow to import

    recognizer = GestureRecognizer(builtin=True, library=library.path, backend="cpu")
    recognizer.switch_off_unreliable()
    aliases = recognizer.matcher.aliases(recognizer.gestures())
    # Labels and not names, as the entry outlasts a class that is purged.
    labels = {name: label for label, name in names.items()}
    cache[key] = {ready_made: labels.get(name) for ready_made, name in aliases.items()}
    cache.keep_only([key])
    return aliases
