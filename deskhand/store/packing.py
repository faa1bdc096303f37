"""Splits a JSON object into the fields that SQL reads, and the rest, which is compressed.

Postgres compresses only rows of over 2 KB, and each on its own. Most of ours are smaller and are
mostly field names, which deflate can take from a preset dictionary.
"""

import base64
import zlib
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from pydantic_core import from_json, to_json

Fields = Mapping[str, "Fields | None"]
"""Each name maps to the fields wanted within it, or to None for all of it. `*` is every name."""

# Stored rows can be read only with these very bytes, so the file must never change. A field that
# it lacks merely compresses less well.
_DICTIONARY = (
    (files(__package__) / "packing_dictionary.txt").read_text("ascii").replace("\n", "").encode()
)


def pack(whole: dict[str, Any], readable: Fields, base: bytes = b"") -> tuple[str, bytes]:
    """Returns the readable fields as JSON, and the rest. It takes those fields out of `whole`.

    What the rest repeats of the text `base` takes next to no space, and needs it to be unpacked.
    """
    taken = _take(whole, readable)
    compressor = zlib.compressobj(zdict=_DICTIONARY + base)
    packed = compressor.compress(to_json(whole)) + compressor.flush()
    return compact_json(taken), packed


def unpack(
    readable: dict[str, Any], packed_base64: str | None, base: bytes = b""
) -> dict[str, Any]:
    if packed_base64 is None:
        return readable
    whole = parse_object(decompress(base64.b64decode(packed_base64), base))
    _put_back(whole, readable)
    return whole


def decompress(packed: bytes, base: bytes = b"") -> bytes:
    """The stream has a checksum of its dictionary, so a wrong base is an error."""
    return zlib.decompressobj(zdict=_DICTIONARY + base).decompress(packed)


def parse_object(text: str | bytes) -> dict[str, Any]:
    """Faster than the standard parser. Only keys are cached, since values may be personal."""
    parsed: dict[str, Any] = from_json(text, cache_strings="keys")
    return parsed


def compact_json(value: object) -> str:
    """Spelled as pydantic spells it, since erasure searches the text."""
    return to_json(value).decode()


def _take(source: dict[str, Any], wanted: Fields) -> dict[str, Any]:
    """An empty value stays behind, where it costs less. SQL sees a null in its place."""
    if "*" in wanted:
        wanted = dict.fromkeys(source, wanted["*"])
    taken = {}
    for name, within in wanted.items():
        if not source.get(name):
            continue
        if value := (source.pop(name) if within is None else _take(source[name], within)):
            taken[name] = value
    return taken


def _put_back(target: dict[str, Any], taken: dict[str, Any]) -> None:
    for name, value in taken.items():
        if name in target:
            _put_back(target[name], value)
        else:
            target[name] = value
