"""The seven kinds of blame, the causes of each, and what to do about them."""

from enum import Enum
from typing import Literal, NamedTuple

Blame = Literal[
    "misread",
    "never_indexed",
    "filtered_out",
    "ranked_too_low",
    "dropped_in_packing",
    "written_wrong",
    "passed_by_verifier",
]
TITLES: dict[Blame, str] = {
    "misread": "Misread",
    "never_indexed": "Never indexed",
    "filtered_out": "Filtered out",
    "ranked_too_low": "Ranked too low",
    "dropped_in_packing": "Dropped in packing",
    "written_wrong": "Had the evidence, wrote it wrong",
    "passed_by_verifier": "Passed by the verifier",
}
"""In the order in which a ticket meets them."""


class BlameCause(Enum):
    """Each value is the kind of blame and the advice that the report gives."""

    UNKNOWN_INTENT = (
        "misread",
        "The label is no intent of this workspace. Correct it, or train on examples of it.",
    )
    WRONG_INTENT = (
        "misread",
        "Train on more examples of the intents that are confused, or merge them.",
    )
    WRONG_TEAM = ("misread", "Set the playbook's `team` or `routes`, or train with a team column.")
    WRONG_WORDS = (
        "misread",
        "Quoted mail was taken for new words, or the reverse. Send the new words alone.",
    )
    WRONG_SIGNALS = (
        "misread",
        "The language, the sender or a concern was misjudged, or the intent was too unsure. "
        "Check `languages` in deskhand.toml, and add examples.",
    )
    NO_DOC = ("never_indexed", "Write the doc, or index it with `deskhand docs add`.")
    OLD_DOC = (
        "never_indexed",
        "The doc itself differs from the right answer. Correct it, then `deskhand docs sync`.",
    )
    NO_RECORD = ("never_indexed", "Import the records or logs, or fix their source.")
    FORBIDDEN = (
        "filtered_out",
        "The sender may not see it. Widen the doc's audience, or pass on verified customers.",
    )
    NOT_IN_FORCE = (
        "filtered_out",
        "Check the source's dates, language, regions, plans and products, and what supersedes it.",
    )
    CONTRADICTED = ("filtered_out", "Make the docs agree, or raise the right one's `authority`.")
    NOT_SEARCHED = ("filtered_out", "The playbook does not search the docs. Give it a docs need.")
    OUTRANKED = (
        "ranked_too_low",
        "Put the customers' words in the doc's title or headings, or merge it with its rivals.",
    )
    NOTHING_FOUND = (
        "ranked_too_low",
        "No doc stood out. Label the right doc to learn whether it is indexed at all.",
    )
    OVER_BUDGET = ("dropped_in_packing", "Raise `budget` under [context] in deskhand.toml.")
    UNCONVINCING = (
        "dropped_in_packing",
        "The right doc came first, but not clearly enough to answer from. Add the question to it "
        "as a heading, or remove its near copies.",
    )
    PASSED_OVER = (
        "dropped_in_packing",
        "The doc repeats another, or does not match the need's `extract`. Merge or reword it.",
    )
    NO_ANSWER = (
        "written_wrong",
        "The playbook asked or handed over although it had the evidence. Check its rules.",
    )
    WRONG_TEXT = (
        "written_wrong",
        "Reword the template, or give the answer a section of its own in the doc.",
    )
    BLOCKED = (
        "written_wrong",
        "A check refused the wording. Reword the template or the doc, or fix the check.",
    )
    UNANSWERABLE = (
        "passed_by_verifier",
        "A person should have taken it. Give such tickets a playbook that hands over.",
    )
    UNTRUE = (
        "passed_by_verifier",
        "A false answer passed every check. Correct its template, then add a "
        "`forbidden` pattern or a check of your own.",
    )

    def __init__(self, blame: Blame, cure: str) -> None:
        self.blame, self.cure = blame, cure


class Diagnosis(NamedTuple):
    cause: BlameCause
    detail: str
