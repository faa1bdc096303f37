"""The mail connector alone, between real servers."""

import logging
from datetime import UTC, datetime, timedelta, timezone
from email.utils import format_datetime

import pytest

from deskhand.connectors.contract import (
    Customer,
    DoubtError,
    LaterError,
    Post,
    RefusedError,
    Ticket,
)
from deskhand.connectors.email import classifier, imap
from deskhand.domain.errors import InputError
from tests.support.mail_servers import MARTA, PASSWORD, US, WIDE_PASSWORD, free_port, mail

pytestmark = pytest.mark.connectors

LAST_YEAR = datetime.now(UTC) - timedelta(days=365)


def post(text="Hello", to=MARTA, kind="reply", is_automatic=True, **fields):
    given = {"id": "1@example.com", "subject": "Help", "text": "Help"} | fields
    return Post(kind, "mark", "T", text, Ticket(customer=Customer(email=to), **given), is_automatic)


def texts(found):
    return [each.ticket.text for each in found]


def test_only_mail_since_the_start_is_read_once_and_the_box_is_left_as_it_was(box):
    box.started_at -= timedelta(hours=5)
    arrived = (box.started_at + timedelta(hours=1)).astimezone(timezone(timedelta(hours=-11)))
    box.deliver(mail("just before"), at=box.started_at - timedelta(seconds=2))
    box.deliver(mail("while we were down", Date="Mon, 1 Jan 2001 00:00:00 +0000"), at=arrived)

    [first] = box.poll()
    box.deliver(mail("moved here from the archive"), at=LAST_YEAR)
    box.deliver(mail("by a slow clock"), at=box.started_at - timedelta(minutes=10))

    assert first.ticket.text == "while we were down"
    assert first.ticket.created_at == arrived.replace(microsecond=0)
    assert (texts(box.poll()), box.poll()) == (["by a slow clock"], [])
    with box.client() as client:
        client.select_folder("INBOX", readonly=True)
        assert len(client.search(["UNSEEN", "UNDELETED"])) == 4


def test_a_poll_that_is_cut_short_goes_on_after_its_last_page(box):
    box.deliver(mail("one"), mail("two"))
    box.deliver(mail("old"), at=box.started_at - timedelta(minutes=1))
    box.cursor = next(box.connector().catch_up(None, box.started_at)).cursor

    assert texts(box.poll()) == ["two"]


def test_old_mail_that_a_move_to_another_server_made_look_new_is_not_read(box):
    box.poll()
    box.deliver(mail("old", Received=f"by mx; {format_datetime(LAST_YEAR)}"))
    box.deliver(mail("new", Received=f"by mx; {format_datetime(datetime.now(UTC))}"))
    box.renumber()

    assert texts(box.poll()) == ["new"]


def test_mail_that_is_too_large_is_not_fetched(box, monkeypatch):
    box.deliver(mail("photo\n" * 200, Subject="Broken"), mail("next"))
    monkeypatch.setattr(imap, "MAX_MESSAGE_BYTES", 1_000)
    fetched, fetch = [], imap._fetch
    monkeypatch.setattr(imap, "_fetch", lambda *given: fetched.append(fetch(*given)) or fetched[-1])

    large, small = (each.ticket for each in box.poll())

    assert "photo" not in str(fetched)
    assert (large.subject, large.customer.email, small.text) == ("Broken", MARTA, "next")
    assert "It is over" in large.text
    assert "UID 1 in INBOX" in large.text


def test_mail_that_breaks_the_parser_does_not_block_the_box(box, monkeypatch):
    box.deliver(
        b"\xff\xfe no headers at all",
        mail("", Subject=None),
        mail(Content_Type="text/plain; charset*0*=a; charset*=b"),
        mail(From="(" * 590, Reply_To="a:" * 290),
        mail("last"),
    )
    found = texts(box.poll())
    monkeypatch.setattr(classifier, "read_message", lambda raw: 1 / 0)
    box.deliver(mail())

    assert (len(found), found[-1]) == (5, "last")
    assert all("could not read" in each for each in [*found[:2], *texts(box.poll())])


def test_mail_that_the_server_cannot_hand_over_is_passed_after_three_tries(box):
    box.deliver(mail("locked"))
    [path] = [*box.maildir.glob("new/*"), *box.maildir.glob("cur/*")]
    path.chmod(0)
    box.deliver(mail("next"))

    for _ in range(3):
        with pytest.raises(LaterError):
            box.poll()

    notice, following = texts(box.poll())
    assert ("would not hand it over" in notice, following) == (True, "next")


def test_a_reply_is_threaded_and_says_when_it_is_automatic(box):
    headers = {"References": "<1@a.example> <2@a.example>", "In_Reply_To": "<2@a.example>"}
    box.deliver(mail(Message_ID="<3@a.example>", Subject="RE: Help", **headers))
    box.deliver(mail(Message_ID=None))

    for found, is_automatic in zip(box.poll(), (True, False), strict=True):
        box.connector().apply(Post("reply", "m", "T", "Hi", found.ticket, is_automatic), None)

    automatic, approved = box.smtp.mails
    assert (automatic["Subject"], approved["Subject"]) == ("RE: Help", "Re: Charged twice")
    assert automatic["In-Reply-To"] == "<3@a.example>"
    assert automatic["References"].split() == ["<1@a.example>", "<3@a.example>"]
    assert automatic["Auto-Submitted"] == "auto-replied"
    assert automatic["X-Auto-Response-Suppress"] == "OOF, AutoReply"
    assert not {"Auto-Submitted", "X-Auto-Response-Suppress", "In-Reply-To"} & {*approved}
    assert automatic["From"] == f"Café Copperwren <{US}>"
    assert (box.smtp.taken[0].mail_from, box.smtp.recipients) == (US, [MARTA, MARTA])


def test_any_text_arrives_as_it_was_written_and_adds_no_header(box):
    text = "Grüße 日本語 = 😀\n.\nMAIL FROM:<a@b.example>\n..dots \n" + "long" * 400 + "\n"
    subjects = {
        "Zażółć 日本語 " * 20 + "end": None,
        "x" * 900: None,
        "=?utf-8?q?a=0D=0ABcc:_eve@evil.example?=": None,
        "a\r\nBcc: eve@evil.example\u2028\x0bX: y": "a Bcc: eve@evil.example X: y",
    }

    for subject in subjects:
        box.connector().apply(post(text, subject=subject, id="a@b>\r\nBcc: <eve@evil"), None)

    for sent, (subject, cleaned) in zip(box.smtp.mails, subjects.items(), strict=True):
        assert sent["Subject"] == f"Re: {cleaned or subject}"
        assert sent.get_content().replace("\r\n", "\n") == text
        assert not {"Bcc", "X", "In-Reply-To"} & {*sent}
    assert all(each.content.isascii() for each in box.smtp.taken)
    assert box.smtp.recipients == [MARTA] * 4


def test_an_address_in_another_script_needs_a_server_that_takes_it(box):
    box.deliver(mail(From="Jürgen <jürgen@bücher.example>"))
    reply = post(to=box.poll()[0].ticket.customer.email)

    box.connector().apply(reply, None)

    assert box.smtp.recipients == ["jürgen@bücher.example"]
    with pytest.raises(RefusedError, match="not in ASCII"):
        box.connector(smtp=box.smtp.listen(enable_SMTPUTF8=False)).apply(reply, None)


def test_no_note_is_mailed_and_nothing_goes_to_an_unsafe_address(box):
    addresses = [None, US, "a@b.example>\r\nRCPT TO:<eve@evil.example", "a@b.example, c@d.example"]

    for each in [post(kind="note"), *(post(to=address) for address in addresses)]:
        with pytest.raises(RefusedError):
            box.connector().apply(each, None)

    assert box.smtp.taken == []


@pytest.mark.parametrize(
    ("command", "fault", "expected"),
    [
        ("RCPT", f"450 4.2.0 <{MARTA}> is greylisted", LaterError),
        ("RCPT", f"550 5.1.1 <{MARTA}> is unknown", RefusedError),
        ("RCPT", "drop", LaterError),
        ("RCPT", "stall", LaterError),
        ("DATA", "451 4.3.0 try later", LaterError),
        ("DATA", "554 5.7.1 spam", RefusedError),
        ("DATA", "drop", DoubtError),
        ("DATA", "stall", DoubtError),
        ("DATA", "nonsense", DoubtError),
    ],
)
def test_only_a_lost_answer_to_the_whole_mail_is_in_doubt(box, command, fault, expected):
    box.smtp.faults[command] = [fault]

    with pytest.raises(expected) as failure:
        box.connector(timeout="1s" if fault == "stall" else "15s").apply(post(), None)

    assert failure.type is expected
    assert len(box.smtp.taken) == (expected is DoubtError)
    assert MARTA not in str(failure.value)


def test_a_connection_that_breaks_after_the_answer_is_no_failure(box):
    box.smtp.faults["QUIT"] = ["drop"]

    box.connector().apply(post(), None)

    assert box.smtp.recipients == [MARTA]


def test_check_signs_in_by_every_way_and_sends_and_logs_nothing(box, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("WIDE", WIDE_PASSWORD)
    monkeypatch.setenv("TOKEN", box.dovecot.tokens.issue(box.options["username"]))
    ways = [
        {},
        {"imap": f"imap://127.0.0.1:{box.dovecot.port}", "smtp": box.smtp.listen("smtps")},
        {"smtp": box.smtp.listen(auth_exclude_mechanism=["PLAIN"])},
        {"password_env": None, "token_env": "TOKEN"},
        {"username": "wide", "password_env": "WIDE"},
        {"imap": f"imap+plain://127.0.0.1:{box.dovecot.port}"},
    ]

    for way in ways:
        reading, sending = box.connector(**way).check()
        assert reading.startswith("signed in to the IMAP server")
        assert sending.startswith("signed in to the SMTP server")

    relay = box.connector(smtp=box.smtp.listen("smtp+plain"), authserv_id=None)
    _, sending, advice = relay.check()
    assert ("offers no sign-in" in sending, "no sender is verified" in advice) == (True, True)
    assert box.smtp.taken == []
    ours = [each.getMessage() for each in caplog.records if each.name != "mail.log"]
    assert ours
    assert not [each for each in ours if PASSWORD in each]


def test_check_names_what_is_wrong(box, monkeypatch):
    monkeypatch.setenv("WRONG", "hunter2")
    by_name = box.options["smtp"].replace("127.0.0.1", "localhost")
    without_tls = box.smtp.listen("smtp+plain").replace("+plain", "")
    faults = [
        ({"password_env": "WRONG"}, "IMAP server refused the sign-in with WRONG"),
        ({"smtp_password_env": "WRONG"}, r"SMTP server refused the sign-in with WRONG \(535"),
        ({"folder": "Nowhere"}, "cannot open a folder called Nowhere"),
        ({"ca_file": None}, "IMAP server's TLS certificate is not trusted"),
        ({"ca_file": None, "imap": f"imap://127.0.0.1:{box.dovecot.port}"}, "is not trusted"),
        ({"smtp": by_name}, "SMTP server's TLS certificate is not trusted: Hostname mismatch"),
        ({"smtp": without_tls}, "does not offer STARTTLS"),
        ({"imap": f"imaps://127.0.0.1:{box.dovecot.port}"}, "try imap://"),
        ({"smtp": f"smtp://127.0.0.1:{free_port()}"}, "SMTP server cannot be reached"),
    ]

    for changes, message in faults:
        with pytest.raises((LaterError, RefusedError), match=message) as failure:
            list(box.connector(**changes).check())
        assert "hunter2" not in str(failure.value)


def test_settings_that_cannot_work_are_refused_at_the_start(box):
    faults = [
        ({"imap": "imap+plain://mail.shop.example"}, "only for a server on this machine"),
        ({"smtp": "smtp+plain://localhost.shop.example"}, "only for a server on this machine"),
        ({"imap": "imaps://me:hunter2@mail.shop.example"}, "must be imaps://HOST"),
        ({"smtp": "mail.shop.example"}, "must be smtps://HOST"),
        ({"password": "hunter2"}, "password: not a known setting"),
        ({"password_env": None}, "give one of password_env"),
        ({"password_env": "UNSET_PASSWORD"}, "UNSET_PASSWORD is not set"),
        ({"address": "support"}, "write the address like"),
        ({"ca_file": __file__}, "holds no PEM certificate"),
    ]

    for changes, message in faults:
        with pytest.raises(InputError, match=message) as failure:
            box.connector(**changes)
        assert "hunter2" not in str(failure.value)
