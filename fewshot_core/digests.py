"""Short names for contents."""

import hashlib

DIGEST_LENGTH = 32  # hexadecimal digits


def digest_of(*parts: bytes) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(len(part).to_bytes(8, "little"))
        digest.update(part)
    return digest.hexdigest()[:DIGEST_LENGTH]
