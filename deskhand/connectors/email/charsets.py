"""Turns the bytes of a mail into text, whatever charset it claims."""

import codecs
import re
from email.errors import HeaderParseError
from email.header import decode_header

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
_RUN_OF_HIGH_BYTES = re.compile(rb"[\x80-\xff]{4}|\x82[\x9f-\xf1]")
_BYTE_PAIR = re.compile(rb"[\x81-\xfe].", re.S)
# The library confuses these in a sentence or two. Each has a block that everyday text keeps to:
# hiragana, Hangul, or the first level of Chinese characters.
_EAST_ASIAN = (
    ("cp932", re.compile(rb"\x82[\x9f-\xf1]"), 0.2),
    ("euc_jp", re.compile(rb"\xa4[\xa1-\xf3]"), 0.25),
    ("cp949", re.compile(rb"[\xb0-\xc8][\xa1-\xfe]"), 0.95),
    ("gb18030", re.compile(rb"[\xa1\xa3\xb0-\xd7][\xa1-\xfe]"), 0.9),
)
_BOMS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_SAMPLE = 20_000


def decode(data: bytes, label: str | None) -> str:
    """The label is believed unless the bytes contradict it."""
    if data.isascii() and b"\x1b$B" in data:
        # ISO-2022-JP under any label. Windows adds signs such as ① that only its successor has.
        return _japanese(data)
    for codec in _candidates(data, _codec(label)):
        try:
            return data.decode(codec)
        except UnicodeError:
            continue
    return data.decode(_best_effort(data, _codec(label)), "replace")


def header_text(raw: str, label: str | None = None) -> str:
    """A header on one line. It may hold encoded words, or raw bytes in the body's charset."""
    unfolded = " ".join(decode(raw.encode("utf-8", "surrogateescape"), label).split())
    return " ".join(_ENCODED_WORDS.sub(_decoded_words, unfolded).split())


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


def _japanese(data: bytes) -> str:
    try:
        return data.decode("iso2022_jp_ext")
    except UnicodeError:
        return data.replace(b"\x1b$B", b"\x1b$(Q").decode("iso2022_jp_2004", "replace")


def _candidates(data: bytes, labelled: str | None) -> list[str]:
    if data.startswith(_BOMS):
        return ["utf-16"]
    if labelled and labelled.startswith(("iso2022", "utf-16", "utf-32", "utf-7", "hz")):
        return [labelled, "utf-8-sig"]
    # Other charsets hardly ever form valid UTF-8 by chance, so that is tried first.
    if not labelled or (labelled == "cp1252" and _is_not_western(data)):
        return ["utf-8-sig"]
    return ["utf-8-sig", labelled]


def _is_not_western(data: bytes) -> bool:
    """Western text has an accent here and there, not whole words of them."""
    return len(_RUN_OF_HIGH_BYTES.findall(data[:_SAMPLE])) >= 2


def _best_effort(data: bytes, labelled: str | None) -> str:
    sample = data[:_SAMPLE]
    for codec in filter(None, (labelled, "utf-8")):
        text = sample.decode(codec, "replace")
        damaged = text.count("\ufffd")
        if codec != "cp1252" and damaged * 5 < sum(not letter.isascii() for letter in text):
            return codec
    if not _is_not_western(data):
        return "cp1252"
    return _detected(sample)


def _detected(sample: bytes) -> str:
    pairs = _BYTE_PAIR.findall(sample)
    for codec, commonest, share in _EAST_ASIAN:
        is_typical = sum(bool(commonest.match(pair)) for pair in pairs) > share * len(pairs)
        if is_typical and "\ufffd" not in sample.decode(codec, "replace")[:-1]:
            return codec

    from charset_normalizer import from_bytes

    # Short samples fit many charsets, so only those in common use for mail are considered.
    usual = ["gb18030", "cp932", "euc_jp", "cp949", "big5", "cp1251", "koi8_r", "cp1253"]
    usual += ["cp1255", "cp1256", "cp874", "cp1250", "cp1252"]
    whole_lines = sample.rpartition(b"\n")[0] if len(sample) == _SAMPLE else sample
    best = from_bytes(whole_lines or sample, cp_isolation=usual).best()
    return best.encoding if best else "cp1252"
