"""Reads macros and canned responses, from a helpdesk's export or from a spreadsheet."""

import html
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from deskhand.connectors.contract import Macro
from deskhand.connectors.helpdesks.macros import from_html, from_markdown
from deskhand.handlers.intake.cell_values import as_flag, as_text, is_absent, is_deleted, tidy
from deskhand.handlers.intake.columns import Columns, Row, key_of
from deskhand.handlers.intake.skipped_rows import Skipped, quoted
from deskhand.ingestion.readers.input_file import open_source
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.ingestion.readers.rows import RowReader
from deskhand.text.csv_cells import unescape_cell

ALIASES = {
    "name": (
        "title name macro_name macro_title template_name reply_name response_name response_title "
        "short_code shortcut label macro template topic subject"
    ),
    # The HTML goes first, because an export's plain version has lost the links.
    "text": (
        "comment_value_html content_html body_html html_body comment_value content text body "
        "body_text reply response reply_text response_text canned_response saved_reply macro_text "
        "comment comment_description message answer snippet template_text html"
    ),
    "actions": "actions",
    "active": "active is_active enabled is_enabled",
    "public": "comment_mode_is_public public is_public comment_mode",
    "private": "private is_private internal is_internal internal_note",
}

_LIST_NAMES = (
    *("macros", "canned_responses", "text_modules", "saved_replies", "replies", "responses"),
    *("templates", "snippets", "payload"),
)
_MARKUP = re.compile(
    r"</(?:p|div|span|a|b|i|u|em|strong|li|[ou]l|h[1-6]|td|font|body)>|<(?:br|p|div|img)\b[^<>]*>",
    re.IGNORECASE,
)
_ENTITY = re.compile(r"&(?:#\d+|#x[\da-f]+|[a-z]+);", re.IGNORECASE)


def read_macros(path: Path, options: ReadOptions) -> Iterator[Macro | Skipped]:
    """Each has its place in the file as its id. Those that no customer should get are skipped."""
    columns = Columns(ALIASES, options.columns, [("text", "actions"), ("name",)], _LIST_NAMES)
    with open_source(path, options.encoding) as source:
        yield from RowReader(source, columns).converted(partial(_macro, columns))


def _macro(columns: Columns, row: Row) -> Macro | Skipped:
    name = " ".join(tidy(as_text(columns.get(row, "name"), "name")).split())
    actions = _actions(columns.get(row, "actions"))
    if why := _why_left_out(columns, row, actions):
        return row.skipped(f"{quoted(name)} {why}", harmless=True)
    if text := _sent_by(actions) or _text(columns, row):
        return Macro(row.place, name, tidy(re.sub(r"\r\n?", "\n", text)))
    if actions or not isinstance(columns.get(row, "actions"), str):
        return row.skipped(f"{quoted(name)} sends no reply", harmless=True)
    raise ValueError("its `actions` are not a list; name the reply with --column text=HEADER")


def _why_left_out(columns: Columns, row: Row, actions: dict[str, Any]) -> str | None:
    cell = partial(columns.get, row)
    if as_flag(cell("active")) is False or is_deleted(row) or row.by_key.get("archiveddatetime"):
        return "is not active"
    public = actions.get("comment_mode_is_public", cell("public"))
    is_note = key_of(str(public)) in ("private", "internal", "internalnote")
    if is_note or as_flag(public) is False or as_flag(cell("private")):
        return "is a private note"
    is_personal = str(row.by_key.get("visibility")).casefold() == "personal"
    if is_personal or row.by_key.get("restrictiontype") == "User":
        return "is one agent's own"
    return None


def _actions(given: Any) -> dict[str, Any]:
    """By name, as Zendesk, Chatwoot and Gorgias list them. A table holds the list as JSON."""
    if isinstance(given, str):
        with suppress(ValueError, RecursionError):
            given = json.loads(given)
    actions: dict[str, Any] = {}
    for each in given if isinstance(given, list) else ():
        match each:
            case {"field": str(name), "value": value} | {"name": str(name), "arguments": value}:
                actions[name] = value
            case {"action_name": str(name), "action_params": list(values)}:
                actions[name] = [*actions.get(name, ()), *values[:1]]
    return actions


def _sent_by(actions: dict[str, Any]) -> str:
    match actions:
        case {"comment_value_html": str(markup)} if markup.strip():
            return from_html(markup)
        # Zendesk's plain comment may be a list of the channel and the text.
        case {"comment_value": str(text) | [*_, str(text)]}:
            return text
        case {"send_message": list(messages)}:
            return from_markdown("\n\n".join(each for each in messages if isinstance(each, str)))
        case {"setResponseText": {"body_html": str(text)} | {"body_text": str(text)}}:
            return _plain(text)
    return ""


def _text(columns: Columns, row: Row) -> str:
    """An export may have a column for HTML and one for plain text, and fill only one."""
    cells = {key: value for key, value in row.by_key.items() if not is_absent(value)}
    text = unescape_cell(as_text(cells.get(columns.key("text", cells) or ""), "text"))
    # Chatwoot, whose export has a `short_code`, keeps its canned responses in Markdown.
    return from_markdown(text) if "shortcode" in row.by_key else _plain(text)


def _plain(text: str) -> str:
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if _is_plain(text) else text
    if _is_plain(text):
        return text
    # People mark a word bold by hand, and leave the line breaks as they are.
    has_layout = re.search(r"<(?:br|p|div|li|tr)\b", text, re.IGNORECASE)
    return from_html(text if has_layout else text.replace("\n", "<br>"))


def _is_plain(text: str) -> bool:
    return not _MARKUP.search(text)
