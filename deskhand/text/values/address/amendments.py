"""Applies a partial correction, such as "apartment 5, not 4", to an address given earlier."""

import re
from dataclasses import replace
from itertools import takewhile

from deskhand.text.spans import FoundValue, before
from deskhand.text.values.address.countries import load_country, name_key
from deskhand.text.values.address.finder import CODE_LABEL
from deskhand.text.values.address.model import Address, with_capitals
from deskhand.text.values.address.names import (
    WORD,
    is_direction,
    is_name,
    is_street_type,
    leading_name,
)
from deskhand.text.values.address.streets import HOUSE_NUMBER, street_name
from deskhand.text.values.address.units import DESIGNATOR, IS, UNIT, UNIT_IS, unit_kind
from deskhand.text.values.selection import is_order_number, select_value
from deskhand.text.values.words import is_common_word

_NO_UNIT = re.compile(
    rf"\b(?:(?:remove|drop|delete|without|leave o(?:ff|ut))(?: the)?|no) ({DESIGNATOR})\b"
    r"(?! (?:number )?(?:is|should)\b)",
    re.I,
)
_CODE_IS = re.compile(rf"\b(?:{CODE_LABEL})\b[^\d.!?]{{0,30}}\Z", re.I)
_NUMBER_IS = re.compile(rf"\b(?:house|street) (?:number|no\.?)(?:{IS}| )({HOUSE_NUMBER})\b", re.I)
_CITY_IS = re.compile(rf"\b(?:city|town){IS}", re.I)
_STATE_IS = re.compile(rf"\bstate{IS}", re.I)
_STREET = re.compile(
    rf"(?<![\w/-])({HOUSE_NUMBER}) ((?:{WORD} ){{0,5}}?{WORD})"
    rf"(?= *(?:[,;!?\n]|\Z)|(?<=\.) | (?:not|instead|please|{DESIGNATOR})\b)",
    re.I,
)
_RUN = rf"(?:{WORD} ){{0,3}}{WORD}"
_SWAPS = (
    re.compile(rf"\b(?P<new>{_RUN}),? (?:and )?(?:not|instead of|nicht) (?P<old>{_RUN})", re.I),
    re.compile(rf"\bnot (?P<old>{_RUN}?)(?:,? but|,? it['’]?s|, it is|,) (?P<new>{_RUN})", re.I),
    re.compile(rf"\b(?:change|from) (?:the )?(?P<old>{_RUN}) to (?P<new>{_RUN})", re.I),
)
_NUMBER = re.compile(r"(?<![\w#])\d+")


def amend(address: Address, text: str) -> Address | None:
    """None if the message changes nothing, or holds a number that fits nowhere.

    Such a number is probably part of an address that could not be read, and half a correction
    would send the parcel to a mixture of the two.
    """
    amended = address
    for edit in (_edit_street, _edit_units, _edit_postal_code, _edit_number, _edit_labelled):
        amended = edit(amended, text)
    amended = _edit_swaps(address, amended, text)
    known = set(re.findall(r"\d+", f"{address} {amended}"))
    numbers = {
        each[0] for each in _NUMBER.finditer(text) if not is_order_number(text, each.start())
    }
    return amended if amended != address and numbers <= known else None


def _edit_units(address: Address, text: str) -> Address:
    lines = address.line2.split(", ") if address.line2 else []
    mentions = [FoundValue(*each.span(), f"{each[1]} {each[2]}") for each in UNIT_IS.finditer(text)]
    mentions += [
        FoundValue(*each.span(), each[0])
        for each in UNIT.finditer(text)
        if not is_order_number(text, each.start()) and not _is_part_of_phrase(each)
    ]
    for removal in _NO_UNIT.finditer(text):
        is_answer = removal[0].lower().startswith("no") and UNIT.match(text, removal.start(1))
        if not is_answer:
            lines = [line for line in lines if not _is_of_kind(line, unit_kind(removal[1]))]
            mentions = [mention for mention in mentions if mention.start != removal.start(1)]
    for kind in dict.fromkeys(unit_kind(mention.value) for mention in mentions):
        if unit := select_value(text, [each for each in mentions if unit_kind(each.value) == kind]):
            lines = _with_unit(lines, with_capitals(unit))
    return replace(address, line2=", ".join(lines))


def _is_part_of_phrase(unit: re.Match[str]) -> bool:
    """As in "the flat 2 pack" and "the unit I ordered"."""
    following = re.match(r" ([a-z]+)", UNIT.sub(",", unit.string[unit.end() : unit.end() + 30]))
    if not following or following[1] in ("not", "instead", "please"):
        return False
    return unit[0].lower().endswith((" a", " i")) or not is_common_word(following[1])


def _is_of_kind(line: str, kind: str) -> bool:
    return bool(UNIT.fullmatch(line)) and unit_kind(line) == kind


def _with_unit(lines: list[str], unit: str) -> list[str]:
    for index, line in enumerate(lines):
        if _is_of_kind(line, unit_kind(unit)):
            # "Apartment 5" corrects "Apt 4" to "Apt 5".
            if " " in line and " " in unit and line[:2].lower() == unit[:2].lower():
                unit = f"{line.rpartition(' ')[0]} {unit.rpartition(' ')[2]}"
            return [*lines[:index], unit, *lines[index + 1 :]]
    return [*lines, unit]


def _edit_postal_code(address: Address, text: str) -> Address:
    """An unlabelled code must have only everyday words around it, or it may be another town's."""
    country = load_country(address.country)
    rest = re.findall(WORD, UNIT.sub("", country.postal_code.sub("", text)))
    is_bare = len(rest) <= 4 and all(_is_familiar(word, address) for word in rest)
    is_labelled = False
    mentions = []
    for code in country.postal_code.finditer(text):
        is_labelled = is_labelled or bool(_CODE_IS.search(before(text, code.start())))
        if (is_bare or is_labelled) and not is_order_number(text, code.start()):
            mentions.append(FoundValue(*code.span(), country.normal_postal_code(code[0])))
    return replace(address, postal_code=select_value(text, mentions) or address.postal_code)


def _is_familiar(word: str, address: Address) -> bool:
    return is_common_word(word) or name_key(word) in re.findall(r"\w+", repr(address).casefold())


def _edit_street(address: Address, text: str) -> Address:
    """A street alone keeps the city, unless an unknown word after it could be another."""
    language, mentions = load_country(address.country).language, []
    for street in _STREET.finditer(UNIT.sub(lambda unit: ",".ljust(len(unit[0])), text)):
        name = street_name(street[2], language)
        words, rest = name.split(), re.findall(WORD, UNIT.sub("", text[street.end() :]))
        is_same = bool(name) and name_key(name) in name_key(address.line1)
        has_type = len(words) > 1 and is_street_type(words[-1], language)
        is_alone = all(_is_familiar(word, address) or word[0].isdigit() for word in rest[:3])
        if (is_same or has_type) and is_alone and not is_order_number(text, street.start()):
            line1 = with_capitals(f"{street[1]} {name}")
            if is_same and address.line1[0].isdigit():
                line1 = f"{street[1].upper()} {address.line1.partition(' ')[2]}"
            mentions.append(FoundValue(*street.span(), line1))
    line1 = select_value(text, mentions, from_means_old=True) or address.line1
    # The apartment belongs to the old street.
    is_same_street = _bare_street(line1, language) == _bare_street(address.line1, language)
    return replace(address, line1=line1, line2=address.line2 if is_same_street else "")


def _bare_street(line: str, language: str) -> list[str]:
    """Without the house number, and the type, which may be spelled out or abbreviated."""
    words = name_key(line).split()[1:]
    return words[:-1] if len(words) > 1 and is_street_type(words[-1], language) else words


def _edit_number(address: Address, text: str) -> Address:
    """Takes "the house number is 7", and "Hauptstraße 7" where the number comes last."""
    old = re.search(rf"^{HOUSE_NUMBER}\b|\b{HOUSE_NUMBER}$", address.line1, re.I)
    if not old:
        return address
    head, tail = address.line1[: old.start()], address.line1[old.end() :]
    restated = rf"{re.escape(head)}({HOUSE_NUMBER})\b" if head else "(?!)"
    numbers = [*_NUMBER_IS.finditer(text), *re.finditer(restated, text, re.I)]
    number = select_value(text, (FoundValue(*each.span(), each[1]) for each in numbers))
    return replace(address, line1=head + number + tail) if number else address


def _edit_labelled(address: Address, text: str) -> Address:
    country = load_country(address.country)
    if label := _CITY_IS.search(text):
        city = leading_name(text[label.end() :], country.language)
        words = city.split()
        is_remark = city.islower() and all(map(is_common_word, words))
        if is_name(words, country.language) and not is_remark:
            address = replace(address, city=with_capitals(city))
    label = _STATE_IS.search(text)
    if label and (
        region := re.match(rf"(?:{country.region_pattern})\b", text[label.end() :], re.I)
    ):
        address = replace(address, region=country.regions.get(name_key(region[0]), ""))
    return address


def _edit_swaps(original: Address, address: Address, text: str) -> Address:
    """In "Elm, not Oak" the new words replace the old, if they stand in just one place."""
    swap = next(filter(None, (pattern.search(text) for pattern in _SWAPS)), None)
    if not swap:
        return address
    old = list(takewhile(lambda word: _is_in(word, original), swap["old"].rstrip(".").split()))
    new = swap["new"].rstrip(".").split()
    if swap.start("new") < swap.start("old"):
        new = list(takewhile(_could_be_in_name, reversed(new)))[::-1]
    else:
        new = list(takewhile(_could_be_in_name, new))
    if not old or not new or name_key(" ".join(new)) in load_country(address.country).regions:
        return address
    if old[0][0].isdigit() and len(old) == 1:
        new = new[-1:] if swap.start("new") < swap.start("old") else new[:1]
        new = [word for word in new if word[0].isdigit()]
    pattern = re.compile(rf"(?<![\w-]){re.escape(' '.join(old))}(?![\w-])\.?", re.I)
    fields = ("line1", "line2", "city", "postal_code")
    places = [(name, each) for name in fields for each in pattern.finditer(getattr(original, name))]
    if not new or len(places) != 1:
        return address
    name, place = places[0]
    if getattr(address, name) != place.string:
        return address
    return replace(address, **{name: _spliced(place, with_capitals(" ".join(new)).split())})


def _is_in(word: str, address: Address) -> bool:
    written = f"{address.line1} {address.line2} {address.city} {address.postal_code}"
    return name_key(word) in name_key(written.replace(",", " ").replace("#", " ")).split()


def _could_be_in_name(word: str) -> bool:
    return is_street_type(word, "en") or is_direction(word) or not is_common_word(word)


def _spliced(place: re.Match[str], new: list[str]) -> str:
    """In "Cobble Hill Road, not Rd" the customer repeats words that are there already."""
    head, tail = place.string[: place.start()].split(), place.string[place.end() :].split()
    for count in range(len(new) - 1, 0, -1):
        if name_key(" ".join(head[-count:])) == name_key(" ".join(new[:count])):
            head = head[:-count]
        if name_key(" ".join(tail[:count])) == name_key(" ".join(new[-count:])):
            tail = tail[count:]
    return " ".join([*head, *new, *tail]).replace(" ,", ",").replace("# ", "#")
