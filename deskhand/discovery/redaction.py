"""Takes personal details out of a message, including the names that no rule finds.

A name, a place or a number stays only if many of a group's customers wrote it, as they do a
product's name or an error code.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from deskhand.context.search.spelling import is_word
from deskhand.insights.personal_details import REMOVED, without_personal_details
from deskhand.saved_replies.recognition import spelling
from deskhand.saved_replies.shared_wording import MIN_CUSTOMERS
from deskhand.text.language import language_of
from deskhand.text.values.words import is_common_word

GAP = "…"

_TYPICAL_SHARE = 0.1
# A Chinese or Japanese sign counts as a word. A link, a handle or an id counts as one word.
_SIGNS = "\u3040-\u30ff\u4e00-\u9fff"
_LETTERS = rf"[^\W{_SIGNS}]+"
_WORD = re.compile(
    rf"https?://\S+|[{_SIGNS}]|@?{_LETTERS}(?:(?:['’./@]|(?<=\d)[-,:]|-(?=\d)){_LETTERS})*"
)
_SENTENCE_START = re.compile(r"(?:^|[.!?:\n])[\s\"“(¿¡]*\Z")
_SMALL_NUMBER = re.compile(r"\d\d?")
_GAPS = re.compile(rf"[#$€£]?{GAP}(?:[ ,.-]*[#$€£]?{GAP})*")

SenderAndText = tuple[str, str]
"""The key of the customer whom a text is from or for, and the text."""


class RareWordRedactor:
    """Learns from a whole export how each word is capitalised, and how many customers use it."""

    def __init__(self, texts: Iterable[SenderAndText]) -> None:
        self._senders: dict[str, set[str]] = defaultdict(set)
        self._lower_case_lead = Counter[str]()
        for sender, text in texts:
            for word, is_capitalised in _words(text):
                key = spelling(word[0])
                self._lower_case_lead[key] += word[0].islower() - is_capitalised
                if len(self._senders[key]) < MIN_CUSTOMERS:
                    self._senders[key].add(sender)

    def redact(self, text: str, personal: Sequence[str], typical: set[str]) -> str:
        """The text on one line, with a gap for each word that may point to one customer."""
        text = without_personal_details(text, personal).replace(REMOVED, GAP)
        # In another language, only its capital tells a name from a rare word.
        is_foreign = language_of(text) not in (None, "en")
        for word, is_capitalised in reversed(list(_words(text))):
            is_ordinary = not is_capitalised and self._is_ordinary(word[0], is_foreign)
            if not is_ordinary and spelling(word[0]) not in typical:
                text = text[: word.start()] + GAP + text[word.end() :]
        return _GAPS.sub(GAP, " ".join(text.split()))

    def _is_ordinary(self, word: str, is_foreign: bool) -> bool:
        key = spelling(word)
        if not key.replace("'", "").isalpha():
            return bool(_SMALL_NUMBER.fullmatch(key))
        lead = self._lower_case_lead[key]
        # The dictionary has first names, and a sentence may begin with one.
        if word[0].isupper():
            return lead > 0 or (lead == 0 and is_common_word(key.partition("'")[0]))
        is_shared = len(self._senders.get(key, ())) >= MIN_CUSTOMERS
        return lead >= 0 and (is_foreign or is_shared or is_word(key))


def typical_words(texts: Iterable[SenderAndText]) -> set[str]:
    """Those that a good share of one group's customers wrote."""
    by_sender: dict[str, set[str]] = defaultdict(set)
    for sender, text in texts:
        by_sender[sender].update(_WORD.findall(spelling(text)))
    counts = Counter(word for each in by_sender.values() for word in each)
    needed = max(MIN_CUSTOMERS, _TYPICAL_SHARE * len(by_sender))
    return {word for word, count in counts.items() if count >= needed}


def _words(text: str) -> Iterator[tuple[re.Match[str], bool]]:
    """Each word, and whether it has a name's capital inside a sentence."""
    for word in _WORD.finditer(text):
        is_name = word[0][0].isupper() and word[0][1:2].islower()
        yield (
            word,
            is_name and not _SENTENCE_START.search(text, max(word.start() - 8, 0), word.start()),
        )
