"""A file that can be read more than once, be it standard input, a pipe or gzipped."""

import gzip
import io
import os
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO, cast

from charset_normalizer.utils import identify_sig_or_bom

from deskhand.domain.errors import InputError
from deskhand.handlers.intake.skipped_rows import Skipped
from deskhand.text.encoding import detect_encoding, html_charset

STANDARD_INPUT = Path("-")
MAX_ROW_LENGTH = 32_000_000
TOO_LONG = f"is longer than {MAX_ROW_LENGTH:,} characters; split it"
UNDECODABLE = (
    "has bytes that are not valid text; name the file's encoding, as in --encoding cp1251, "
    "or save it as UTF-8"
)

_GZIP = b"\x1f\x8b"
_HEAD_SIZE = 256_000
_SAMPLE_LINES = 200
_SAMPLE_LINE_SIZE = 8_000
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class InputFile:
    name: str
    """The file's name in messages."""
    path: Path
    """As the user gave it."""
    stored: Path
    """Where its bytes are: `path`, or a temporary copy of a pipe."""
    named_encoding: str | None

    def __post_init__(self) -> None:
        try:
            b"    ".decode(self.named_encoding or "utf-8", "ignore")
        except (LookupError, ValueError):
            raise InputError(
                f"--encoding {self.named_encoding} is not known; try utf-8, cp1252 or shift_jis"
            ) from None

    @property
    def unpacked_name(self) -> Path:
        return Path(self.path.stem if self.path.suffix.lower() == ".gz" else self.path.name)

    @property
    def suffix(self) -> str:
        return self.unpacked_name.suffix.lower()

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        try:
            with self.stored.open("rb") as stream:
                packed = stream.read(2) == _GZIP
                stream.seek(0)
                yield cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if packed else stream
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise self.error("the gzip data is damaged or cut short; copy it again") from error
        except OSError as error:
            raise self.error(f"cannot be read ({error.strerror}); check the path") from error

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        """Every kind of line end reads as a line feed, and an invalid byte as a surrogate."""
        with self.binary() as stream:
            try:
                yield io.TextIOWrapper(stream, self.encoding, "surrogateescape")
            except UnicodeError as error:
                raise self.error(f"is not {self.encoding} text; check --encoding") from error

    def lines(self) -> Iterator[tuple[int, str]]:
        """Numbered lines. One that is too long is cut just past the limit."""
        with self.text() as stream:
            number = 0
            while line := stream.readline(MAX_ROW_LENGTH + 1):
                rest = line
                while len(rest) > MAX_ROW_LENGTH and not rest.endswith("\n"):
                    rest = stream.readline(MAX_ROW_LENGTH + 1)
                number += 1
                # Files joined with `cat` have a byte-order mark at each seam.
                yield number, line.removeprefix("\ufeff")

    @cached_property
    def encoding(self) -> str:
        """A byte-order mark outranks --encoding, which outranks detection."""
        if stated := identify_sig_or_bom(self.magic)[0] or self.named_encoding:
            return stated
        with self.binary() as stream:
            sample = b"".join(islice(_non_ascii_lines(stream), _SAMPLE_LINES))
            stream.seek(0)
            declared = html_charset(stream.read(_HEAD_SIZE))
        # With more candidates the library misreads valid UTF-8, so others need --encoding.
        return detect_encoding(sample, ["utf_8", declared or "cp1252", "cp1252"])

    def encoding_notes(self) -> Iterator[Skipped]:
        """Similar code pages pass for each other, so the user is told of a guess."""
        if not (self.named_encoding or self.encoding.startswith("utf")):
            reason = f"was read as {self.encoding}; if its letters look wrong, use --encoding"
            yield Skipped(self.name, reason, harmless=True)

    @cached_property
    def magic(self) -> bytes:
        with self.binary() as stream:
            return stream.read(1024)

    @cached_property
    def head(self) -> str:
        with self.text() as stream:
            return stream.read(_HEAD_SIZE).removeprefix("\ufeff")

    def error(self, reason: str) -> InputError:
        return InputError(f"{self.name}: {reason}")

    def skipped_for(self, error: InputError) -> Skipped:
        """Among many files, an error in one is only a reason to skip that file."""
        return Skipped(self.name, str(error).removeprefix(self.name).lstrip(":, "))

    def check_unpacked_size(self, limit: int) -> None:
        """A small Office file can unpack to gigabytes."""
        with self.binary() as stream, zipfile.ZipFile(stream) as archive:
            if sum(member.file_size for member in archive.infolist()) > limit:
                raise self.error(f"unpacks to more than {limit // 10**6} MB; split it")


def _non_ascii_lines(stream: IO[bytes]) -> Iterator[bytearray]:
    """The first accent may come after a million plain rows. A long line comes in pieces."""
    while piece := bytearray(stream.readline(_SAMPLE_LINE_SIZE)):
        # Half a character would make UTF-8 look invalid.
        while not piece[-1:].isascii() and (byte := stream.read(1)):
            piece += byte
        if not piece.isascii():
            yield piece


def is_undecodable(text: str) -> bool:
    return not text.isascii() and _ESCAPED_BYTE.search(text) is not None


@contextmanager
def open_source(path: Path, encoding: str | None) -> Iterator[InputFile]:
    source = InputFile(_printable(path), path, path, encoding)
    if is_folder(path):
        raise source.error("is a folder; name a file")
    with ExitStack() as stack:
        if path == STANDARD_INPUT:
            source = InputFile("standard input", path, _spool(sys.stdin.buffer, stack), encoding)
        elif os.path.exists(path) and not path.is_file():  # noqa: PTH110 (never raises)
            try:
                stored = _spool(stack.enter_context(path.open("rb")), stack)
            except OSError as error:
                raise source.error(f"cannot be read ({error.strerror})") from error
            source = InputFile(source.name, path, stored, encoding)
        yield source


def _spool(stream: IO[bytes], stack: ExitStack) -> Path:
    copy = stack.enter_context(tempfile.NamedTemporaryFile(prefix="deskhand-"))  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    copy.flush()
    return Path(copy.name)


def _printable(path: Path) -> str:
    return os.fsencode(path).decode("utf-8", "replace")


def is_folder(path: Path) -> bool:
    return path != STANDARD_INPUT and os.path.isdir(path)  # noqa: PTH112 (never raises)


def walk(folder: Path, encoding: str | None) -> Iterator[InputFile | Skipped]:
    """Every file under the folder, sorted, without hidden ones and Office's lock files."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        yield Skipped(_printable(folder), f"cannot be read ({error.strerror})")
        return
    for entry in entries:
        path = folder / entry.name
        if entry.name.startswith((".", "~$", "__MACOSX")):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from walk(path, encoding)
        elif os.path.isfile(path):  # noqa: PTH113 (never raises)
            yield InputFile(_printable(path), path, path, encoding)
        else:
            yield Skipped(_printable(path), "is not a plain file or folder; name it by itself")
