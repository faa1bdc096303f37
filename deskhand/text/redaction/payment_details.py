"""Finds card numbers, their security codes, and bank accounts."""

import re
from collections.abc import Iterator

from deskhand.text.spans import FoundValue, before

_DIGIT_RUN = re.compile(r"(?<!\d)\d++(?:(?:[^\S\n]?[-–.][^\S\n]?|\s{1,3})\d++)*+")
_DIGITS = re.compile(r"\d+")
_UUID = re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", re.I)
# One number in ten passes the Luhn check by chance, so it must also start as an issuer's does.
_ISSUER_PREFIX = re.compile(
    r"4\d{12}(?:\d{3}){0,2}|(?:5\d|2[2-7]|6\d|35|8[12])\d{14}(?:\d{3})?|3[47]\d{13}|3[0689]\d{12}"
)
_NAMED_CARD = re.compile(
    r"(?:card|\bvisa|\bamex|\bcc|\bpan|karten?|carte|tarjeta|cartão|carta)"
    r"(?:[\s_:#=.\"'-]|number|nummer|num|no|nr|is|was|ist|est|es){0,8}$",
    re.I,
)
_NAMED_OTHERWISE = re.compile(
    r"(?:order|tracking|parcel|shipment|invoice|transaction|serial|imei|ticket"
    r"|phone|\btel|mobile|error|\bid)"
    r"(?:[\s_:#=.\"'-]|number|code|id|no|is|was){0,8}$",
    re.I,
)
_PART_OF_AN_ID = re.compile(r"(?:\+|[A-Za-z0-9][-_]|[A-Z]|\d[a-z]+|\b0\.)$")

_LINK = r"(?:[\s:#=.(\"'-]|\\\"|\b(?:is|was|are|number|code|no|nr|ist|lautet|est|es|è|é)\b){0,10}"
_CVV = re.compile(
    r"(?<![^\W_])(?:cvv2?|cvc2?|csc|cv2|(?:card )?security (?:code|number)|prüfnummer|prüfziffer"
    r"|cryptogramme|c[óo]digo de segur\w{3,5}|(?:digits|code|numbers?) on the back(?: of \w+ card)?"
    rf"){_LINK}(\d{{3,4}})(?!\w)",
    re.I,
)
_CVV_AFTER_CARD = re.compile(
    r"\[card ending \d{4}\][\s,;|]{1,4}(?:exp\w{0,7}[.: ]{0,3})?\d\d?[/|-]\d\d(?:\d\d)?"
    r"[\s,;|]{1,4}(\d{3,4})(?![\w.,]\w|\w)",
    re.I,
)
_IBAN_START = re.compile(r"(?<![A-Za-z0-9])[A-Za-z]{2}\d\d(?=(?:[ \xa0-]?[A-Za-z0-9]){11})")
_IBAN_GROUP = re.compile(r"[ \xa0-]?([A-Za-z0-9]{1,30})(?![A-Za-z0-9])")
_NAMED_IBAN = re.compile(rf"\biban{_LINK}([A-Z]{{2}}\d\d(?: ?[A-Z]{{4}})?(?: ?\d){{10,30}})", re.I)
_ACCOUNT = re.compile(
    r"(?<![^\W_])(?:(?:bank|checking|savings|current)[ _]acc(?:oun)?t(?:[ _]?number)?"
    r"|(?:acc(?:oun)?t|acc|a/c)\.?[ _]?(?:number|num|no|nr|#)|acct|a/c|sort[ _-]?code"
    r"|(?:routing|transit|aba|bsb)(?:[ _]?number)?|konto(?:nummer|-?nr)|bankleitzahl|blz"
    r"|num[ée]ro de compte|n[úu]mero d[ea] (?:cuenta|conta)|numero di conto|rekeningnummer|clabe)"
    rf"{_LINK}(\d(?:[ -]?\d){{5,25}})(?!\w)",
    re.I,
)
_ACCOUNT_BESIDE_BANK_CODE = re.compile(
    rf"\[bank account\][\s,;]{{1,3}}(?:and )?account{_LINK}(\d{{6,17}})(?!\w)"
    rf"|\baccount{_LINK}(\d{{6,17}})[\s,;]{{1,3}}(?:and )?(?:routing|sort)",
    re.I,
)
_NAMED = (
    (_CVV, "[CVV]"),
    (_CVV_AFTER_CARD, "[CVV]"),
    (_ACCOUNT, "[bank account]"),
    (_ACCOUNT_BESIDE_BANK_CODE, "[bank account]"),
)


def payment_details(text: str) -> Iterator[FoundValue]:
    """Each detail's span, with the placeholder as its value."""
    if not _DIGITS.search(text):
        return
    yield from _ibans(text)
    without_uuids = _UUID.sub("x" * 36, text)
    for run in _DIGIT_RUN.finditer(without_uuids):
        if len(run[0]) >= 13:
            yield from _cards(without_uuids, list(_DIGITS.finditer(without_uuids, *run.span())))
    for pattern, label in _NAMED:
        for found in pattern.finditer(text):
            yield FoundValue(*found.span(found.lastindex or 0), label)


def _cards(text: str, groups: list[re.Match[str]]) -> Iterator[FoundValue]:
    """A run of digits may hold a card among other numbers: an expiry date, or a second card."""
    first = 0
    while first < len(groups):
        card = next((part for part in _candidates(groups, first) if _is_card(text, part)), None)
        if card:
            yield _card_span(card)
        first += len(card) if card else 1
    named = _NAMED_CARD.search(before(text, groups[0].start()))
    if named and 15 <= len(_joined(groups)) <= 16:
        # A mistyped number still gives away most of the real one.
        yield _card_span(groups)


def _candidates(groups: list[re.Match[str]], first: int) -> Iterator[list[re.Match[str]]]:
    size = len(groups[first][0])
    if size >= 13:
        yield groups[first : first + 1]
    elif size in (4, 6, 8):
        for count in (4, 3, 2, 5):
            part = groups[first : first + count]
            if all(len(group[0]) in (4, 6) for group in part[1:-1]):
                yield part
    if first == 0 and len(groups) <= 19 and len({len(group[0]) for group in groups}) == 1:
        yield groups


def _is_card(text: str, groups: list[re.Match[str]]) -> bool:
    digits = _joined(groups)
    if not (_ISSUER_PREFIX.fullmatch(digits) and _passes_luhn(digits)):
        return False
    preceding = before(text, groups[0].start())
    if _NAMED_CARD.search(preceding):
        return True
    if len(groups) > 1:
        return not preceding.endswith("+")
    return not (_PART_OF_AN_ID.search(preceding) or _NAMED_OTHERWISE.search(preceding))


def _card_span(groups: list[re.Match[str]]) -> FoundValue:
    return FoundValue(groups[0].start(), groups[-1].end(), f"[card ending {_joined(groups)[-4:]}]")


def _joined(groups: list[re.Match[str]]) -> str:
    digits = "".join(group[0] for group in groups)
    return digits if digits.isascii() else "".join(str(int(digit)) for digit in digits)


def _passes_luhn(digits: str) -> bool:
    doubled = sum(sum(divmod(2 * int(digit), 10)) for digit in digits[-2::-2])
    return (doubled + sum(map(int, digits[::-2]))) % 10 == 0


def _ibans(text: str) -> Iterator[FoundValue]:
    for start in _IBAN_START.finditer(text):
        if not _NAMED_OTHERWISE.search(before(text, start.start(), 30)):
            yield from _iban_from(text, start)
    for named in _NAMED_IBAN.finditer(text):
        yield FoundValue(*named.span(1), f"[IBAN ending {named[1].replace(' ', '')[-4:]}]")


def _iban_from(text: str, start: re.Match[str]) -> Iterator[FoundValue]:
    """Only the checksum tells where a spaced IBAN ends and the next word begins."""
    account, end = "", start.end()
    while (group := _IBAN_GROUP.match(text, end)) and len(account + group[1]) <= 30:
        if group[1].isalpha() and group[1].islower() and account:
            return
        account, end = account + group[1], group.end()
        if len(account) >= 11 and _passes_mod_97(account + start[0]):
            is_hash = re.fullmatch("[0-9a-f]{28}", account) and not account.isdigit()
            if not is_hash:
                yield FoundValue(start.start(), end, f"[IBAN ending {account[-4:].upper()}]")


def _passes_mod_97(rearranged: str) -> bool:
    return int("".join(str(int(character, 36)) for character in rearranged)) % 97 == 1
