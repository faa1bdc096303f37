import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand.text.redaction.masking import mask_secrets

# Joined here so that secret scanners do not take the test data for a leak.
STRIPE = "sk_" + "live_" + "a1B2c3D4e5F6g7H8i9J0"
JWT = "eyJ" + "hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl"
PEM = "-----BEGIN RSA " + "PRIVATE KEY-----\nMIIEowIBAAKCAQEAabcdefgh\nZm9v\n"

MASKED = [
    ("my card is 4242 4242 4242 4242.", "my card is [card ending 4242]."),
    ("4111-1111-1111-1111", "[card ending 1111]"),
    ("use 5555555555554444 please", "use [card ending 4444] please"),
    ("amex 3782 822463 10005", "amex [card ending 0005]"),
    ("4242.4242.4242.4242", "[card ending 4242]"),
    ("4242 4242\n4242 4242", "[card ending 4242]"),
    ("42 42 42 42 42 42 42 42", "[card ending 4242]"),
    ("４２４２４２４２４２４２４２４２", "[card ending 4242]"),
    ("order 1001 4242 4242 4242 4242", "order 1001 [card ending 4242]"),
    ("4242424242424242 4111111111111111", "[card ending 4242] [card ending 1111]"),
    ("4242 4242 4242 4242 12/27 123", "[card ending 4242] 12/27 [CVV]"),
    ("card number 4242 4242 4242 4241", "card number [card ending 4241]"),
    ("CVV: 123, security code is 4567", "CVV: [CVV], security code is [CVV]"),
    ("to DE89 3704 0044 0532 0130 00 today", "to [IBAN ending 3000] today"),
    ("gb82west12345698765432", "[IBAN ending 5432]"),
    ("NL91 ABNA 0417 1643 00 THANKS", "[IBAN ending 4300] THANKS"),
    ("IBAN: DE00 3704 0044 0532 0130 00", "IBAN: [IBAN ending 3000]"),
    ("sort code 12-34-56, account 12345678", "sort code [bank account], account [bank account]"),
    ("routing number is 021000021", "routing number is [bank account]"),
    ("my account number is 12345678", "my account number is [bank account]"),
    ("my password is hunter2", "my password is [password]"),
    ("my password is swordfish, help", "my password is [password], help"),
    ("My password is Tr0ub4dor&3 and it fails", "My password is [password] and it fails"),
    ('the password is "open sesame"', 'the password is "[password]"'),
    ("my password for the portal is S3cret!", "my password for the portal is [password]"),
    ("I changed my password to hunter22.", "I changed my password to [password]."),
    ("user bob password hunter22", "user bob password [password]"),
    ("Password:\nhunter2", "Password:\n[password]"),
    ("Mein Passwort ist geheim123", "Mein Passwort ist [password]"),
    ("passphrase: correct horse battery staple", "passphrase: [password]"),
    ("password is letmein can you check", "password is [password] can you check"),
    ("I set the password to banana", "I set the password to [password]"),
    ("my password (hunter2) fails", "my password ([password]) fails"),
    ("my login is bob@acme.example / hunter2", "my login is bob@acme.example / [secret]"),
    ("x-api-key: ABCDEFGHIJKLMNOP", "x-api-key: [secret]"),
    ("my PIN is 1234", "my PIN is [PIN]"),
    ("the verification code is 123 456", "the verification code is [PIN]"),
    (f"key {STRIPE} fails", "key [secret] fails"),
    (f"got {JWT}.", "got [secret]."),
    ("Authorization: Bearer abc123def456", "Authorization: Bearer [secret]"),
    ("Authorization: Basic dXNlcjpwYXNz", "Authorization: Basic [secret]"),
    ("my API key is 9f8e7d6c5b4a3210", "my API key is [secret]"),
    (f"{PEM}-----END RSA PRIVATE KEY-----\nthanks", "[secret]\nthanks"),
    ("postgres://app:p@ss@db:5432/shop", "postgres://app:[secret]@db:5432/shop"),
    ("GET /a?access_token=abc&page=2", "GET /a?access_token=[secret]&page=2"),
    ("DB_PASSWORD=letmein user=bob", "DB_PASSWORD=[password] user=bob"),
    ("Uid=sa;Pwd=abc;Database=x", "Uid=sa;Pwd=[password];Database=x"),
    ("<password>abc</password>", "<password>[password]</password>"),
    ('sent {"password": "a b", "n": 1}', 'sent {"password": "[password]", "n": 1}'),
]
UNTOUCHED = [
    "my password is not working",
    "My password is wrong.",
    "my password is expired and my PIN is blocked",
    "The password is 8 characters long",
    "password reset: the link fails",
    "Forgot password: how do I reset it?",
    "I need a password to login",
    "Mein Passwort ist abgelaufen.",
    "the token is invalid",
    "the bearer of bad news",
    "max_tokens=512",
    "I need a password to continue.",
    "password E-4012 error",
    "score 0.4242424242424242",
    "order A-17, order 402-1234567-1234567, error E-4012, 0x80070005",
    "order number 4000000000000002",
    "tracking 1Z999AA10123456784 or 9400 1118 9922 3197 4284 90",
    "call +49 1512 3456 7890 or (415) 555-0132",
    "42424242-4242-4242-4242-424242424242",
    "at 1767225600000 on 2026-01-01 12:00:00",
    "my card ending 4242",
    "do you deliver to pin code 560001",
    "https://shop.example:8443/a@b",
]


@pytest.mark.parametrize(("text", "expected"), MASKED)
def test_secrets_are_masked_once(text, expected):
    assert mask_secrets(text) == expected
    assert mask_secrets(expected) == expected


@pytest.mark.parametrize("text", UNTOUCHED)
def test_other_words_and_numbers_survive(text):
    assert mask_secrets(text) == text


@pytest.mark.parametrize(("text", "expected"), MASKED)
def test_json_keeps_its_quoting(text, expected):
    masked = mask_secrets(json.dumps({"text": f"Hi,\n{text}\nBye", "n": 1}))
    assert json.loads(masked) == {"text": f"Hi,\n{expected}\nBye", "n": 1}


def test_json_values_are_masked_by_their_keys():
    raw = {"password": 'a"b', "pin": 1234, "card": 4242424242424242, "order_id": 4000000000000002}
    assert json.loads(mask_secrets(json.dumps(raw))) == {
        "password": "[password]",
        "pin": "[PIN]",
        "card": "[card ending 4242]",
        "order_id": 4000000000000002,
    }


def test_a_secrets_key_covers_its_list_and_a_passwords_covers_its_object():
    kept = {"token": {"id": "T1"}, "after": ["hunter2"]}
    raw = {"pin": [1234, None], "password": {"new": "hunter2", "seen": True}, **kept}
    assert json.loads(mask_secrets(json.dumps(raw))) == {
        "pin": ["[PIN]", None],
        "password": {"new": "[password]", "seen": True},
        **kept,
    }


def test_cut_off_json_is_masked():
    raw = r'{"text": "hi\n4242424242424242\npassword: \"hunter2\"\nbye", "token": "abc'
    assert mask_secrets(raw + '123"') == (
        r'{"text": "hi\n[card ending 4242]\npassword: \"[password]\"\nbye", "token": "[secret]"'
    )


def test_a_private_key_with_no_end_is_masked():
    assert "MIIE" not in mask_secrets(PEM)


pieces = st.sampled_from([text for text, _ in MASKED] + UNTOUCHED + [*" \n\"'\\:=[]{},", "token"])


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(pieces, max_size=6).map("".join))
def test_masking_is_idempotent_and_keeps_json_valid(text):
    once = mask_secrets(text)
    assert mask_secrets(once) == once
    assert json.loads(mask_secrets(json.dumps({"text": text}))).keys() == {"text"}


def test_no_break_spaces_do_not_hide_a_secret():
    assert mask_secrets("my\u00a0password\u00a0is\u202fhunter2").endswith("[password]")
