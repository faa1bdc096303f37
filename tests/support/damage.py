"""Inputs that are nearly right, since those get furthest into a parser."""

import os

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

seeded = settings(
    derandomize=True,
    deadline=None,
    max_examples=int(os.environ.get("FUZZ_EXAMPLES", "70")),
    suppress_health_check=[HealthCheck.too_slow],
)

# Among them, what `\d`, `isdigit` and IGNORECASE match, but `int` or a table does not expect.
SPLINTERS = [
    *"\x00\r\n\t \"'\\/()[]{}<>,;:.=-+@#%&|*`~^_$€0919²٣９½ſıİKßǆ",
    *"\ufeff\u2028\x85\xa0\u0301\U0001f600",
    *("\r\n", "\n\n", "\n ", "---\n", "[]", "{}"),
    *("00", "99", "0000", "9999", "1e999", "NaN", "null"),
    *("\\ud800", "\\u0000", "&#xD800;", "=?utf-7?q?+2AA-?=", "9" * 30, "9" * 5000),
    *("[" * 1500, "(" * 1500, '{"a":' * 1500, "<div>" * 400, "> " * 400),
]
_LOOKALIKES = {"s": "ſ", "i": "ı", "I": "İ", "k": "K", "1": "١", "2": "²", "3": "３", "0": "9"}

_EDITS = st.lists(
    st.tuples(
        st.sampled_from(["insert", "replace", "cut", "repeat", "disguise"]),
        st.integers(0, 10_007),
        st.integers(1, 12),
        st.sampled_from(SPLINTERS),
    ),
    max_size=4,
)


def _edited(text, edits):
    for how, place, length, splinter in edits:
        # Hypothesis prefers small numbers, and the end of a text deserves as much damage.
        start = place * 7919 % (len(text) + 1)
        part = text[start : start + length]
        new = {
            "insert": splinter + part,
            "replace": splinter + part[1:],
            "cut": "",
            "repeat": part * 3,
            "disguise": part.translate(str.maketrans(_LOOKALIKES)),
        }[how]
        text = text[:start] + new + text[start + length :]
    return text


def damaged(*samples):
    return st.builds(_edited, st.sampled_from(samples), _EDITS)


def damaged_bytes(*samples):
    encodings = st.sampled_from(["utf-8"] * 5 + ["utf-16", "cp1252", "shift_jis"])
    return st.builds(lambda text, name: text.encode(name, "replace"), damaged(*samples), encodings)


_SCALARS = st.sampled_from(
    [
        *(None, True, False, 0, -1, 7, 10**30, 1.5, 1e308, float("nan"), float("inf"), "", " "),
        *("C-1", "a@b.example", "2026-03-16", "01/02/2026", "0001-01-01T00:00+14:00", "1.234,5"),
        *("internal", "Where is my order?", "\ud800", "\x00", "²", "x" * 400, "9" * 5000),
    ]
)


def objects(*keys):
    """With the names that a reader looks for, and values of any type under them."""
    names = st.sampled_from(keys)
    values = st.recursive(
        _SCALARS,
        lambda inner: st.lists(inner, max_size=2) | st.dictionaries(names, inner, max_size=3),
        max_leaves=4,
    )
    return st.dictionaries(names, values, max_size=3)
