"""Passwords, and the random secrets behind sessions, links and tokens."""

import hashlib
import secrets
import threading
import unicodedata
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

_hasher = PasswordHasher()
# Each hash takes 64 MB, so only two run at once.
_hashing_slots = threading.Semaphore(2)


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def fingerprint(secret: str) -> str:
    """A fast hash is enough for 256 random bits."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def hash_password(password: str) -> str:
    with _hashing_slots:
        return _hasher.hash(_as_bytes(password))


def is_password(password: str, stored: str | None) -> bool:
    """Takes as long with no stored hash, so that timing does not reveal which accounts exist."""
    dummy = _dummy_hash()
    with _hashing_slots:
        try:
            return _hasher.verify(stored or dummy, _as_bytes(password))
        except VerificationError:
            return False


@cache
def _dummy_hash() -> str:
    return hash_password(new_secret())


def _as_bytes(password: str) -> bytes:
    """Normalises it, since keyboards differ in how they send an accented letter."""
    return unicodedata.normalize("NFKC", password).encode(errors="replace")
