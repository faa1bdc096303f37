"""Finds each complete address in a text. A postal code is the anchor."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from deskhand.text.spans import before
from deskhand.text.values.address.countries import (
    Country,
    load_countries,
    load_country,
    match_country_name,
    name_key,
)
from deskhand.text.values.address.model import Address, FoundAddress
from deskhand.text.values.address.names import (
    has_leading_types,
    is_name,
    is_street_type,
    leading_name,
)
from deskhand.text.values.address.streets import Street, find_street, unit_before
from deskhand.text.values.address.units import UNIT, UNIT_IS
from deskhand.text.values.selection import is_order_number
from deskhand.text.values.words import is_common_word

CODE_LABEL = r"(?:zip|postal|post)[ -]?code|zip|eircode|plz"
# Labels such as "city:" are blanked out, since they are not part of the address.
_LABEL = re.compile(
    rf"(?:\b(?:and|with) )?(?:\b(?:the|my|our|their|her|his) )?\b(?:(?:{CODE_LABEL})(?: is\b| ?:)?"
    r"|(?<![a-z] )(?:city|town|state|province|country|(?:address )?line 2) ?:"
    r"|(?<=, )(?:city|state) is\b|(?<=the )(?:city|state) is\b)",
    re.I,
)
_GAP = " ,.;\n(-–"
_BEFORE_TRAILING_UNIT = re.compile(r"[ ,.(–-]*\n? *(?:(?:and|it['’]?s|it is|in|the|my) )*", re.I)
# Bounds the work that a message full of numbers can cause.
_MAX_POSTAL_CODES = 40


def find_addresses(text: str, countries: Sequence[str]) -> list[FoundAddress]:
    """In reading order. One with a wrong postal code, or elsewhere, is found but is not valid."""
    text = _LABEL.sub(lambda label: ",".ljust(len(label[0])), text)
    served = load_countries(countries)
    readings = [found for country in served for found in _find_in_country(text, country)]
    kept: list[FoundAddress] = []
    # The sort is stable, so that the earlier country wins among equals.
    for found in sorted(readings, key=lambda found: _evidence(found.address), reverse=True):
        if not any(found.start < other.end and other.start < found.end for other in kept):
            kept.append(found)
    return sorted(kept, key=lambda found: found.start)


def _evidence(address: Address) -> tuple[bool, ...]:
    """Five digits are a postal code in many countries, so the rest must decide."""
    if not address.country:
        return (False,)
    country = load_country(address.country)
    has_type = _has_type(address.line1, country.language)
    is_regional_capital = country.regions.get(name_key(address.city)) == address.region
    # A French or Spanish street always has a type, and a German one need not.
    is_plausible = has_type or not has_leading_types(country.language)
    return True, address.is_valid(), has_type, is_regional_capital, is_plausible


def _has_type(line1: str, language: str) -> bool:
    return any(is_street_type(word, language) for word in line1.replace(",", " ").split())


def _find_in_country(text: str, country: Country) -> Iterator[FoundAddress]:
    codes = list(country.postal_code.finditer(text))
    read = _code_then_city if country.is_code_before_city else _city_then_code
    floor = 0
    for code in codes if len(codes) <= _MAX_POSTAL_CODES else ():
        if not is_order_number(text, code.start()) and (found := read(code, floor, country)):
            found = _with_outer_units(text, _with_named_country(text, found, country))
            floor = found.end
            yield found._replace(address=found.address.tidied())


def _city_then_code(code: re.Match[str], floor: int, country: Country) -> FoundAddress | None:
    text, postal_code = code.string, country.normal_postal_code(code[0])
    end = len(text[: code.start()].rstrip(_GAP))
    before_code, after_code = _region_patterns(country.code)
    street_end, written = end, before_code.search(text, max(end - 60, 0), end)
    if written:
        street_end, end = written.start(), code.end()
    else:
        written = after_code.match(text, code.end())
        end = written.end() if written else code.end()
    if written:
        region = country.regions.get(name_key(written[1]), "")
    else:
        regions = country.regions_of(postal_code)
        region = regions[0] if len(regions) == 1 else ""
    street = find_street(text, floor, street_end, country)
    if not street or (country.needs_region and not written and not _is_plain(street, code)):
        return None
    address = _address(street, street.city, region, postal_code, country)
    return FoundAddress(street.start, end, address)


@cache
def _region_patterns(code: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """For a region before the postal code, and for one after it, where "or" is no state."""
    regions = load_country(code).region_pattern
    return (
        re.compile(rf"(?<![^\s,.])({regions})\.?(?:[ ,\n]+(?:USA?|United States))?\Z", re.I),
        re.compile(rf"[ ,]+(?-i:(?![a-zA-Z][a-z]\b))({regions})(?= *(?:[,.!\n]|\Z))", re.I),
    )


def _is_plain(street: Street, code: re.Match[str]) -> bool:
    """With no state, a stray word could be a misspelled one, or a city of another country."""
    following = re.match(r" ([^\W\d]+)", code.string[code.end() :])
    if following and not is_common_word(following[1]):
        return False
    return _has_type(street.line1, "en") and all(
        UNIT.fullmatch(line) for line in street.extra_lines
    )


def _code_then_city(code: re.Match[str], floor: int, country: Country) -> FoundAddress | None:
    text, postal_code = code.string, country.normal_postal_code(code[0])
    start = len(text) - len(text[code.end() :].lstrip(" ,"))
    city = leading_name(text[start : start + 100], country.language)
    if not is_name(city.split(), country.language):
        return None
    prefix = re.search(r"\b[A-Z]{1,2}-\Z", before(text, code.start(), 3))
    street = find_street(text, floor, code.start() - len(prefix[0] if prefix else ""), country)
    if not street:
        return None
    # "Size 9, 10000 points" has the shape of an address too.
    if city.islower() and not (street.line1.islower() or _has_type(street.line1, country.language)):
        return None
    region = next(iter(country.regions_of(postal_code)), "")
    address = _address(street, city, region, postal_code, country)
    return FoundAddress(street.start, start + len(city), address)


def _address(street: Street, city: str, region: str, postal_code: str, country: Country) -> Address:
    line2 = ", ".join(street.extra_lines)
    return Address(street.line1, line2, city, region, postal_code, country.code)


def _with_named_country(text: str, found: FoundAddress, country: Country) -> FoundAddress:
    """An address that names another country than the one it was read for gets none."""
    address = found.address
    named = match_country_name(text, found.end, country.language)
    if not named and country.is_code_before_city and " " in address.city:
        # With no comma, "Berlin Germany" was read as the city.
        city, _, last = address.city.rpartition(" ")
        if named := match_country_name(text, found.end - len(last), country.language):
            address = replace(address, city=city)
    if not named:
        return found
    code, end = named
    if code != country.code and re.match(r" +[A-Z]", text[end : end + 3]):
        # A signature, such as "Jordan Lee".
        return found
    address = address if code == country.code else replace(address, country="")
    return FoundAddress(found.start, end, address)


def _with_outer_units(text: str, found: FoundAddress) -> FoundAddress:
    start, end, address = found
    lines = [address.line2]
    if leading := unit_before(text, start):
        start, lines = leading.start(), [leading[0], *lines]
    gap = _BEFORE_TRAILING_UNIT.match(text, end)
    position = gap.end() if gap else end
    if stated := UNIT_IS.match(text, position):
        end, lines = stated.end(), [*lines, f"{stated[1]} {stated[2]}"]
    elif (trailing := UNIT.match(text, position)) and not trailing[0].startswith("#"):
        end, lines = trailing.end(), [*lines, trailing[0]]
    return FoundAddress(start, end, replace(address, line2=", ".join(filter(None, lines))))
