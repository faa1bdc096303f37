"""Secrets come from the environment or from a mounted file, never from one that is kept in git."""

import os
from pathlib import Path

from deskhand.domain.errors import InputError


def from_environment(name: str) -> str:
    """The variable's value, or else the contents of the file that NAME_FILE names."""
    if value := os.environ.get(name, "").strip():
        return value
    if not (path := os.environ.get(f"{name}_FILE")):
        raise InputError(f"the environment variable {name} is not set, and nor is {name}_FILE")
    try:
        if value := Path(path).read_text(encoding="utf-8-sig").strip():
            return value
    except (OSError, UnicodeDecodeError):
        raise InputError(f"{name}_FILE names {path}, which cannot be read as text") from None
    raise InputError(f"{name}_FILE names {path}, which is empty")
