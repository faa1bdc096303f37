"""The passages that an agent is offered, whether or not one is sure enough to be a draft."""

from collections.abc import Iterator, Sequence

from deskhand.context.answers.plain_text import as_sent, without_tables
from deskhand.context.answers.quotes import Quote, quote
from deskhand.context.search.hits import Hit, id_of
from deskhand.text.sentences import sentence_spans

MAX_SUGGESTION_LENGTH = 1_500

_MAX_CONSIDERED = 12
_CUT_MARK = "\n…"


def suggested_quotes(
    question: str, matches: Sequence[Hit], first: Quote | None = None
) -> Iterator[tuple[Hit, Quote]]:
    """Quotes as they would be sent, none repeating another. `first` is that of the first match."""
    quoted: set[tuple[str, int]] = set()
    for hit in matches[:_MAX_CONSIDERED]:
        if (id_of(hit), hit.passage) in quoted or not (first or hit.is_related):
            continue
        taken = [position for id, position in quoted if id == id_of(hit)]
        found, first = first or quote(question, hit.document.passages, hit.passage, (), taken), None
        text = as_sent(without_tables(found.text)) if found else ""
        if found and text and not set(found.passages) <= set(taken):
            quoted.update((id_of(hit), position) for position in found.passages)
            yield hit, Quote(found.passages, _shortened(text))


def _shortened(text: str) -> str:
    if len(text) < MAX_SUGGESTION_LENGTH:
        return text
    room = MAX_SUGGESTION_LENGTH - len(_CUT_MARK) - 1
    ends = [end for _, end in sentence_spans(text[: room + 1]) if end <= room]
    return text[: max(ends, default=room)] + _CUT_MARK
