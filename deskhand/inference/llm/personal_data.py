"""Finds personal data by rule. A false match costs little, since the value is restored."""

import re
from collections.abc import Iterable, Iterator

from deskhand.text.spans import FoundValue

# Not \w: Chinese and Japanese put no space around a name or a number.
_ALPHANUMERIC = "0-9A-Za-zÀ-ԯḀ-ỿ"
_CAPITAL = "[" + "".join(filter(str.isupper, map(chr, range(0x530)))) + "]"
_WORD = rf"{_CAPITAL}(?:[^\W\d_]|['’-](?=[^\W\d_])){{1,30}}+"
_PARTICLE = r"(?:van|von|de[rnl]?|d[aiou]s?|l[aeo]s?|bin|al)"
_NAME = rf"{_WORD}(?: (?:{_PARTICLE} |{_CAPITAL}\. ){{0,2}}{_WORD}){{0,3}}"
_TITLE = r"(?:(?:Mrs?|Ms|Miss|Dr|Prof|Herr|Frau|Mme|Madame|Monsieur|Sra?|Señora?)\.? )"

_EMAIL = re.compile(r"(?<![\w.+%-])\w[\w.+%'-]{0,99}+(?:@|%40)[\w-]{1,63}+(?:\.[\w-]{1,63}+){1,8}")
_PHONE = re.compile(
    r"(?<![0-9A-Za-z_#$€£])(?<![0-9A-Z]-)(?<!\d[.:])\+?\(?\d(?:[ \u00a0()./–-]{0,3}\d){6,16}"
    r"(?!:?\d)"
)
_DATE_OR_AMOUNT = re.compile(
    r"(?:\d{4}([./-])\d\d?\1\d\d?|\d\d?([./-])\d\d?\2\d{4})(?: \d\d?)?|[\d ]+\.\d\d"
    r"|(?:19|20)\d\d ?[–-] ?(?:19|20)\d\d"
)
_TOWN = rf"{_WORD}(?: {_WORD}){{0,2}}"
_UK_POSTCODE = r"[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}"
_HOUSE = r"\d{1,5}[A-Za-z]?\b"
_STREET = (
    r"street|st|road|rd|avenue|ave|lane|ln|boulevard|blvd|terrace|crescent|highway|hwy|parkway"
)
_STREET_OR_WORD = r"Drive|Dr|Way|Court|Ct|Place|Pl|Close|Square|Gardens|Row|Hill|Circle|Grove"
_ADDRESS = re.compile(
    rf"\b(?:{_HOUSE},? (?:[\w'’.-]{{1,25}}+ ){{1,3}}(?i:{_STREET})\b"
    rf"|{_HOUSE},? (?:{_WORD}\.? ){{1,3}}(?:{_STREET_OR_WORD})\b"
    rf"|{_HOUSE},? (?i:rue|avenue|boulevard|chemin|allée|impasse|quai) "
    rf"(?:{_PARTICLE} ){{0,2}}(?:[dl]['’])?[\w-]{{1,30}}(?: {_WORD}){{0,2}}"
    rf"|(?:{_WORD} (?=Str|Weg|Platz|Allee))?[\w-]{{0,30}}"
    rf"(?i:stra(?:ß|ss)e|str\.|weg|platz|gasse|allee|straat|laan|gracht|gatan|vej) {_HOUSE}"
    rf"|(?:Calle|Avenida|Paseo|Plaza|Via|Viale|Piazza|Corso|Rua|ul\.) (?:{_PARTICLE} ){{0,2}}"
    rf"{_NAME},? {_HOUSE}"
    rf"|(?i:p\.? ?o\.? box|postfach) \d{{1,8}}|{_UK_POSTCODE}\b)"
    r"(?:\.?,? (?i:apt|apartment|flat|suite|unit)\.? #?\w{1,5})?"
    rf"(?:\.?[,\s]{{1,3}}(?:\d{{4,5}}(?: ?[A-Z]{{2}})? {_TOWN}"
    rf"|{_TOWN},?\s(?:(?:[A-Z]{{2}} )?\d{{5}}(?:-\d{{4}})?|{_UK_POSTCODE})\b))?"
)
_INTRODUCED = re.compile(
    r"\b(?:(?i:hi|hello|hey|dear|good (?:morning|afternoon|evening)|hallo|liebe[rs]?|geehrter?"
    r"|guten tag|bonjour|ch[eè]re?|hola|estimad[oa]|ciao|gentile|olá|beste"
    r"|my name is|my name['’]s|mein name ist|ich hei(?:ß|ss)e|je m['’]appelle|me llamo|mi chiamo"
    rf"|meu nome é|mijn naam is) {_TITLE}?|{_TITLE})(?P<name>{_NAME})"
)
_SIGNED = re.compile(
    r"(?:\b(?i:regards|wishes|thanks(?: again| a lot| in advance)?|thank you|sincerely|faithfully"
    r"|cheers|best|yours|gr[üu](?:ß|ss)en?|danke|cordialement|merci|saludos?|gracias|atentamente"
    r"|saluti|grazie|atenciosamente|obrigad[oa]|groet(?:en)?|pozdrawiam)"
    r"[,.!\s-]{1,8}|^[-–—]{1,2} ?)"
    rf"{_TITLE}?(?P<name>{_NAME})(?: {_CAPITAL})?[ .!\r]{{0,3}}$",
    re.M,
)
_NOT_A_NAME = re.compile(
    r"team|support|there|all|everyone|sir|madam|customer|service|folks|guys|the|my|can|could|how"
    r"|what|where|when|why|please|is|do|we|it|i['’]\w+|damen|herren|zusammen|ich|mrs?|ms|dr"
    rf"|{_PARTICLE}",
    re.I,
)
_ALSO_A_WORD = re.compile(
    r"will|may|mark|bill|long|young|white|black|brown|green|price|page|day|post|case|an|he|so|to",
    re.I,
)


def names_in(text: str) -> Iterator[str]:
    """Names after a greeting, a title, an introduction or a sign-off."""
    for pattern in (_INTRODUCED, _SIGNED):
        for found in pattern.finditer(text):
            if not _NOT_A_NAME.fullmatch(found["name"].split()[0]):
                yield found["name"]


def personal_spans(text: str, known: Iterable[str]) -> Iterator[FoundValue]:
    """Each match, with its kind as the field. Matches may overlap."""
    for kind, pattern in (("EMAIL", _EMAIL), ("ADDRESS", _ADDRESS), ("PHONE", _PHONE)):
        for found in pattern.finditer(text):
            if not _DATE_OR_AMOUNT.fullmatch(found[0]):
                yield FoundValue(*found.span(), found[0], kind)
    for value in known:
        kind = _kind_of(value)
        forms = [value, *_parts_of(value)] if kind == "NAME" else [value]
        for found in re.finditer("|".join(map(_as_pattern, forms)), text, re.I):
            if not (found[0].islower() and _ALSO_A_WORD.fullmatch(found[0])):
                yield FoundValue(*found.span(), found[0], kind)


def _kind_of(value: str) -> str:
    if "@" in value:
        return "EMAIL"
    if any(map(str.isdigit, value)):
        return "ADDRESS" if " " in value else "ID"
    return "NAME"


def _parts_of(name: str) -> list[str]:
    parts = re.findall(r"[\w'’-]{2,}", name)
    return [part for part in parts if not _NOT_A_NAME.fullmatch(part)]


def _as_pattern(value: str) -> str:
    spaced = r"\s{1,4}".join(map(re.escape, value.split()))
    return rf"(?<![{_ALPHANUMERIC}]){spaced}(?![{_ALPHANUMERIC}])"
