"""Anyone can send mail, so nothing in one may stop the mailbox or pass for a verified sender."""

from contextlib import suppress

from hypothesis import example, given

from deskhand.connectors.email.authentication import authenticated_address
from deskhand.connectors.email.bounces import parse_delivery_report
from deskhand.connectors.email.messages import (
    message_ids,
    parse_headers,
    raw_body,
    read_message,
    subject_of,
)
from deskhand.connectors.email.senders import automated, reply_to, sender
from deskhand.domain.errors import InputError
from tests.support.damage import damaged, damaged_bytes, seeded

HEAD = (
    'From: "Ann =?utf-8?b?w6k=?=" <ann@example.com> (home)\nReply-To: team: a@b.example, c@d;\n'
    "Subject: =?iso-8859-1?q?R=FCckgabe?=\nDate: Mon, 16 Mar 2026 09:00:00 +0100\n"
    "Message-ID: <1@example.com>\nReferences: <0@example.com>\nAuto-Submitted: no\n"
)
MAILS = [
    f"{HEAD}Content-Type: text/plain; charset=utf-8; format=flowed\n\nHello \nthere",
    f"{HEAD}Content-Type: text/html\nContent-Transfer-Encoding: quoted-printable\n\n"
    "<p>Hi=C3=A9<blockquote><pre>old</pre></blockquote><div hidden>&#1234;</div>",
    "From: mailer-daemon@example.com\nContent-Type: multipart/report; boundary=b\n\n--b\n\nFailed\n"
    "--b\nContent-Type: message/delivery-status\n\nAction: failed\nDiagnostic-Code: smtp; 550 no\n"
    "--b\nContent-Disposition: attachment; filename*0*=utf-8''a%20; filename*1=b.txt\n"
    "Content-Transfer-Encoding: base64\n\nSGk=\n"
    f"--b\nContent-Type: message/rfc822\n\n{HEAD}\nHi\n--b--",
]
PASSED = (
    'mx.example 1; spf=pass (ok (a) \\) "b") smtp.mailfrom="a b"@other.example;\n'
    " dkim=pass header.d=other.example header.b=abc; dmarc=none header.from=example.com"
)


@seeded
@given(damaged_bytes(*MAILS))
@example(b"From: a@b.example\nReferences: <0\x00@b.example>\n\nMessage-ID: <1\x00@b.example>")
def test_damaged_mail_has_readable_headers_and_is_a_ticket_or_is_refused(raw):
    head = parse_headers(raw)

    assert len(subject_of(head)) <= 2_000
    assert (
        b"\x00" not in " ".join([*message_ids(head, "references"), automated(head) or ""]).encode()
    )
    assert all(each.model_dump_json() for each in (sender(head), *reply_to(head)))
    with suppress(InputError):
        ticket = read_message(raw)
        assert ticket.model_dump_json()
        report = parse_delivery_report(ticket, raw_body(raw))
        assert not {"\n", "\x00"} & set(" ".join([report.failure or "", *report.returned_ids]))


def vouched(report, author):
    raw = f"Authentication-Results: {report}\nFrom: {author}\n\nHello".encode()
    return authenticated_address(parse_headers(raw), "mx.example")


@seeded
@given(damaged(PASSED), damaged('"Ann" <ann@example.com>', "ann@example.com (a@other.example)"))
def test_a_pass_for_one_domain_never_vouches_for_another(report, author):
    assert vouched(PASSED, "ann@other.example") == "ann@other.example"
    assert not (vouched(report, author) or "").endswith("@example.com")
