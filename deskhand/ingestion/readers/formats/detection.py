"""What a file holds, judged by its content first, because extensions are often wrong."""

import re
import zipfile
from typing import Literal

from deskhand.ingestion.readers.input_file import InputFile

Format = Literal["xlsx", "docx", "pdf", "html", "json", "mbox", "eml", "text"]

_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_PREAMBLE = r"(?:\s|//[^\n]*+|```[^\n]*+)*+"
_JSON = re.compile(_PREAMBLE + r'(?:\[\s*+(?:\{|\]\s*+\Z)|\{\s*+["}])')
_JSON_LINE = re.compile(r'^\{"[^\n]*\}$', re.MULTILINE)
_HTML = re.compile(r"\s*+(?:<\?xml[^>]*+>\s*+)?<(?:!doctype\s+html|html|head|body)\b", re.I)
_MBOX = re.compile(r"\s*+From \S++[^\n]*+\n[!-9;-~]++:")
_HEADER_BLOCK = re.compile(r"\s*+(?:[A-Za-z][\w-]*+:[^\n]*+\n(?:[ \t][^\n]*+\n)*+)++\n")
_MAIL_HEADER = re.compile(r"^(?:from|received|message-id|mime-version):", re.I | re.MULTILINE)
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x19]")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")


def detect_format(source: InputFile) -> Format:
    if source.magic.startswith(b"PK\x03\x04"):
        return _office_format(source)
    if source.magic.lstrip().startswith(b"%PDF-"):
        return "pdf"
    if source.magic.startswith(_OLD_OFFICE):
        raise source.error(
            "is an old or password-protected Office file; save it as .xlsx or .docx, unprotected"
        )
    if source.magic.startswith(b"{\\rtf"):
        raise source.error("is RTF; save it as .docx or plain text")
    return _text_format(source)


def starts_as_json(text: str) -> bool:
    return _JSON.match(text) is not None


def _text_format(source: InputFile) -> Format:
    head = source.head
    if head.count("\0") > 2 + len(head) / 8:
        raise source.error(
            "is not text, or is UTF-16 with no byte-order mark; "
            "export it again, or use --encoding utf-16-le or utf-16-be"
        )
    if starts_as_json(head) and not (source.suffix == ".md" and head.lstrip().startswith("```")):
        return "json"
    if _MBOX.match(head):
        return "mbox"
    if _HTML.match(head):
        return "html"
    headers = _HEADER_BLOCK.match(head)
    if headers and (source.suffix == ".eml" or _MAIL_HEADER.search(headers[0])):
        return "eml"
    # The first line may be the broken one.
    if source.suffix in (*_JSON_SUFFIXES, "") and _JSON_LINE.search(head):
        return "json"
    if source.suffix in _JSON_SUFFIXES and head.lstrip().startswith(("{", "[")):
        return "json"
    if len(_CONTROL.findall(head)) > 2 + len(head) / 50:
        raise source.error("is not text, nor any format that can be read; export it again")
    return "html" if source.suffix in (".html", ".htm") and "<" in head else "text"


def _office_format(source: InputFile) -> Format:
    try:
        with source.binary() as stream, zipfile.ZipFile(stream) as archive:
            folders = {name.partition("/")[0] for name in archive.namelist()}
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise source.error("is damaged or cut short; save it again") from error
    if "xl" in folders:
        return "xlsx"
    if "word" in folders:
        return "docx"
    raise source.error("is an archive, but not .xlsx or .docx; unpack it or save it as one")
