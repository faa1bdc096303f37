"""Who may read a doc. Any sign of a restriction counts, and one that is unclear stops the doc."""

import re
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Any

from deskhand.domain.audience import (
    CUSTOMERS,
    INTERNAL,
    PUBLIC,
    Audience,
    StatedAccess,
    parse_audiences,
)
from deskhand.handlers.intake.cell_values import as_flag
from deskhand.handlers.intake.columns import is_blank, key_of
from deskhand.handlers.intake.skipped_rows import quoted


def _keys(names: str) -> frozenset[str]:
    return frozenset(map(key_of, names.split()))


_AUDIENCE_KEYS = _keys(
    "audience audiences visibility visible_to access access_level permission permissions "
    "restricted_to restriction restrictions allowed_roles allowed_groups roles acl "
    "confidentiality sensitivity"
)
_RESTRICTED_IF_TRUE = _keys(
    "internal is_internal internal_only private is_private confidential restricted secret "
    "sensitive protected hidden unlisted agents_only agent_only staff_only"
)
_RESTRICTED_IF_FALSE = _keys(
    "public is_public visible external customer_facing customer_visible is_visible_in_pkb"
)
_RESTRICTED_IF_SET = _keys(
    "password user_segment_id user_segment_ids login_required requires_login requires_auth "
    "auth_required members_only"
)
_ALL_KEYS = _AUDIENCE_KEYS | _RESTRICTED_IF_TRUE | _RESTRICTED_IF_FALSE | _RESTRICTED_IF_SET
_SPELLING_CHECKED = ("audience", "visibility", "internal", "private", "confidential", "restricted")
_ORDINARY_WORDS = ("interval", "internet", "external")
_RESTRICTED_WORDS = _keys(
    "internal private confidential restricted secret internal_only internal_use_only "
    "agents_only agent_only staff_only employees_only"
)
_SYNONYMS = {
    **dict.fromkeys(_RESTRICTED_WORDS | _keys("staff agent agents employees hidden"), INTERNAL),
    **dict.fromkeys(_keys("everyone anyone all external"), PUBLIC),
    **dict.fromkeys(_keys("customer signed_in logged_in signed_in_users"), CUSTOMERS),
}
_STAFF = re.compile(r"\b(?:staff|agents?|employees?|support team|only)\b", re.IGNORECASE)
_SEPARATOR = re.compile(r"[,;]")
_BANNER = re.compile(
    r"^[\W_]{0,12}(?:(?:note|warning|strictly|company|private and)\W{1,4})?"
    r"(?:internal|confidential|(?:staff|agents?|employees?)[ -]only)"
    r"(?: (?:only|document|note|notes|memo))?(?:[*_]{0,3} ?[:|\u2013\u2014\])]| - |[\W_]{0,12}$)"
    r"|(?:[(\[]|[-|\u2013\u2014] )(?:internal|confidential|private)[)\]]?[*_ ]{0,4}$"
    r"|^\W{0,12}(?:for )?internal use only|internal use only\W{0,12}$"
    r"|\b(?:this|it) (?:\w+ )?is (?:for internal use|internal\W{0,4}$|confidential)"
    r"|(?:not|never|n't) (?:be )?shared? (?:this )?"
    r"(?:with customers|externally|outside the company)"
    r"|(?:not|never|n't) share (?:it|them|th(?:is|ese) \w+) with customers"
    r"|(?-i:\bCONFIDENTIAL\b|^\W{0,12}INTERNAL\b(?! (?:SERVER )?ERROR)"
    r"|^\W{0,12}(?:[A-Z&©][\w.,]*+ ){1,4}(?:Confidential|Internal|INTERNAL)(?:\W{0,4}$| [-|·]))",
    re.IGNORECASE,
)
_STAFF_SECTION = re.compile(
    r"[\W_]{0,12}(?:for )?(?:(?:internal|agent|staff) notes?"
    r"|notes? (?:for|to) (?:our |support )?(?:agents?|staff|employees)"
    r"|(?:internal(?: use)?|staff|agents?|employees?)[ -]only)(?:[*_]{0,3} ?[:\])]|[\W_]{0,12}$)"
    r"|#{1,6} internal$",
    re.IGNORECASE,
)
_STATED_IN_TEXT = re.compile(
    r"[\W_]{0,8}(audience|visibility|access|classification|internal|private|public)"
    r"[*_ ]{0,3}[:=|](.*)",
    re.IGNORECASE,
)
_RESTRICTED_NAME = re.compile(
    r"(?<![a-z])(?:internal|confidential)(?![a-z]|.(?:server.)?error)|^_?private$|[.(]private\)?$",
    re.IGNORECASE,
)
_BANNER_LINES = 6
_METADATA_LINES = 30
_BANNER_LENGTH = 200


def read_access(statements: Iterable[tuple[str, Any]], hint: str | None) -> StatedAccess:
    """Takes the doc's metadata, and any sign of privacy outside it."""
    found = [(key, value, each) for key, value in statements for each in _stated_by(key, value)]
    flags = (f"has {quoted(f'{k}: {v}')}" for k, v, _ in found if k not in _AUDIENCE_KEYS)
    flag = next(flags, None)
    stated = {audience for key, _, audience in found if key in _AUDIENCE_KEYS}
    narrower = {(INTERNAL,)} if (INTERNAL,) in stated else stated - {(PUBLIC,)}
    if len(narrower) > 1 and not flag:
        raise ValueError("states two different audiences; keep one")
    return StatedAccess(min(narrower or stated, default=None), flag, hint)


def _stated_by(key: str, value: Any) -> Iterator[Audience]:
    if is_blank(value) or (value in ([], {}) and key not in ("audience", "visibility")):
        return
    if key in _AUDIENCE_KEYS:
        yield _audience(key, value)
    elif key in _RESTRICTED_IF_TRUE | _RESTRICTED_IF_FALSE:
        if as_flag(value) is not (key in _RESTRICTED_IF_FALSE):
            yield (INTERNAL,)
    elif key in _RESTRICTED_IF_SET:
        if as_flag(value) is not False:
            yield (INTERNAL,)
    elif any(key_of(word[:40]) in _RESTRICTED_WORDS for word in _words(value)):
        yield (INTERNAL,)
    elif meant := _misspelling_of(key):
        raise ValueError(f"has {quoted(key)}, which may be meant as `{meant}`; spell it so")


def _words(value: Any) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [word for item in items for word in _SEPARATOR.split(str(item)) if word.strip()]


def _audience(key: str, value: Any) -> Audience:
    names = [_SYNONYMS.get(key_of(word[:40]), word) for word in _words(value)]
    try:
        parsed = parse_audiences(value if isinstance(value, dict) else names)
    except ValueError as error:
        raise ValueError(f"`{key}`: {error}") from error
    if not parsed:
        raise ValueError(f"`{key}` names nobody; write public, customers or internal")
    # "public, internal" is a contradiction, and the safe half of it holds.
    return tuple(name for name in parsed if name != PUBLIC) or parsed


@lru_cache(maxsize=1024)
def _misspelling_of(key: str) -> str | None:
    if key in _ORDINARY_WORDS or len(key) > 40:
        return None
    if "audience" in key or "visibility" in key:
        return "audience"
    close = get_close_matches(key, _SPELLING_CHECKED, n=1, cutoff=0.84)
    return close[0] if close else None


def metadata_items(values: Mapping[str, Any], depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Every key and value, at any depth, so that no nesting or repeat hides a restriction."""
    for name, value in values.items():
        key = key_of(str(name)[:200])
        if isinstance(value, dict) and key not in _ALL_KEYS:
            if depth > 10:
                raise ValueError("has metadata nested too deeply to be checked; flatten it")
            yield from metadata_items(value, depth + 1)
        else:
            yield key, value


def find_banner(*texts: str) -> str | None:
    """An opening or closing line like "Confidential", or the heading of a section for staff."""
    return next((f"says {quoted(line)}" for text in texts for line in _banners(text)), None)


def _banners(text: str) -> Iterator[str]:
    lines = [line.strip()[:_BANNER_LENGTH] for line in text.split("\n") if line.strip()]
    for line in (*lines[:_BANNER_LINES], *lines[-2:]):
        if match := _BANNER.search(line):
            yield line[match.start() :]
    yield from filter(_STAFF_SECTION.match, lines)
    for line in lines[:_METADATA_LINES]:
        if (match := _STATED_IN_TEXT.match(line)) and _restricts(*match.groups()):
            yield line


def _restricts(name: str, value: str) -> bool:
    """For a line like "Audience: agents", be it prose or front matter that lost its fence.

    With a capital, "Audience: developers" is how a public guide begins, so it must name staff.
    """
    if name == "audience" or name.lower() == "visibility":
        return _SYNONYMS.get(key_of(value), key_of(value)) != PUBLIC
    if name.lower() == "audience" and _STAFF.search(value):
        return True
    word = key_of(value)
    if name.lower() in ("internal", "private", "public"):
        return as_flag(word) is (name.lower() != "public")
    return _SYNONYMS.get(word) == INTERNAL or bool(
        re.search(r"\b(?:internal|confidential|(?:plan|team|segment|customer):)", value, re.I)
    )


def _is_restricted_name(name: str) -> bool:
    return _RESTRICTED_NAME.search(name[:300]) is not None


def find_restricted_path(path: Path, given: Path) -> str | None:
    """Looks at the path from the folder given down, and at what leads there from the current one.

    The folders that both share are left out, or all under /private/tmp would be internal.
    """
    here = Path.cwd().resolve()
    top = given.resolve() if given != path else given.resolve().parent
    names = [top.name, *path.relative_to(given).parent.parts, path.stem]
    real = path.resolve()
    for folder in real.parents:
        if here.is_relative_to(folder) or folder == Path("/private"):
            break
        names.append(folder.name if folder.name.lower() in (INTERNAL, "private") else "")
    restricted = filter(_is_restricted_name, [*names, real.stem])
    return next((f"has {quoted(name)} in its path" for name in restricted), None)
