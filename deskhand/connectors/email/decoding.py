"""Decodes the bodies and headers of a mail by their charset labels."""

import codecs
import re
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header

from deskhand.text.encoding import detect_encoding

# Senders name the small standard and write in its superset.
_SUPERSETS = {
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "cp950",
    "euc_kr": "cp949",
    "shift_jis": "cp932",
    "iso2022_jp": "iso2022_jp_ext",
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "tis-620": "cp874",
}
_ALIASES = {"windows-874": "cp874", "windows-31j": "cp932", "iso-8859-8-i": "iso8859-8"}
_CHARSET = re.compile(r"utf|iso|cp|gb|big5|euc|shift|koi|mac|tis|hz|johab")
_ENCODED_WORDS = re.compile(r"(?:=\?[^?\s]{1,40}\?[bqBQ]\?[^?]{0,2000}\?=(?:\s+(?==\?))?)+")
_OTHER_CHARSETS = ("utf_16", "shift_jis", "gb2312", "big5", "euc_kr", "cp1251", "cp1253", "cp1256")


def decode(data: bytes, label: str | None) -> str:
    """A label is wrong if the bytes are invalid under it, or are UTF-8 beyond ASCII."""
    labelled = _codec(label) or "utf-8"
    for codec in (labelled,) if data.isascii() else ("utf-8", labelled):
        with suppress(UnicodeError):
            return data.decode(codec).removeprefix("\ufeff")
    return data.decode(detect_encoding(data, ["cp1252"], _OTHER_CHARSETS), "replace")


def header_text(raw: str, label: str | None = None) -> str:
    """A header on one line. It may hold encoded words, or raw bytes in the body's charset."""
    unfolded = raw if raw.isascii() else decode(raw.encode("utf-8", "surrogateescape"), label)
    return " ".join(_ENCODED_WORDS.sub(_decoded_words, " ".join(unfolded.split())).split())


def _decoded_words(words: re.Match[str]) -> str:
    try:
        parts = decode_header(words[0])
    except (HeaderParseError, ValueError):
        return words[0]
    return "".join(part if isinstance(part, str) else decode(part, label) for part, label in parts)


def _codec(label: str | None) -> str | None:
    name = (label or "").lower().partition("*")[0].removeprefix("x-")
    try:
        codec = codecs.lookup(_ALIASES.get(name, name)).name
    except (LookupError, ValueError):
        return None
    # Python also has codecs that are no charsets, such as zlib and punycode.
    return _SUPERSETS.get(codec, codec) if _CHARSET.match(codec) else None
