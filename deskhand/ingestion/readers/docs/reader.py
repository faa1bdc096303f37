"""Docs out of a file or a folder, as Markdown or plain text."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from deskhand.domain.base import digest, storable
from deskhand.domain.documents import SourceDocument
from deskhand.domain.errors import InputError
from deskhand.handlers.intake.cell_values import as_identifier, as_text, tidy
from deskhand.handlers.intake.columns import Columns, Row, snake_case
from deskhand.handlers.intake.dates import DateReader
from deskhand.handlers.intake.skipped_rows import Skipped, quoted, reason_for
from deskhand.ingestion.readers.docs.addresses import Site, with_working_links
from deskhand.ingestion.readers.docs.audience import find_banner, find_restricted_path
from deskhand.ingestion.readers.docs.conversion import convert_cell, convert_file
from deskhand.ingestion.readers.docs.metadata import (
    ALIASES,
    LIST_NAMES,
    DocumentBuilder,
    normalized_text,
    title_of,
    with_front_matter,
    with_metadata_lifted,
)
from deskhand.ingestion.readers.formats.detection import detect_format
from deskhand.ingestion.readers.formats.tables import has_header
from deskhand.ingestion.readers.input_file import (
    STANDARD_INPUT,
    InputFile,
    is_folder,
    open_source,
    walk,
)
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.ingestion.readers.rows import RowReader
from deskhand.text.markup.content import DocContent, is_navigation, without_boilerplate

_TABLE_SUFFIXES = (".csv", ".tsv")
_DOC_SUFFIXES = {
    *(".md", ".markdown", ".mdx", ".txt", ".text", ".rst", ".adoc", ".html", ".htm", ".xhtml"),
    *(".pdf", ".docx", ".doc", ".rtf", ".odt", ".xlsx", ".xls", ".json", ".jsonl", ".ndjson"),
    *_TABLE_SUFFIXES,
}
_ASSET_SUFFIXES = {
    *(".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".ico", ".mp4", ".css", ".js", ".map"),
    *(".woff", ".woff2", ".ttf", ".db"),
}

_Found = tuple[str, SourceDocument] | Skipped
"""A doc comes with its place, for the message about a second one with its id."""


@dataclass(frozen=True)
class _File:
    source: InputFile
    given: Path
    """The path that the user named: this file, or a folder above it."""

    @property
    def default_id(self) -> str:
        if self.source.path == STANDARD_INPUT:
            return f"stdin-{digest(self.source.magic)[:8]}"
        name = self.source.unpacked_name
        stem = name.stem if self.source.suffix in _DOC_SUFFIXES else name.name
        path = self.source.path.relative_to(self.given).parent / stem
        return tidy(storable(path.as_posix()))

    @property
    def site_path(self) -> str | None:
        if self.source.path == STANDARD_INPUT:
            return None
        folder = self.source.path.relative_to(self.given).parent
        return str(storable((folder / self.source.unpacked_name.name).as_posix()))

    @property
    def privacy_hint(self) -> str | None:
        path = self.source.path
        return None if path == STANDARD_INPUT else find_restricted_path(path, self.given)


def read_documents(
    path: Path, options: ReadOptions, named: set[str] | None = None
) -> Iterator[SourceDocument | Skipped]:
    """`named` gains the id of every doc that is met, including those that are skipped."""
    reader = _Reader(options, set() if named is None else named)
    if is_folder(path):
        yield from _with_distinct_ids(reader.linked(reader.folder(path)))
        return
    with open_source(path, options.encoding) as source:
        yield from _with_distinct_ids(reader.linked(reader.file(_File(source, path))))


def _with_distinct_ids(found: Iterable[_Found]) -> list[SourceDocument | Skipped]:
    """Of two docs with one id, the later dated stays, or else the first."""
    items: list[SourceDocument | Skipped] = []
    kept: dict[str, tuple[int, str, SourceDocument]] = {}
    for item in found:
        if isinstance(item, Skipped):
            items.append(item)
            continue
        place, document = item
        position, first_place, first = kept.setdefault(document.id, (len(items), place, document))
        if first is document:
            items.append(document)
        elif first.updated_at and document.updated_at and first.updated_at < document.updated_at:
            items[position] = _duplicate_id(first_place, first, place, document)
            kept[document.id] = len(items), place, document
            items.append(document)
        else:
            items.append(_duplicate_id(place, document, first_place, first))
    return items


def _duplicate_id(
    place: str, document: SourceDocument, kept_place: str, kept: SourceDocument
) -> Skipped:
    is_older = document.updated_at and kept.updated_at and document.updated_at < kept.updated_at
    if is_older and document.title == kept.title:
        return Skipped(place, f"is an older version of {kept_place}", harmless=True)
    reason = f"has the id {quoted(document.id)}, like {kept_place}; give one another `id`"
    return Skipped(place, reason)


class _Reader:
    def __init__(self, options: ReadOptions, named: set[str]) -> None:
        self._named = named
        self._options = options
        self._columns = Columns(ALIASES, options.columns, [("text",)], LIST_NAMES)
        self._site = Site(options.base_url) if options.base_url else None
        self._paths: dict[str, str | None] = {}
        """The file of each doc that has one to itself, by the doc's place."""

    def linked(self, found: Iterable[_Found]) -> Iterator[_Found]:
        """A link to a file leads to that file's own address, so all files are read first."""
        items = list(found)
        docs = (item for item in items if not isinstance(item, Skipped))
        urls = {
            path: doc.url for place, doc in docs if (path := self._paths.get(place)) and doc.url
        }
        for item in items:
            if isinstance(item, Skipped):
                yield item
            else:
                place, doc = item
                text = with_working_links(
                    doc.text, self._paths.get(place), doc.url, self._site, urls
                )
                yield place, doc.model_copy(update={"text": text})

    def _published(self, document: SourceDocument, row: Row, path: str | None) -> SourceDocument:
        if self._site is None:
            return document
        slug = as_identifier(row.by_key.get("slug"), "slug")
        return document.model_copy(update={"url": self._site.url(path, document.url, slug)})

    def folder(self, folder: Path) -> Iterator[_Found]:
        is_empty = True
        for source in walk(folder, self._options.encoding):
            is_empty = False
            if isinstance(source, Skipped):
                yield source
            elif {"drafts", "_drafts"} & set(map(str.lower, source.path.relative_to(folder).parts)):
                yield Skipped(source.name, "is in a folder of drafts", harmless=True)
            elif source.suffix and source.suffix not in _DOC_SUFFIXES:
                reason = "is not a kind of doc; name it by itself if it is one"
                yield Skipped(source.name, reason, harmless=source.suffix in _ASSET_SUFFIXES)
            else:
                try:
                    yield from self.file(_File(source, folder))
                except InputError as error:
                    yield source.skipped_for(error)
        if is_empty:
            raise InputError(f"{folder}: holds no files; check the path")

    def file(self, file: _File) -> Iterator[_Found]:
        if self._holds_rows(file.source):
            yield from self._rows(file)
            return
        self._named.add(file.default_id)
        try:
            yield from self._single_document(file, convert_file(file.source))
        except ValueError as error:
            raise file.source.error(reason_for(error)) from error

    def _holds_rows(self, source: InputFile) -> bool:
        kind = detect_format(source)
        if kind != "text":
            return kind in ("json", "xlsx")
        if source.suffix in (*_TABLE_SUFFIXES, ".xlsx", ".xls", ".json", ".jsonl", ".ndjson"):
            return True
        return source.suffix in ("", ".txt") and has_header(source, self._columns)

    def _builder(self, columns: Columns, dates: DateReader) -> DocumentBuilder:
        return DocumentBuilder(columns, dates, self._options.tenant, self._named)

    def _single_document(self, file: _File, page: DocContent) -> Iterator[_Found]:
        name = file.source.name
        described = with_metadata_lifted(Row(name, page.metadata, ""))
        text, had_boilerplate = without_boilerplate(normalized_text(page.text))
        if is_navigation(text):
            yield Skipped(name, "is navigation: links and little else", harmless=True)
            return
        columns = Columns(ALIASES, {}, (), ())
        builder = self._builder(columns, DateReader(self._options.day_first, lambda: [described]))
        title = snake_case(Path(file.default_id).name).replace("_", " ").capitalize()
        hint = file.privacy_hint or find_banner(*page.margins)
        built = builder.build(described, text, file.default_id, title, hint)
        self._paths[name] = path = file.site_path
        yield (
            built if isinstance(built, Skipped) else (name, self._published(built, described, path))
        )
        if detect_format(file.source) not in ("pdf", "docx"):
            yield from file.source.encoding_notes()
        if page.lost:
            yield Skipped(name, page.lost)
        dropped = (*page.dropped, "boilerplate") if had_boilerplate else page.dropped
        if dropped and isinstance(built, SourceDocument):
            yield Skipped(name, f"was read without its {', '.join(dropped)}", harmless=True)

    def _rows(self, file: _File) -> Iterator[_Found]:
        rows = RowReader(file.source, self._columns)
        dates = DateReader(
            self._options.day_first, lambda: map(with_metadata_lifted, rows.readable())
        )
        builder = self._builder(self._columns, dates)
        file_id, file_hint = file.default_id, file.privacy_hint

        def convert(row: Row) -> _Found:
            written = as_text(self._columns.get(row, "text"), "text")
            page = convert_cell(written, title_of(self._columns, row))
            described = with_front_matter(row, page.metadata)
            margins = (*page.margins, *(v for v in row.surroundings.values() if type(v) is str))
            hint = file_hint or find_banner(*margins)
            # From the question, so that rows can be added and answers edited.
            row_id = f"{file_id}/{digest(self._columns.get(described, 'title') or written)[:8]}"
            built = builder.build(described, normalized_text(page.text), row_id, "", hint)
            if isinstance(built, Skipped):
                return built
            return row.place, self._published(built, described, None)

        return rows.converted(convert)
