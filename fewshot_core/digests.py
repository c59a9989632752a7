"""Short names for contents."""

import hashlib
from functools import cache
from pathlib import Path

DIGEST_LENGTH = 32  # hexadecimal digits
PACKAGE = Path(__file__).parent


def digest_of(*parts: bytes) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(len(part).to_bytes(8, "little"))
        digest.update(part)
    return digest.hexdigest()[:DIGEST_LENGTH]


@cache
def code_digest() -> str:
    """Any change of code may change what is cached, and nobody has to remember to say so."""
    return digest_of(*(file.read_bytes() for file in sorted(PACKAGE.rglob("*.py"))))
