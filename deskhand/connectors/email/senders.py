"""Who sent a mail, and whether that was a machine."""

import re
from email.message import Message
from email.utils import getaddresses

from deskhand.connectors.email.decoding import decode, header_text
from deskhand.connectors.email.parts import header, raw_header
from deskhand.domain.tickets import Automated, Customer

_MAX_LENGTH = 300
_BRACKETED = re.compile(r"(.*)<([^<>\s]+@[^<>\s]+)>")
_DAEMON = re.compile(r"mailer-daemon\b|mail-daemon\b", re.I)
_FAILURE = re.compile(
    r"undeliver|delivery (?:status|fail|has failed)|returned mail|failure notice|unzustellbar", re.I
)
_AUTO_REPLY_HEADERS = ("x-autoreply", "x-autorespond", "x-autoresponder", "x-autoreply-from")
_WRITTEN_ADDRESS = re.compile(r"[\w.+'-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,6}")
_PUBLIC_MAIL = re.compile(
    r"(?:gmail|googlemail|outlook|hotmail|live|msn|yahoo|ymail|aol|icloud|me|proton|protonmail"
    r"|gmx|web|t-online|orange|free|libero|yandex|mail|qq|163|126|naver)(?:\.[a-z]{2,3}){1,2}"
)


def sender(message: Message) -> Customer:
    """Never verified: anyone can write any From line."""
    name, address = _mailbox(message, "from")
    if _is_group_relay(message) and " via " in name:
        # The group has put its own address in place of one that DMARC forbids it to use.
        _, original = _mailbox(message, "x-original-sender")
        name, address = name.rpartition(" via ")[0].strip("'"), original or address
    return make_customer(name, address)


def reply_to(message: Message) -> list[Customer]:
    charset = message.get_content_charset()
    written = " ".join(raw_header(message, "reply-to").split())[: 2 * _MAX_LENGTH]
    found = (
        make_customer(header_text(name, charset), address)
        for name, address in _parse_addresses(written)
    )
    return [each for each in found if each.email]


def receiving_address(message: Message) -> str:
    """Our own address, for a mail that was read from a file and not from our mailbox."""
    return (_mailbox(message, "delivered-to")[1] or _mailbox(message, "to")[1]).lower()


def parse_customer(written: str, name: str = "") -> Customer:
    """From a sender as mail clients write one in a body, such as "Ann [mailto:ann@a.example]"."""
    written = written[: 2 * _MAX_LENGTH]
    if not (addresses := _WRITTEN_ADDRESS.findall(written)):
        return Customer()
    display = re.split(r"[<\[(]", written)[0].strip(" \"'*")
    return make_customer(name or ("" if "@" in display else display), addresses[-1].strip("'"))


def is_public_domain(domain: str) -> bool:
    """Whether unrelated people share the domain, as they do gmail.com."""
    return bool(_PUBLIC_MAIL.fullmatch(domain))


def is_same_organisation(one: str | None, other: str | None) -> bool:
    """Two addresses at one private domain, or at a domain and its subdomain."""
    short, long = sorted(((each or "").rpartition("@")[2] for each in (one, other)), key=len)
    return "." in short and f".{long}".endswith(f".{short}") and not is_public_domain(short)


def _parse_addresses(written: str) -> list[tuple[str, str]]:
    try:
        return getaddresses([written])
    except RecursionError:
        # The library calls itself for each nested comment or group.
        return []


def make_customer(name: str, written: str) -> Customer:
    address = decode(written.encode("utf-8", "surrogateescape"), "utf-8").lower()
    usable = "@" in address and len(address) <= _MAX_LENGTH
    return Customer(email=address if usable else None, name=name[:_MAX_LENGTH])


def automated(message: Message) -> Automated | None:
    if _is_bounce(message):
        return "bounce"
    precedence = _keyword(message, "precedence") or _keyword(message, "x-precedence")
    if (
        _keyword(message, "auto-submitted") not in ("", "no")
        or precedence == "auto_reply"
        or any(_keyword(message, name) not in ("", "no") for name in _AUTO_REPLY_HEADERS)
        or message.get_content_type() == "multipart/report"
    ):
        return "auto_reply"
    if precedence in ("bulk", "junk"):
        return "list"
    is_list = precedence == "list" or "list-id" in message or "list-unsubscribe" in message
    return "list" if is_list and not _is_group_relay(message) else None


def _is_bounce(message: Message) -> bool:
    address = _mailbox(message, "from")[1]
    is_report = message.get_content_type() == "multipart/report"
    if is_report and "delivery-status" in raw_header(message, "content-type").lower():
        return True
    if _DAEMON.match(address) or "x-failed-recipients" in message:
        return True
    # Out-of-office replies also have no return path, and a postmaster may be a person.
    from_a_server = raw_header(message, "return-path").strip() == "<>"
    from_a_server = from_a_server or address.lower().startswith("postmaster@")
    return from_a_server and bool(_FAILURE.search(header(message, "subject")))


def _is_group_relay(message: Message) -> bool:
    """A Google Group used as a support address adds list headers to each customer's mail.

    A group at googlegroups.com is a public discussion list, not a company's address.
    """
    is_public = "googlegroups.com" in raw_header(message, "list-id").lower()
    return "x-google-group-id" in message and not is_public


def _keyword(message: Message, name: str) -> str:
    return re.split(r"[\s;(]", raw_header(message, name).strip().lower())[0]


def _mailbox(message: Message, name: str) -> tuple[str, str]:
    """The address is found before the name is decoded, so a name cannot pose as an address."""
    written = " ".join(raw_header(message, name).split())[: 2 * _MAX_LENGTH]
    display, address = next(iter(_parse_addresses(written)), ("", ""))
    if "@" not in address and (bracketed := _BRACKETED.match(written)):
        display, address = bracketed[1].strip('" '), bracketed[2]
    return header_text(display, message.get_content_charset()), address
