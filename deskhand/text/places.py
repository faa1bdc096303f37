"""The countries that an English text names, by their names in the Unicode locale data."""

import re
from collections.abc import Set
from functools import cache, lru_cache

# Written in capitals, since "us" is an ordinary word. After "the" it is a country all the same.
_ABBREVIATIONS = re.compile(
    r"\b(?:(?:US|UK|EU)\b|U\.[SK]\.|(?i:usa\b|(?<=the )(?:us|uk|eu|states)\b"
    r"|(?<!south )(?<!north )(?<!latin )(?<!central )america\b))"
)
_CODES = {"us": "US", "usa": "US", "america": "US", "states": "US", "uk": "GB", "eu": "EU"}
_EU_MEMBERS = frozenset(
    [
        "AT",
        "BE",
        "BG",
        "CY",
        "CZ",
        "DE",
        "DK",
        "EE",
        "ES",
        "FI",
        "FR",
        "GR",
        "HR",
        "HU",
        "IE",
        "IT",
        "LT",
        "LU",
        "LV",
        "MT",
        "NL",
        "PL",
        "PT",
        "RO",
        "SE",
        "SI",
        "SK",
    ]
)
_ANYWHERE = re.compile(
    r"\b(?:worldwide|international|abroad|(?:other|all) countries|outside)", re.I
)


@lru_cache(maxsize=1024)
def places_in(text: str) -> frozenset[str]:
    """Their codes. A continent has a numeric one."""
    names, pattern = _territories()
    named = {names[each] for each in pattern.findall(text.casefold())}
    short = (each.replace(".", "").casefold() for each in _ABBREVIATIONS.findall(text))
    return frozenset(named | {_CODES[each] for each in short})


def with_place(text: str, place: str) -> str:
    """The text with this place instead of those that it names."""
    marked = re.sub(_territories()[1].pattern, "\0", text, flags=re.IGNORECASE)
    return _ABBREVIATIONS.sub("\0", marked).replace("\0", place)


def is_about_elsewhere(text: str, wanted: Set[str]) -> bool:
    """Whether the text names places, and none that is or may hold one of the wanted."""
    named = places_in(text)
    if not named or _ANYWHERE.search(text) or any(map(str.isdigit, named | wanted)):
        return False
    return _with_members(named).isdisjoint(_with_members(wanted))


def _with_members(places: Set[str]) -> Set[str]:
    return places | _EU_MEMBERS if "EU" in places else places


@cache
def _territories() -> tuple[dict[str, str], re.Pattern[str]]:
    """In lower case, since a pattern that ignores case is several times slower."""
    from babel import Locale

    names = {name.casefold(): code for code, name in Locale("en").territories.items()}
    longest_first = sorted(map(re.escape, names), key=len, reverse=True)
    return names, re.compile(rf"\b(?:{'|'.join(longest_first)})\b")
