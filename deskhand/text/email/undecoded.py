"""Recognises a mail body that its source passed on without decoding it."""

import base64
import binascii
import re

_SAMPLE_LENGTH = 20_000
_FENCED = re.compile(r"^```.*?^```", re.S | re.M)
# ISO 2022 switches to Japanese, Korean or Chinese with these. Terminal colours start with ESC [.
_CHARSET_ESCAPE = re.compile(r"\x1b\$[@-B(-+]")
_BOUNDARY = r"--\S{1,80}\r?\n"
_HEADER = r"[\w-]{1,60}:.*\n(?:[ \t].*\n)*+"
# At most a preamble comes first. Headers that are pasted below a question are material.
_RAW_MIME = re.compile(
    rf"\s*+(?:(?:.*\bMIME\b.*\n\s*+)?{_BOUNDARY})?(?:{_HEADER})*?"
    r"(?:content-type: *(?:multipart/|text/\w+;\s*charset)|content-transfer-encoding:"
    r"|mime-version:)",
    re.I,
)
_ENCODED_WORDS = re.compile(r"(?:\s*+=\?[\w*-]{1,40}\?[bq]\?[^?\s]*\?=)++\s*", re.I)
_BASE64_LINE = re.compile(r"[A-Za-z0-9+/]+={0,2}")
_MIN_BASE64_LENGTH = 16
_LINK = re.compile(r"\S*://\S*")
_ESCAPED_UTF8 = re.compile(r"=[C-F][0-9A-F](?:=[89AB][0-9A-F])+")
# An escaped letter inside a word, an escaped space or line end, or a soft break in a full line.
_ESCAPE = re.compile(
    r"[A-Za-z]=[89A-F][0-9A-F][a-z]|=(?:20|09|0D)\r?$|=0D=0A|^.{69,}[^=]=\r?$", re.M
)


def is_undecoded(text: str) -> bool:
    """Judged by structure, and never by the words."""
    text = _FENCED.sub("", text[:_SAMPLE_LENGTH])
    return bool(
        _CHARSET_ESCAPE.search(text)
        or _RAW_MIME.match(text)
        or _ENCODED_WORDS.fullmatch(text)
        or _is_base64(text)
        or _is_quoted_printable(text)
    )


def _is_base64(text: str) -> bool:
    """Only if the whole text is, since a question that merely holds a token is readable."""
    lines = text.split()
    joined = "".join(lines)
    widths = {len(line) for line in lines[:-1]}
    if len(joined) < _MIN_BASE64_LENGTH or len(widths) > 1 or not _BASE64_LINE.fullmatch(joined):
        return False
    if len(lines[0]) >= 60 and len(lines) > 1:
        return True
    try:
        decoded = base64.b64decode(joined, validate=True).decode()
    except (binascii.Error, UnicodeDecodeError):
        return False
    # An id or a long word is in the alphabet too, but does not decode to text.
    return "".join(decoded.split()).isprintable()


def _is_quoted_printable(text: str) -> bool:
    prose = "\n".join(
        _LINK.sub("", line) if "://" in line and len(line) < 1_000 else line
        for line in text.split("\n")
        if " " in line or "=" in line[:-2]
    )
    return bool(_ESCAPED_UTF8.search(prose)) or len(_ESCAPE.findall(prose)) >= 2
