"""Text, identifiers and yes or no, out of cells of any type."""

import math
import re
import unicodedata
from typing import Any

from deskhand.domain.errors import InputError
from deskhand.handlers.intake.columns import Row, is_blank
from deskhand.handlers.intake.skipped_rows import quoted
from deskhand.handlers.intake.tenants import single_tenant, tenants_named

BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}

_FLAGS = BOOLEANS | {"1": True, "y": True, "t": True, "0": False, "n": False, "f": False}
_ABSENT = re.compile(r"null|nan|n/a|\\N|#(?:n/a|(?:div/0|value|ref|num|null)!|name\?)", re.I)
_WHOLE = re.compile(r"[0-9]+\.0")
_ROUNDED = re.compile(r"[0-9][.,][0-9]+E\+[0-9]+")


def is_absent(value: Any) -> bool:
    """Blank, or what databases and spreadsheets write for a missing value."""
    if isinstance(value, float):
        return not math.isfinite(value)
    return is_blank(value) or (isinstance(value, str) and bool(_ABSENT.fullmatch(value.strip())))


def as_text(value: Any, field: str) -> str:
    if isinstance(value, list | dict):
        raise ValueError(f"`{field}` must be text, not a list or an object")
    return "" if value is None else str(value)


def tidy(text: str) -> str:
    """Equal for texts that look equal: composed accents, plain spaces, none at the ends."""
    return unicodedata.normalize("NFC", text.replace("\x00", "")).replace("\xa0", " ").strip()


def as_identifier(value: Any, field: str) -> str | None:
    if is_absent(value):
        return None
    text = tidy(as_text(value, field))
    if isinstance(value, bool):
        raise ValueError(f"`{field}` must be text or a number, not {text.lower()}")
    if _ROUNDED.fullmatch(text) or (isinstance(value, float) and abs(value) >= 1e15):
        raise ValueError(
            f"`{field}` is {quoted(text)}, rounded by a spreadsheet; export that column as text"
        )
    # Spreadsheets and data frames write the id 12 as 12.0.
    return text.removesuffix(".0") if _WHOLE.fullmatch(text) else text or None


def as_flag(value: Any) -> bool | None:
    """None for anything that is not clearly yes or no."""
    return _FLAGS.get(str(value).strip().casefold().removesuffix(".0"))


def is_deleted(row: Row) -> bool:
    """Reads `deleted`, and Debezium's `__deleted`."""
    return bool(as_flag(row.by_key.get("deleted")))


def stated_tenant(row: Row) -> str | None:
    named = tenants_named(row.values) or tenants_named(row.surroundings)
    try:
        return single_tenant(filter(None, (as_identifier(name, "tenant") for name in named)))
    except InputError as error:
        raise ValueError(str(error)) from None


def check_tenant(row: Row, tenant: str) -> None:
    """Docs, records and logs all go to one tenant, so another's rows must stay out."""
    if (stated := stated_tenant(row)) not in (None, tenant):
        raise ValueError(f"belongs to tenant {quoted(stated)}; add it with that --tenant")
