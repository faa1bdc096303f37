"""Checks whether our own mail server authenticated a mail's From address (RFC 8601).

The published parsers skip what they cannot read and carry on. Here any such doubt means "no".
"""

import re
from dataclasses import dataclass
from email.message import Message

_MAX_HEADER_LENGTH = 4_000
_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_ADDRESS = r"[\w.!#$%&'*+/=?^`{|}~-]++@[\w.-]++"
_ONE_MAILBOX = re.compile(
    rf'(?:{_QUOTED}|[^"<>@,;:\\])*+<({_ADDRESS})>|({_ADDRESS})(?: \([^()<>@"\\]*\))?', re.ASCII
)
_CHARACTER = re.compile(r"\\.|.")
_PAIR = re.compile(rf'\s*([\w./-]++)\s*=\s*((?:{_QUOTED}|[^\s"])*+)')


@dataclass(frozen=True)
class _Result:
    method: str
    verdict: str
    properties: dict[str, str]

    def authenticates(self, domain: str) -> bool:
        """The domain must match exactly. Whether a subdomain counts is left to DMARC."""
        names = {
            "dmarc": ["header.from"],
            "dkim": ["header.d", "header.i"],
            "spf": ["smtp.mailfrom"],
        }.get(self.method, [])
        named = next((self.properties[name] for name in names if name in self.properties), "")
        return self.verdict == "pass" and named.strip('"').rpartition("@")[2] == domain


def authenticated_address(head: Message, authserv_id: str) -> str | None:
    """Only the top Authentication-Results header counts, since the sender may forge the rest."""
    authors, reports = _values(head, "from"), _values(head, "authentication-results")
    # Python takes a last header that is written "From :" for the body, and notes no defect.
    if head.defects or head.get_payload() or len(authors) != 1 or not reports:
        return None
    if not (mailbox := _ONE_MAILBOX.fullmatch(authors[0])):
        return None
    address = (mailbox[1] or mailbox[2]).lower()
    try:
        results = _results(reports[0].lower(), authserv_id.lower())
    except ValueError:
        return None
    policies = [each for each in results if each.method == "dmarc"]
    if len(policies) > 1 or any(each.verdict == "fail" for each in policies):
        return None
    domain = address.rpartition("@")[2]
    return address if any(each.authenticates(domain) for each in results) else None


def _values(head: Message, name: str) -> list[str]:
    return [" ".join(value.split()) for key, value in head.raw_items() if key.lower() == name]


def _results(report: str, authserv_id: str) -> list[_Result]:
    if len(report) > _MAX_HEADER_LENGTH:
        raise ValueError("too long")
    server, *clauses = _clauses(report)
    if server.split() not in ([authserv_id], [authserv_id, "1"]):
        raise ValueError("another server's")
    return [_result(clause.strip()) for clause in clauses if clause.strip()]


def _clauses(report: str) -> list[str]:
    """Split at each semicolon that is in neither a comment nor quotes, without the comments."""
    clauses, depth, is_quoted = [""], 0, False
    for character in _CHARACTER.findall(report):
        is_quoted ^= character == '"'
        if character in "()" and (depth or not is_quoted):
            depth += 1 if character == "(" else -1
            # Servers copy the envelope's address into a comment, and a quoted one could end it.
            if is_quoted or depth < 0:
                raise ValueError("a stray bracket")
            clauses[-1] += " "
        elif character == ";" and not (depth or is_quoted):
            clauses.append("")
        elif not depth:
            clauses[-1] += character
    if depth or is_quoted:
        raise ValueError("an unclosed comment or quote")
    return clauses


def _result(clause: str) -> _Result:
    pairs, position = [], 0
    while position < len(clause):
        if not (pair := _PAIR.match(clause, position)):
            raise ValueError("not a name and a value")
        pairs.append((pair[1], pair[2]))
        position = pair.end()
    (method, verdict), *properties = pairs
    if len(dict(properties)) < len(properties):
        raise ValueError("a property twice")
    return _Result(method.partition("/")[0], verdict, dict(properties))
