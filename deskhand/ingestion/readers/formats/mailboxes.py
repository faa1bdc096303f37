"""The messages in an .eml file, an mbox, or a folder of them."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from email import policy
from email.parser import BytesHeaderParser
from pathlib import Path
from typing import IO, Any

from deskhand.domain.errors import InputError
from deskhand.handlers.intake.skipped_rows import Skipped
from deskhand.ingestion.readers.formats.detection import detect_format
from deskhand.ingestion.readers.input_file import InputFile, walk

MAX_MESSAGE_SIZE = 50_000_000

# A separator has a time in it, which tells it from a sentence that the writer left unescaped.
_SEPARATOR = re.compile(rb"From \S++ [^\n]{0,40}?\d:\d\d|From (?:-|\S+@\S+|MAILER-DAEMON)\s*$")
_ESCAPED_FROM = re.compile(rb">+From ")


@dataclass(frozen=True)
class Mail:
    place: str
    raw: bytes
    folder: str
    """The name of the mail folder: an mbox's own, or that of the folder around an .eml."""

    def labels(self, named_headers: Mapping[str, str]) -> dict[str, Any]:
        """By field, the headers that --column names. The intent defaults to the folder's name."""
        headers = BytesHeaderParser(policy=policy.default).parsebytes(self.raw)
        return {"intent": self.folder} | {k: headers.get(name) for k, name in named_headers.items()}


def holds_mail(source: InputFile) -> bool:
    return detect_format(source) in ("eml", "mbox") or source.suffix == ".eml"


def read_mail(source: InputFile) -> Iterator[Mail]:
    is_mbox = detect_format(source) == "mbox"
    folder = source.unpacked_name.stem if is_mbox else _folder_around(source.path)
    is_wide = re.match(r"utf.?(?:16|32)", source.encoding, re.IGNORECASE)
    with source.binary() as stream:
        if not is_mbox:
            raw = stream.read(MAX_MESSAGE_SIZE + 1)
            if is_wide:
                raw = raw.decode(source.encoding, "replace").encode()
            yield Mail(source.name, raw.removeprefix(BOM_UTF8).lstrip(), folder)
            return
        if is_wide:
            raise source.error("is a mailbox saved as UTF-16; save it as UTF-8")
        for number, raw in _split(stream):
            yield Mail(f"{source.name}, line {number}", raw, folder)


def _folder_around(path: Path) -> str:
    folder = path.absolute().parent
    is_maildir = folder.name in ("cur", "new") and (folder.parent / "cur").is_dir()
    return folder.parent.name if is_maildir else folder.name


def read_mail_folder(folder: Path) -> Iterator[Mail | Skipped]:
    found = False
    for source in walk(folder, None):
        if isinstance(source, Skipped):
            yield source
            continue
        try:
            if holds_mail(source):
                found = True
                yield from read_mail(source)
            else:
                yield Skipped(source.name, "is not e-mail; name it by itself to have it read")
        except InputError as error:
            yield source.skipped_for(error)
    if not found:
        raise InputError(f"{folder}: holds no .eml or mbox file; name the file to be read")


def _split(stream: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    start, message = 0, bytearray()
    lines = iter(lambda: stream.readline(MAX_MESSAGE_SIZE), b"")
    for number, line in enumerate(lines, start=1):
        if not start and line.removeprefix(BOM_UTF8).startswith(b"From "):
            start = number
        elif start and _SEPARATOR.match(line[:300]):
            yield start, _without_last_blank_line(message)
            start, message = number, bytearray()
        elif start and len(message) <= MAX_MESSAGE_SIZE:
            message += line[1:] if _ESCAPED_FROM.match(line) else line
    yield start, _without_last_blank_line(message)


def _without_last_blank_line(message: bytearray) -> bytes:
    """That line belongs to the mbox, so the message equals its .eml without it."""
    for ending in (b"\r\n", b"\n"):
        if message.endswith(b"\n" + ending):
            return bytes(message[: -len(ending)])
    return bytes(message)
