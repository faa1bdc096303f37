"""Replaces card numbers, bank accounts and credentials before a text is stored or passed on."""

import json
import re
from collections.abc import Iterator

from deskhand.text.redaction.credentials import credentials, label_for_key
from deskhand.text.redaction.payment_details import payment_details
from deskhand.text.spans import FoundValue, Span, without_overlaps

_JSON_STRING = r'"(?:[^"\\]++|\\.)*+"'
_JSON_TOKEN = re.compile(
    rf"(?:(?P<key>{_JSON_STRING})\s*+:\s*+)?"
    rf"(?:(?P<scalar>{_JSON_STRING}|-?\d[\d.eE+-]*+)|(?P<other>[\[\]{{}}]|true|false|null))",
    re.S,
)
# Mail from HTML editors has no-break spaces between ordinary words.
_OTHER_SPACE = re.compile("[\u00a0\u2000-\u200a\u202f\u205f\u3000]")
_ESCAPED_SPACE = re.compile(r"\\\\|\\[nrt]")
_PLACEHOLDER = re.compile(r"\[(?:password|secret|PIN|CVV|bank account|\w+ ending \w{4})\]")
# Masking one secret can expose the next, such as the CVV that follows a card number.
_MAX_PASSES = 5
# A link with a user name and password does not match, and is masked like any other text.
_LINK = re.compile(r"https?://[^\s/@]++(?:/[^\s<>\"]*+)?", re.I)


def mask_secrets(text: str) -> str:
    """The text with a placeholder for each secret. Masking twice changes nothing more."""
    if _is_json(text):
        return _mask_json(text, keep_links=False)
    for _ in range(_MAX_PASSES):
        masked = "".join(_pieces(text))
        if masked == text:
            break
        text = masked
    return text


def mask_json_but_links(text: str) -> str:
    """For JSON that is meant for the customer, where a value may be a signed link."""
    return _mask_json(text, keep_links=True)


def with_links_restored(masked: str, original: str) -> str:
    """Puts back the links of `original` that were masked in an edited copy of it."""
    links = [each[0].rstrip(".,;:!?)") for each in _LINK.finditer(original)]
    by_masked = {mask_secrets(link): link for link in links}
    for damaged, link in by_masked.items():
        # Links that differ only in their signatures can no longer be told apart.
        if all(each == link or mask_secrets(each) != damaged for each in links):
            masked = masked.replace(damaged, link)
    return masked


def masked_links(text: str) -> Iterator[Span]:
    """The links that no longer work, because a part of them was masked."""
    for placeholder in _PLACEHOLDER.finditer(text):
        start = max(text.rfind(space, 0, placeholder.start()) for space in " \n\t") + 1
        if "://" in text[start : placeholder.start()]:
            yield start, placeholder.end()


def _pieces(text: str) -> Iterator[str]:
    readable = _OTHER_SPACE.sub(" ", _with_escapes_as_space(text))
    position = 0
    for span in without_overlaps([*credentials(readable), *payment_details(readable)]):
        yield text[position : span.start]
        yield _replacement(text, span)
        position = span.end
    yield text[position:]


def _replacement(text: str, span: FoundValue) -> str:
    is_bare_json_value = text[max(span.start - 4, 0) : span.start].rstrip().endswith('":')
    return f'"{span.value}"' if is_bare_json_value else span.value


def _with_escapes_as_space(text: str) -> str:
    """In cut-off JSON, an escaped line break still separates two words. Positions do not move."""
    if '":' not in text:
        return text
    return _ESCAPED_SPACE.sub(lambda escape: escape[0] if escape[0][1] == "\\" else " \n", text)


def _is_json(text: str) -> bool:
    if not text.lstrip().startswith(("{", "[")):
        return False
    try:
        json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return False
    return True


def _mask_json(text: str, *, keep_links: bool) -> str:
    """A secret's key covers the items of its list, and a password's covers an object's values too.

    An object under another such key, such as a payment's `authorization`, holds ordinary data.
    """
    inherited: list[str | None] = [None]

    def mask(token: re.Match[str]) -> str:
        key, other = token["key"] or "", token["other"]
        name = json.loads(key, strict=False) if key else ""
        masked_name = name and mask_secrets(name)
        label = label_for_key(masked_name) or inherited[-1]
        if other in ("[", "{"):
            inherited.append(label if other == "[" or label == "[password]" else None)
        elif other in ("]", "}") and len(inherited) > 1:
            inherited.pop()
        value = other or _mask_scalar(token["scalar"], masked_name, label, keep_links)
        between = token[0][len(key) : -len(other or token["scalar"])]
        return _literal(key, name, masked_name) + between + value

    return _JSON_TOKEN.sub(mask, text)


def _mask_scalar(literal: str, name: str, label: str | None, keep_links: bool) -> str:
    value = json.loads(literal, strict=False) if literal.startswith('"') else literal
    if label and value and not _PLACEHOLDER.fullmatch(value):
        return _literal(literal, value, label)
    if keep_links and _LINK.fullmatch(value) and not any(payment_details(value)):
        return literal
    return _literal(literal, value, _mask_after(name, value))


def _mask_after(name: str, value: str) -> str:
    """A number is read with its key, which may name it as an account or as an order."""
    if name.isidentifier() and value[:1].isdigit():
        lead = f"{name}: "
        return mask_secrets(lead + value).removeprefix(lead)
    return mask_secrets(value)


def _literal(written: str, value: str, masked: str) -> str:
    return written if masked == value else json.dumps(masked, ensure_ascii=written.isascii())
