"""Which encoding a file is in. A doubtful one is never guessed: its rows are reported."""

import codecs
import re
from typing import IO

from deskhand.domain.errors import InputError

UNDECODABLE = (
    "has bytes that are not valid text; name the file's encoding, as in --encoding cp1251, "
    "or save it as UTF-8"
)

_SAMPLE_SIZE = 64_000
_ENOUGH_TO_DETECT = 100
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_DETECTABLE = [
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "koi8_r"),
    *("cp932", "euc_jp", "gb18030", "big5", "cp949"),
]
_DECLARED = re.compile(rb"<meta[^<>]{0,200}charset=[\"']?([\w-]{1,30})", re.IGNORECASE)
_ESCAPED_BYTE = re.compile("[\udc00-\udcff]")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
# What other code pages look like when read as Windows-1252.
_NOT_WESTERN = re.compile(
    r"[\ufffdþÞýÝðÐÿšžŠŽŸƒ¤¦¨¬¯¸ˆ˜‡‰]|[À-ÿ]{4}|[A-Za-z][¡-¬±-³¶¹-¿]{1,3}[a-z]"
)


def _keep_bytes(error: UnicodeError) -> tuple[str, int]:
    """Like surrogateescape, which gives up on a broken UTF-16 unit."""
    assert isinstance(error, UnicodeDecodeError)
    broken = error.object[error.start : error.end]
    return "".join(chr(0xDC00 + byte) for byte in broken), error.end


KEEP_BYTES = "deskhand-keep-bytes"
codecs.register_error(KEEP_BYTES, _keep_bytes)


def is_undecodable(text: str) -> bool:
    return not text.isascii() and _ESCAPED_BYTE.search(text) is not None


def detect_encoding(stream: IO[bytes], named: str | None) -> str:
    if named and not _is_text_encoding(named):
        raise InputError(f"--encoding {named} is not known; try utf-8, cp1252 or shift_jis")
    head = stream.read(4096)
    marked = next((name for mark, name in _MARKS if head.startswith(mark)), None)
    if known := marked or _unmarked_utf16(head) or named:
        return known
    stream.seek(0)
    sample = _lines_beyond_ascii(stream)
    text = sample.decode("utf-8", KEEP_BYTES)
    broken = len(_ESCAPED_BYTE.findall(text))
    if broken == 0 or _has_utf8_line(text):
        return "utf-8"
    return _declared(head) or _legacy(sample, broken) or "utf-8"


def _is_text_encoding(name: str) -> bool:
    try:
        b"    ".decode(name, KEEP_BYTES)
    except (LookupError, ValueError):
        return False
    return True


def _unmarked_utf16(head: bytes) -> str | None:
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) < max(2, len(head) / 8) or min(even, odd) * 4 > max(even, odd):
        return None
    return "utf-16-le" if odd > even else "utf-16-be"


def _lines_beyond_ascii(stream: IO[bytes]) -> bytes:
    """The first accent may come after a million plain rows."""
    sample = bytearray()
    while len(sample) < _SAMPLE_SIZE and (chunk := stream.read(_SAMPLE_SIZE)):
        chunk += stream.readline(_SAMPLE_SIZE)
        if not chunk.isascii():
            sample += b"".join(line + b"\n" for line in chunk.splitlines() if not line.isascii())
    return bytes(sample)


def _has_utf8_line(text: str) -> bool:
    """A line in another encoding is very seldom valid UTF-8 by chance."""
    lines = text.split("\n")
    valid = sum(len(_NOT_ASCII.findall(line)) for line in lines if not is_undecodable(line))
    broken = len(_ESCAPED_BYTE.findall(text))
    return valid * 10 > broken or len(_NOT_ASCII.findall(text)) > 10 * broken


def _declared(head: bytes) -> str | None:
    match = _DECLARED.search(head)
    name = match[1].decode().lower() if match else ""
    if name in ("iso-8859-1", "latin1"):
        return "cp1252"
    return name if name and not name.startswith("utf") and _is_text_encoding(name) else None


def _legacy(sample: bytes, broken: int) -> str | None:
    strange = len(_NOT_WESTERN.findall(sample.decode("cp1252", "replace")))
    if strange * 50 <= broken:
        return "cp1252"
    if broken < _ENOUGH_TO_DETECT:
        return None
    from charset_normalizer import from_bytes

    best = from_bytes(sample, cp_isolation=_DETECTABLE).best()
    return best.encoding if best and best.chaos < 0.1 else None
