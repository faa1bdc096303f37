"""Who is verified at Fastmail and Microsoft 365.

The samples are model-written, in the layout of headers that those services have written.
"""

import pytest

from tests.connectors.email.test_classifier import customer
from tests.support.mail_servers import mail

pytestmark = pytest.mark.connectors

FASTMAIL, MICROSOFT = "messagingengine.com", "mx.microsoft.com"
MX = "phl-mx-04.messagingengine.com"
PASS = (
    "dkim=pass (2048-bit rsa key sha256) header.d=example.com header.i=@example.com\n"
    "  header.b=Ab/+; dmarc=pass policy.published-domain-policy=reject (p=reject,d=none)\n"
    "  policy.policy-from=p header.from=example.com; spf=pass smtp.mailfrom=a@example.com"
)
NONE = "dkim=none (no signatures found); dmarc=none header.from=example.com; spf=none"
ELSEWHERE = "Received: from a.example by mx.another.example; Fri, 2 Oct 2026 16:48:35 +0000"


def raw(*headers):
    lines = "".join(f"{each}\n" for each in headers if each)
    return lines.replace("\n", "\r\n").encode() + mail(Authentication_Results=None)


def report(results, server=MX):
    return f"Authentication-Results: {server};\n  {results}"


FASTMAIL_HOPS = (
    "Received: from compute2.internal (compute2.internal [10.0.0.2])\n"
    "\t by sloti03m05 (Cyrus 3.13) with LMTPA; Tue, 29 Sep 2026 14:02:14 -0400\n"
    "Received: from phl-mx-04 ([10.0.0.3])\n  by compute2.internal (LMTPProxy); Tue, 29 Sep 2026\n"
    "Received: from mailmx.phl.internal (localhost [127.0.0.1])\n"
    f"    by {MX} (Authentication Milter) with ESMTP id 35.28; Tue, 29 Sep 2026"
)
ENTRY = f"Received: from out.example.com\n\tby {MX} (Postfix) with ESMTPS; Tue, 29 Sep 2026"


def at_fastmail(results, *senders_own):
    return raw(
        FASTMAIL_HOPS,
        f"X-ME-Authentication-Results: {MX}; x-tls=pass",
        report("x-csa=none; x-me-sender=none; x-ptr=pass smtp.helo=out.example.com"),
        report("bimi=none (No BIMI records found)"),
        report("arc=none (no signatures found)"),
        results and report(results),
        ENTRY,
        *senders_own,
    )


def in_a_row(*headers):
    return raw(FASTMAIL_HOPS, *headers, ENTRY)


MICROSOFT_PASS = (
    "spf=pass (sender IP is 2001:db8::2)\n smtp.mailfrom=example.com; dkim=pass (signature was\n"
    " verified) header.d=example.com;dmarc=pass action=none\n"
    " header.from=example.com;compauth=pass reason=100"
)
MICROSOFT_FAIL = (
    "spf=none (sender IP is 192.0.2.1) smtp.helo={}; dkim=none (message not signed)"
    " header.d=none;dmarc=none action=none header.from=example.com;compauth=fail reason=001"
)
NAMELESS = f"Authentication-Results: {MICROSOFT_PASS}"
WAY_IN = (
    "Received: from out.example.com (2001:db8::2) by\n BN2PEPF0A801.mail.protection.outlook.com"
    " (2603:10b6::46a) with\n Microsoft SMTP Server via Frontend Transport; Fri, 2 Oct 2026"
)
FROM_OUTSIDE = (
    "X-MS-Exchange-Organization-MessageDirectionality: Incoming\n"
    "X-MS-Exchange-Organization-AuthAs: Anonymous"
)


def at_microsoft(*headers, stamps=FROM_OUTSIDE):
    return raw(
        "Received: from DS2PR21MB51.namprd21.prod.outlook.com (2603:10b6::14) by\n"
        " SA1PR21MB03.namprd21.prod.outlook.com with HTTPS; Fri, 2 Oct 2026",
        "Received: from BN2PEPF0A801.namprd02.prod.outlook.com\n (2603:10b6:cafe::81) by"
        " BLAPR05CA43.outlook.office365.com\n (2603:10b6::23) with Microsoft SMTP Server; Fri",
        *headers,
        stamps,
    )


_PROVEN = {
    "Fastmail": (FASTMAIL, at_fastmail(PASS)),
    "by another of its servers' names": ("stl-mx-02.MessagingEngine.com", at_fastmail(PASS)),
    "with an earlier hop's verdict": (FASTMAIL, at_fastmail(PASS, report("dmarc=fail"))),
    "Microsoft": (MICROSOFT, at_microsoft(NAMELESS, "Received-SPF: Pass", WAY_IN, ELSEWHERE)),
    "with its name": (MICROSOFT, at_microsoft(report(MICROSOFT_PASS, f"{MICROSOFT} 1"), WAY_IN)),
}


@pytest.mark.parametrize(("authserv_id", "sample"), _PROVEN.values(), ids=_PROVEN)
def test_the_providers_own_pass_verifies_only_its_own_users_mail(authserv_id, sample):
    other = MICROSOFT if authserv_id != MICROSOFT else FASTMAIL

    assert customer(sample, authserv_id=authserv_id).verified
    assert not any(customer(sample, authserv_id=e).verified for e in (other, "mx.example", None))


_UNPROVEN_AT_FASTMAIL = {
    "no pass": at_fastmail(NONE),
    "the sender's own": at_fastmail(NONE, report(PASS)),
    "where Fastmail gave no verdict": at_fastmail(None, report(PASS)),
    "with a hop of the sender's own": at_fastmail(None, FASTMAIL_HOPS, report(PASS)),
    "another name in the row": in_a_row(report("arc=none"), report(PASS, f"x{MX}")),
    "a second verdict in the row": in_a_row(report(NONE), report(PASS)),
    "a damaged one in the row": in_a_row(report("arc=none ("), report(PASS)),
    "a name that looks alike": in_a_row(report(PASS, "mx.notmessagingengine.com")),
    "a longer name": in_a_row(report(PASS, f"{MX}.evil.example")),
    "fetched from elsewhere": in_a_row(ELSEWHERE, report(PASS)),
    "where Fastmail wrote none": in_a_row(ENTRY, FASTMAIL_HOPS, report(PASS)),
    "imported": raw(report(PASS), ENTRY),
}


@pytest.mark.parametrize("sample", _UNPROVEN_AT_FASTMAIL.values(), ids=_UNPROVEN_AT_FASTMAIL)
def test_nothing_else_does_at_fastmail(sample):
    assert not customer(sample, authserv_id=FASTMAIL).verified


def _failed(helo="out.evil.example"):
    return f"Authentication-Results: {MICROSOFT_FAIL.format(helo)}"


_COLLEAGUE = FROM_OUTSIDE.replace("Anonymous", "Internal").replace("Incoming", "Originating")
_UNPROVEN_AT_MICROSOFT = {
    "the sender's own": at_microsoft(_failed(), WAY_IN, NAMELESS, WAY_IN),
    "where Microsoft wrote none": at_microsoft(WAY_IN, NAMELESS, WAY_IN),
    "the same, named": at_microsoft(WAY_IN, report(MICROSOFT_PASS, MICROSOFT), WAY_IN),
    "from a colleague": at_microsoft(NAMELESS, WAY_IN, stamps=_COLLEAGUE),
    "who adds stamps": at_microsoft(NAMELESS, WAY_IN, FROM_OUTSIDE, stamps=_COLLEAGUE),
    "through a connector": at_microsoft(
        NAMELESS, WAY_IN, stamps=FROM_OUTSIDE.replace("Incoming", "Originating")
    ),
    "no stamps": at_microsoft(NAMELESS, WAY_IN, stamps=None),
    "no way in": at_microsoft(NAMELESS, ELSEWHERE, WAY_IN),
    "at another provider": raw(ELSEWHERE, NAMELESS, WAY_IN, FROM_OUTSIDE),
    "another server's": at_microsoft(report(MICROSOFT_PASS, "evil.example"), WAY_IN),
    "in the HELO name": at_microsoft(
        _failed("a;dkim=pass header.d=example.com;compauth=pass"), WAY_IN
    ),
    "for another domain": at_microsoft(NAMELESS.replace("example.com", "evil.example"), WAY_IN),
}


@pytest.mark.parametrize("sample", _UNPROVEN_AT_MICROSOFT.values(), ids=_UNPROVEN_AT_MICROSOFT)
def test_nothing_else_does_at_microsoft(sample):
    assert not customer(sample, authserv_id=MICROSOFT).verified


def test_check_says_how_many_of_the_latest_senders_are_verified(box):
    box.deliver(*[at_fastmail(PASS)] * 20, at_fastmail(NONE))

    right, wrong = (list(box.connector(authserv_id=e).check())[-1] for e in (FASTMAIL, "fastmail"))

    assert right.endswith(": 19 of 20")
    assert wrong.endswith(": 0 of 20. If any came from outside, check authserv_id")
