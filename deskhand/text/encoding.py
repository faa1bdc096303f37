"""Detects the encoding of a file or a mail, with charset-normalizer."""

import re
from collections.abc import Sequence

from charset_normalizer import from_bytes
from charset_normalizer.utils import iana_name

_META_CHARSET = re.compile(rb"<meta[^<>]{0,200}charset=[\"']?([\w-]{1,40})", re.IGNORECASE)


def detect_encoding(data: bytes, preferred: Sequence[str], others: Sequence[str] = ()) -> str:
    """The first preferred encoding that fits, or else the best of the others, or else UTF-8.

    A short text fits several, and the library's own choice is often a rare one, even for UTF-8.
    """
    names = [iana_name(name, strict=False) for name in preferred]
    matches = from_bytes(data, cp_isolation=[*names, *others], preemptive_behaviour=False)
    fitting = [name for match in matches for name in match.could_be_from_charset]
    return next((name for name in [*names, *fitting] if name in fitting), "utf_8")


def html_charset(data: bytes) -> str | None:
    """The charset that an HTML page declares in a <meta> tag."""
    match = _META_CHARSET.search(data[:4096])
    return match[1].decode() if match else None
