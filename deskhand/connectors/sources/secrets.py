"""Secrets come from the environment, never from a file that a team keeps in git."""

import os

from deskhand.domain.errors import InputError


def from_environment(name: str) -> str:
    if value := os.environ.get(name, "").strip():
        return value
    raise InputError(f"the environment variable {name} is not set")
