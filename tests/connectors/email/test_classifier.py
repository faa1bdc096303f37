"""Who a mail is from, and what a bounce says. The samples are model-written."""

import base64
import itertools
from datetime import UTC, datetime

import pytest

from deskhand.connectors.contract import Bounce, Incoming, LaterError
from deskhand.connectors.email import imap
from deskhand.connectors.email.classifier import MailClassifier
from deskhand.connectors.email.imap import FetchedMail
from deskhand.connectors.email.replies import Identity
from deskhand.handlers.intake.events import ticket_event
from tests.connectors.test_time_limits import dripping, mail_server
from tests.support.mail_servers import MARTA, PASSED, US, mail, status_report

pytestmark = pytest.mark.connectors

OURS = Identity("Shop", US)
OUR_ID = f"<{OURS.message_id('mark')}>"
RETURNED = f"Message-ID: {OUR_ID}\nFrom: {US}\nSubject: Re: My delayed parcel\n\nWe will retry."
DAEMON = {"From": "MAILER-DAEMON@mx.example", "Authentication_Results": None}


def sort(raw, authserv_id="MX.shop.example"):
    return MailClassifier(OURS, authserv_id).arrivals(FetchedMail("UID 1", datetime.now(UTC), raw))


def customer(raw, **options):
    return sort(raw, **options)[0].ticket.customer


def reported(results):
    return mail(Authentication_Results=f"mx.shop.example; {results}")


@pytest.mark.parametrize(
    "raw",
    [
        mail(),
        mail(From=MARTA.upper(), Reply_To=f"Me <{MARTA}>, other@example.com"),
        mail(From=f'"Kowalska, Märta (home)" <{MARTA}>', Reply_To=US),
        mail(Authentication_Results="mx.shop.example 1; DKIM/1 = Pass header.d=Example.com;"),
        reported('dkim=pass (2048-bit key; (very) secure)\n\theader.i=@example.com header.b="a;("'),
        reported(f"spf=pass (mx: domain of {MARTA} designates ::1) smtp.mailfrom={MARTA}"),
        reported("dkim=fail header.d=a.example; dmarc=pass action=none header.from=example.com"),
        reported("dmarc=none header.from=example.com; spf=pass smtp.mailfrom=example.com"),
    ],
    ids=itertools.count(),
)
def test_our_own_servers_pass_verifies_the_sender(raw):
    assert (customer(raw).email, customer(raw).verified) == (MARTA, True)
    assert not customer(raw, authserv_id=None).verified


_FORGED = "dmarc=pass header.from=example.com"
_UNPROVEN = {
    "no header": mail(Authentication_Results=None),
    "another server": mail(Authentication_Results=f"mx.shop.example.evil.example; {_FORGED}"),
    "our name in a comment": mail(Authentication_Results=f"(mx.shop.example) evil; {_FORGED}"),
    "below ours": b"Authentication-Results: mx.shop.example; none\r\n" + mail(),
    "below another's": b"Authentication-Results: relay.example; spf=none\r\n" + mail(),
    "in ARC": mail(Authentication_Results=None, ARC_Authentication_Results=PASSED),
    "in a comment": reported(f"spf=none (a (b); {_FORGED}; c)"),
    "behind an escape": reported(rf"spf=none (a \); {_FORGED}; b=c \( )"),
    "in quotes": reported(f'spf=pass smtp.mailfrom="; {_FORGED}; "@evil.example'),
    "out of a comment": reported(f'spf=pass (domain of "); {_FORGED} ("@evil.example)'),
    "beside the real one": reported(f"{_FORGED}; dmarc=none header.from=example.com"),
    "a property twice": reported("dkim=pass header.d=evil.example header.d=example.com"),
    "a local part": reported('spf=pass smtp.mailfrom="a@example.com"@evil.example'),
    "another domain": reported("dmarc=pass header.from=a.example; dkim=pass header.d=a.example"),
    "another signer": reported("dkim=pass header.d=evil.example header.i=@example.com"),
    "a subdomain": reported("dkim=pass header.d=user.example.com"),
    "only HELO": reported("spf=pass smtp.helo=example.com"),
    "soft": reported("spf=softfail smtp.mailfrom=example.com; dkim=passed header.d=example.com"),
    "DMARC fails": reported("dkim=pass header.d=example.com; dmarc=fail header.from=example.com"),
    "two addresses": mail(From=f"{MARTA}, eve@example.com"),
    "two in brackets": mail(From=f"<{MARTA}> <eve@example.com>"),
    "an address as name": mail(From=f"{MARTA} <eve@example.com>"),
    "two headers": mail(FROM="eve@example.com"),
    "a second that is hidden": mail(**{"From ": "eve@example.com"}),
    "a bare return": mail(From=None, X=f"a\rFrom: {MARTA}\r\r", FROM="eve@example.com"),
    "a Kelvin sign": mail(From="marta.\u212aowalska@example.com"),
    "a group's word": mail(
        From="A via B <b@example.com>", X_Google_Group_Id="1", X_Original_Sender=MARTA
    ),
}


@pytest.mark.parametrize("raw", _UNPROVEN.values(), ids=_UNPROVEN)
def test_nothing_else_does(raw):
    assert not customer(raw).verified


def test_a_differing_reply_to_is_the_sender_and_is_not_verified():
    for author in (MARTA, US):
        found = customer(mail(From=author, Reply_To="Eve <Eve@example.com>"))
        assert (found.name, found.email, found.verified) == ("Eve", "eve@example.com", False)


_FAILURES = {
    "standard": status_report("failed", RETURNED),
    "qmail": mail(
        f"I could not deliver it.\n<{MARTA}>:\n550 5.1.1 No such user\n\n--- Below\n\n{RETURNED}",
        Subject="failure notice",
        **DAEMON,
    ),
    "exim": mail(
        f"This is permanent.\n  550 5.1.1 No such user\n\n------ A copy ------\n\n{RETURNED}",
        From="system@mx.example",
        X_Failed_Recipients=MARTA,
    ),
    "encoded": mail(
        base64.encodebytes(f"550 5.1.1 No such user\n\n{RETURNED}".encode()).decode(),
        Content_Transfer_Encoding="base64",
        **DAEMON,
    ),
    "nothing returned": mail(
        "Remote server returned 550 5.1.1 No such user",
        From="postmaster@example.com",
        Subject="Undeliverable: Re: My delayed parcel",
        In_Reply_To=OUR_ID,
    ),
}


@pytest.mark.parametrize("raw", _FAILURES.values(), ids=_FAILURES)
def test_a_bounce_names_our_reply_and_why(raw):
    [bounce] = sort(raw)

    assert isinstance(bounce, Bounce)
    assert (bounce.mark, bounce.reason) == ("mark", "550 5.1.1 No such user")


@pytest.mark.parametrize(
    "raw",
    [
        status_report("delayed", RETURNED),
        status_report("relayed", RETURNED),
        mail(RETURNED, Subject="Warning: message 1a delayed 24 hours", **DAEMON),
        mail(f"THIS IS A WARNING MESSAGE ONLY\n\n{RETURNED}", Subject="Notice", **DAEMON),
        mail("Away until May", Auto_Submitted="auto-replied", In_Reply_To=OUR_ID),
    ],
    ids=itertools.count(),
)
def test_other_notices_only_join_the_thread(raw):
    [notice] = sort(raw)

    assert isinstance(notice, Incoming)
    assert (notice.follows, bool(notice.ticket.automated)) == (["mark"], True)


def test_our_own_mail_is_dropped_and_what_resembles_it_is_not_answered():
    resembling = [mail(From=US), mail(From="list@shop.example", Message_ID=OUR_ID)]

    assert sort(mail(From=US, Message_ID=OUR_ID)) == []
    assert [sort(each)[0].ticket.automated for each in resembling] == ["auto_reply"] * 2


def test_a_mail_with_many_long_logs_still_fits_an_event():
    log = "--b\nContent-Disposition: attachment; filename=a.log\n\n" + "an error\n" * 11_000
    raw = mail(f"--b\n\nHelp\n{log * 10}--b--", Content_Type="multipart/mixed; boundary=b")

    ticket = ticket_event(sort(raw)[0].ticket, datetime.now(UTC)).data

    assert (ticket.text, len(ticket.attachments)) == ("Help", 10)


def test_an_imap_capability_query_that_never_ends_is_given_up(monkeypatch):
    with (
        dripping(b"", b"* OK Hang in there\r\n", b"* OK hello\r\n") as port,
        pytest.raises(LaterError, match="TimeoutError"),
    ):
        imap.check(mail_server("imap", port, monkeypatch), "INBOX")


def test_an_imap_logout_that_never_ends_is_given_up(monkeypatch):
    monkeypatch.setattr("imaplib.IMAP4.capability", lambda _: ("OK", [b"IMAP4rev1"]))
    monkeypatch.setattr(imap, "_sign_in", lambda *_: None)
    monkeypatch.setattr(imap, "_select_folder", lambda *_: {b"EXISTS": 0})
    with dripping(b"", b"* OK Hang in there\r\n", b"* OK hello\r\n") as port:
        assert "0 mails" in imap.check(mail_server("imap", port, monkeypatch), "INBOX")
