"""A diff as one self-contained HTML page."""

import re
from difflib import SequenceMatcher
from itertools import islice

from jinja2 import Environment, PackageLoader, StrictUndefined

from deskhand.replay.diff import wording
from deskhand.replay.diff.comparison import AspectChange
from deskhand.replay.diff.totals import Diff

_MAX_TICKETS = 500
_MAX_WORDS = 2_000

Pieces = list[tuple[str, bool]]
"""Stretches of a text, and whether the other text lacks each."""

pages = Environment(
    loader=PackageLoader("deskhand.replay"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def as_page(diff: Diff, subject: str) -> str:
    """`subject` says what was changed."""
    shown = list(islice(diff.notable(), _MAX_TICKETS + 1))
    return pages.get_template("diff.html").render(
        diff=diff,
        subject=subject,
        tickets=shown[:_MAX_TICKETS],
        is_cut=len(shown) > _MAX_TICKETS,
        wording=wording,
        marked=_word_diff,
    )


def _word_diff(change: AspectChange) -> tuple[Pieces, Pieces]:
    before, after = (re.findall(r"\S+\s*|\s+", text) for text in (change.before, change.after))
    matcher = SequenceMatcher(None, before[:_MAX_WORDS], after[:_MAX_WORDS], autojunk=False)
    # Texts that share only a few common words are easier to read without highlighting.
    if matcher.ratio() < 0.4 or max(len(before), len(after)) > _MAX_WORDS:
        return [(change.before, False)], [(change.after, False)]
    steps = matcher.get_opcodes()
    return (
        [("".join(before[a:b]), step != "equal") for step, a, b, _, _ in steps if a < b],
        [("".join(after[a:b]), step != "equal") for step, _, _, a, b in steps if a < b],
    )
