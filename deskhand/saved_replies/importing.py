"""Makes saved replies of macros, and keeps what the team has changed here since."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Literal

from deskhand.connectors.contract import Macro
from deskhand.domain.base import storable
from deskhand.domain.errors import InputError
from deskhand.domain.models import Encoder
from deskhand.handlers.intake.skipped_rows import Skipped, quoted
from deskhand.ingestion.readers.macros import read_macros
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.saved_replies.placeholders import blanks_in, translate
from deskhand.saved_replies.suggestions import saved_vectors
from deskhand.store.auth.audit import COMMAND_LINE
from deskhand.store.database import Database
from deskhand.store.repositories.saved_replies import Library, SavedReplies, StoredReply
from deskhand.templates.saved_replies import MAX_LENGTH, MAX_NAME_LENGTH, MAX_REPLIES

Outcome = Literal["added", "updated", "unchanged", "removed", "replaced", "kept", "left out"]
"""`replaced` and `kept` are for replies edited here, and `left out` for those removed here."""

_TOO_MANY = (
    f"There can be {MAX_REPLIES:,} saved replies, and this makes more. Nothing was imported."
)


@dataclass
class ImportReport:
    names: dict[Outcome, list[str]] = field(default_factory=lambda: defaultdict(list))
    blanks: dict[str, list[str]] = field(default_factory=dict)
    """What agents will have to fill in, by the name of each reply that was stored."""
    skipped: list[Skipped] = field(default_factory=list)


@dataclass(frozen=True)
class MacroImporter:
    database: Database
    encoder: Encoder
    tenant: str
    replace_edited: bool = False

    def from_file(self, file: Path, options: ReadOptions) -> ImportReport:
        report = self.add(read_macros(file, options), file.name)
        if not (report.skipped or any(report.names.values())):
            raise InputError(f"{file} holds no macros.")
        return report

    def from_connection(self, name: str, macros: Iterable[Macro]) -> ImportReport:
        """Takes all its macros, and removes the saved replies of those that it no longer has."""
        return self.add(macros, f"the connection {name}", name)

    def add(
        self, macros: Iterable[Macro | Skipped], source: str, connection: str | None = None
    ) -> ImportReport:
        """`source` is for the audit trail."""
        report, replies = ImportReport(), SavedReplies(self.database)
        incoming, listed = _translated(macros, connection, report)
        with replies.importing(self.tenant, COMMAND_LINE, source) as library:
            merge = _Merge(library, report, self.replace_edited)
            # An empty list more likely means that the account has lost a permission.
            if connection and listed:
                merge.remove_unlisted(connection, listed)
            merge.add(incoming)
            if sum(not each.is_removed for each in library.by_name.values()) > MAX_REPLIES:
                raise InputError(_TOO_MANY)
        # Encoded now, so that the next agent to open a ticket does not wait for it.
        saved_vectors(replies, self.encoder, self.tenant)
        return report


def _translated(
    macros: Iterable[Macro | Skipped], connection: str | None, report: ImportReport
) -> tuple[list[StoredReply], set[str]]:
    """Those that can be stored, and the ids of all."""
    replies: dict[object, StoredReply] = {}
    listed = set()
    for macro in macros:
        if isinstance(macro, Skipped):
            report.skipped.append(macro)
            continue
        listed.add(macro.id)
        try:
            reply = _as_reply(macro, connection)
        except ValueError as error:
            place = f"{connection}, macro {quoted(macro.name)}" if connection else macro.id
            report.skipped.append(Skipped(place, str(error)))
        else:
            replies.setdefault(reply.remote_id or reply, reply)
        if len(replies) > MAX_REPLIES:
            raise InputError(_TOO_MANY)
    return list(replies.values()), listed


def _as_reply(macro: Macro, connection: str | None) -> StoredReply:
    name = " ".join(storable(macro.name).split())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise ValueError(f"its name needs 1 to {MAX_NAME_LENGTH} characters")
    text = translate(storable(macro.text)) if len(macro.text) <= MAX_LENGTH else ""
    if not 0 < len(text) <= MAX_LENGTH:
        raise ValueError(f"its reply needs 1 to {MAX_LENGTH:,} characters")
    return StoredReply(name, text, connection, connection and macro.id, imported_text=text)


class _Merge:
    def __init__(self, library: Library, report: ImportReport, replace_edited: bool) -> None:
        self._stored, self._renamed = library.by_name, library.renamed
        self._report, self._replace_edited = report, replace_edited
        self._claimed: set[str] = set()

    def remove_unlisted(self, connection: str, listed: set[str]) -> None:
        for name, old in list(self._stored.items()):
            if old.connection != connection or old.remote_id in listed:
                continue
            if old.is_removed:
                del self._stored[name]
            elif old.is_edited and not self._replace_edited:
                self._report.names["kept"].append(name)
            else:
                del self._stored[name]
                self._report.names["removed"].append(name)

    def add(self, incoming: list[StoredReply]) -> None:
        by_id = {(e.connection, e.remote_id): e for e in self._stored.values() if e.connection}
        for new in incoming:
            old = by_id.get((new.connection, new.remote_id)) if new.connection else None
            name = next(each for each in _numbered(new.name) if self._is_free(each, new, old))
            self._claimed.add(name)
            if old and old.name != name:
                del self._stored[old.name]
                self._renamed[old.name] = name
            self._store(new._replace(name=name), old or self._stored.get(name))

    def _is_free(self, name: str, new: StoredReply, old: StoredReply | None) -> bool:
        """Whether this macro may have the name, and so stand for the reply that has it now."""
        if name in self._claimed:
            return False
        if (holder := self._stored.get(name)) is None or holder == old:
            return True
        # A file may repeat a connection's macro, but is not allowed to overwrite it.
        is_repeat = not new.connection and holder.imported_text == new.text
        return old is None and (holder.connection is None or is_repeat)

    def _store(self, new: StoredReply, old: StoredReply | None) -> None:
        outcome = self._outcome(new, old)
        if old and not new.connection:
            new = new._replace(connection=old.connection, remote_id=old.remote_id)
        if old and outcome in ("kept", "left out"):
            new = new._replace(text=old.text, is_removed=old.is_removed)
        elif outcome != "unchanged" and (blanks := blanks_in(new.text)):
            self._report.blanks[new.name] = blanks
        self._stored[new.name] = new
        self._report.names[outcome].append(new.name)

    def _outcome(self, new: StoredReply, old: StoredReply | None) -> Outcome:
        if old is None:
            return "added"
        if old.text == new.text:
            return "unchanged" if old.name == new.name else "updated"
        if not old.is_edited:
            return "updated"
        if self._replace_edited:
            return "replaced"
        return "left out" if old.is_removed else "kept"


def _numbered(name: str) -> Iterator[str]:
    """A helpdesk lets two macros have one name."""
    yield name
    yield from (f"{name[: MAX_NAME_LENGTH - 7]} ({number})" for number in count(2))
