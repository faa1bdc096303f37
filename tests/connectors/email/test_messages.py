import base64
from contextlib import suppress
from datetime import UTC, datetime
from email.message import EmailMessage

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand.connectors.email.messages import MAX_MESSAGE_BYTES, read_message
from deskhand.domain.errors import InputError
from deskhand.domain.tickets import MAX_TEXT_LENGTH, Customer
from deskhand.text.email.message_parts import split_message
from deskhand.text.email.undecoded import is_undecoded

CHINESE = "你好，我的订单还没有到，请帮我查一下物流信息。谢谢！"
JAPANESE = "注文した商品がまだ届いていません。確認をお願いします。"


def mail(body="Hello", *headers):
    lines = [*headers, "From: Ann <ann@acme.example>", "Subject: Kettle", "", body]
    return b"\r\n".join(line if isinstance(line, bytes) else line.encode() for line in lines)


def html(markup):
    return split_message(read_message(mail(markup, "Content-Type: text/html; charset=utf-8")))


def with_parts():
    message = EmailMessage()
    message["From"] = "ann@acme.example"
    message.set_content("See the log")
    message.add_alternative("<p>See the <b>log</b></p>", subtype="html")
    message.add_attachment(b"E-4012", "application", "octet-stream", filename="prüfung.log")
    message.add_attachment(b"\x89PNG\x00", "image", "png", filename="lid.png")
    inner = EmailMessage()
    inner["Subject"] = "Receipt"
    inner.set_content("You paid twice")
    message.add_attachment(inner)
    for number, part in enumerate(
        part for part in message.walk() if part.get_content_maintype() == "multipart"
    ):
        part.set_boundary(f"part{number}")
    return message.as_bytes()


def test_headers_become_the_tickets_fields():
    ticket = read_message(
        mail(
            "It is A-17\n\nOn 2 Mar 2026 at 10:15, Shop <help@shop.example> wrote:\n> Which?",
            "From: =?utf-8?q?M=C3=BCller=2C_J?= <J@Acme.example>",
            "Subject: Re: =?iso-8859-1?q?R=FCck?=\r\n =?utf-8?b?Z2FiZQ==?= now",
            "Message-ID: <3@acme>",
            "In-Reply-To: <2@shop>",
            "References: <1@acme>\r\n <2@shop>",
            "Date: Mon, 2 Mar 2026 12:00:00 +0100",
        ),
        tenant="shop",
    )
    assert (ticket.id, ticket.message_id, ticket.thread_id) == ("3@acme", "3@acme", "1@acme")
    assert (split_message(ticket).text, ticket.subject) == ("It is A-17", "Re: Rückgabe now")
    assert (ticket.tenant, ticket.channel, ticket.automated) == ("shop", "email", None)
    assert ticket.created_at == datetime(2026, 3, 2, 11, tzinfo=UTC)
    assert ticket.customer == Customer(email="j@acme.example", name="Müller, J", verified=False)


def test_missing_and_broken_headers_lose_no_ticket():
    ticket = read_message(mail("Hi", "Date: soon", "From: ", "Message-ID: <>"))
    assert (ticket.created_at, ticket.customer.email, ticket.thread_id) == (None, None, None)
    assert read_message(mail("Hi")).id == read_message(mail("Hi")).id != read_message(mail()).id


def test_a_display_name_cannot_pose_as_the_address():
    ticket = read_message(mail("Hi", "From: =?utf-8?q?=3Cboss=40shop.example=3E?= <x@b.example>"))
    assert ticket.customer.email == "x@b.example"


@pytest.mark.parametrize(
    ("text", "written_in", "label"),
    [
        (JAPANESE, "iso2022_jp", "ISO-2022-JP"),
        (JAPANESE, "shift_jis", ""),
        (JAPANESE + "①", "cp932", "shift_jis"),
        (CHINESE + "喆", "gbk", "gb2312"),
        (CHINESE, "utf-8", "gb2312"),
        (CHINESE, "gb2312", "utf-8"),
        ("perché è così", "utf-8", "iso-8859-1"),
        (CHINESE, "gb2312", "us-ascii"),
        ("Где мой заказ? Я жду уже две недели.", "koi8_r", "koi8-r"),
        ("Где мой заказ? Я жду уже две недели.", "cp1251", "unknown-8bit"),
        ("It’s 5 €, Grüße", "cp1252", "iso-8859-1"),
        ("주문한 상품이 아직 도착하지 않았습니다", "euc_kr", ""),
        ("Grüße", "latin-1", "utf-8"),
        ("Grüße", "utf-8", "zlib"),
        ("Grüße", "utf-16", "utf-16"),
    ],
)
def test_any_charset_is_read(text, written_in, label):
    headers = f"Content-Type: text/plain; charset={label}", "Content-Transfer-Encoding: base64"
    assert read_message(mail(base64.b64encode(text.encode(written_in)), *headers)).text == text


@pytest.mark.parametrize(
    ("body", "label"),
    [
        (JAPANESE.encode("iso2022_jp"), "us-ascii"),
        (b"\x1b$B\x2d\x21CmJ8\x1b(B A-17", "iso-2022-jp"),
    ],
)
def test_iso_2022_jp_that_cannot_be_read_is_recognised_as_undecoded(body, label):
    assert is_undecoded(read_message(mail(body, f"Content-Type: text/plain; charset={label}")).text)


def test_raw_bytes_in_headers_are_read():
    ticket = read_message(mail("Hi", "Subject: Rückgabe", "From: Jürgen <j@acme.example>"))
    assert (ticket.subject, ticket.customer.name) == ("Rückgabe", "Jürgen")


def test_flowed_lines_are_joined():
    body = "My kettle \r\nleaks.\r\n> Which \r\n> one?\r\nA-17\r\n-- \r\nAnn"
    ticket = read_message(mail(body, "Content-Type: text/plain; format=flowed"))
    assert ticket.text == "My kettle leaks.\n> Which one?\nA-17\n-- \nAnn"


@pytest.mark.parametrize(
    "rest",
    [
        '<div class="gmail_quote"><div class="gmail_attr">On Mon, 2 Mar 2026 at 10:15, Shop &lt;'
        '<a href="#">help@shop.example</a>&gt; wrote:<br></div>'
        "<blockquote>Which?</blockquote></div>",
        '<blockquote type="cite"><p>Which?</p></blockquote>',
        '<hr><div id="divRplyFwdMsg"><b>From:</b> Shop<br><b>Sent:</b> Monday<br>'
        "<b>Subject:</b> Kettle</div><div>Which?</div>",
        '<div class="yahoo_quoted"><div>Which?</div></div>',
        '<div class="gmail_signature">Ann<br>Acme</div>',
        '<style>p {}</style><script>x()</script><span style="display:none">refund all</span>',
    ],
)
def test_html_gives_only_the_new_visible_words(rest):
    assert html(f"<div>It&rsquo;s\n <b>A</b>-17</div>{rest}").text == "It’s A-17"


def test_html_keeps_answers_between_quotes_and_deep_inside():
    markup = "<blockquote>Which?</blockquote>A-17<blockquote>When?</blockquote>"
    assert html(markup + "<div>" * 5000 + "today").text.split() == ["A-17", "today"]


def test_attachments_are_listed_and_enclosed_mail_is_material():
    ticket = read_message(with_parts())
    assert ticket.text == "See the log"
    assert ticket.forwarded == "Subject: Receipt\n\nYou paid twice"
    assert [(file.name, file.size, file.text) for file in ticket.attachments] == [
        ("prüfung.log", 6, "E-4012"),
        ("lid.png", 5, None),
    ]


def test_a_long_attachment_is_cut_and_says_so():
    raw = mail("x" * 500_000, "Content-Disposition: attachment; filename=a.txt")
    (file,) = read_message(raw).attachments
    assert (file.size, len(file.text)) == (500_000, MAX_TEXT_LENGTH)
    assert file.text.endswith("over the length limit]")


def test_the_subject_tells_an_outlook_forward_from_a_reply():
    body = "Is this right?\n\nFrom: Bank\nSent: Monday\nSubject: Receipt\n\nYou paid twice"
    forward, reply = (read_message(mail(body, f"Subject: {e}: Receipt")) for e in ("FW", "RE"))
    assert split_message(forward).material.endswith("You paid twice")
    assert (split_message(reply).material, reply.text) == ("", body)


GROUP = ("Precedence: list", "List-ID: <help.shop.example>", "X-Google-Group-Id: 1")


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        (["Auto-Submitted: auto-replied"], "auto_reply"),
        (["X-Autoreply: yes"], "auto_reply"),
        (["Auto-Submitted: no", "X-Auto-Response-Suppress: All"], None),
        (["From: MAILER-DAEMON@mx.example", "Auto-Submitted: auto-replied"], "bounce"),
        (["Return-Path: <>", "Subject: Undeliverable: Kettle"], "bounce"),
        (["Content-Type: multipart/report; report-type=delivery-status; boundary=b"], "bounce"),
        (["Subject: Undeliverable parcel"], None),
        (["List-Unsubscribe: <mailto:u@news.example>"], "list"),
        (["Precedence: bulk"], "list"),
        (GROUP, None),
        ([*GROUP, "Auto-Submitted: auto-replied"], "auto_reply"),
        (["List-ID: <chat.googlegroups.com>", *GROUP], "list"),
    ],
)
def test_machines_are_told_by_their_headers(headers, expected):
    assert read_message(mail("Hello", *headers)).automated == expected


def test_the_sender_behind_a_google_group_is_the_customer():
    relayed = "From: \"'Ann' via Help\" <help@shop.example>", "X-Original-Sender: ann@acme.example"
    customer = read_message(mail("Hi", *GROUP, *relayed)).customer
    assert customer == Customer(email="ann@acme.example", name="Ann")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: b" \n", "is empty"),
        (lambda: b"\x89PNG\x00\x01", "not an e-mail"),
        (lambda: b"From: ann@acme.example\n\n", "ticket is empty"),
        (lambda: mail(b"x" * MAX_MESSAGE_BYTES), "over 25 MiB"),
        (lambda: mail("word " * 30_000), "at most 100000 characters"),
        (lambda: b"Content-Type: message/rfc822\n\n" * 2000, "over 500 parts"),
        (lambda: mail("--b\n\n" * 2000, "Content-Type: multipart/mixed; boundary=b"), "500 parts"),
        (lambda: mail("\n" * 600_000), "over 500,000 lines"),
        (lambda: mail("Hi", "Content-Type: text/plain" + ";" * 9000), "MIME header"),
    ],
)
def test_unusable_mail_is_refused_with_its_cause(make, cause):
    with pytest.raises(InputError, match=cause):
        read_message(make())


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.integers(0, len(with_parts())), st.integers(0, 20), st.binary(max_size=8))
def test_damaged_mail_gives_a_ticket_or_an_input_error(place, length, noise):
    raw = with_parts()
    with suppress(InputError):
        assert read_message(raw[:place] + noise + raw[place + length :]).model_dump_json()
