"""The hash behind every stored key."""

import hashlib
import json


def digest(value: object, length: int = 16) -> str:
    """Hash plain JSON values. Stored files hold the results, so this must never change."""
    text = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:length]
