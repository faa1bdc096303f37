import pytest

from deskhand.domain.actions import Reply
from deskhand.domain.evidence import Evidence
from deskhand.handlers.verify.checks.usefulness import complete

LEFTOVERS = [
    "Hi {{ticket.requester.first_name}}, no.",
    "Hi [Customer Name], no.",
    "Hi *|FNAME|*, no.",
    "{% hint %} Save.",
    '{{< figure src="a.png" >}}',
    '<div class="note">Save.',
    "Save.</TabItem>",
    "Save. <Required />",
    ":::warning",
    "!!! note",
    ".. figure:: a.png",
]


def faults(text):
    """For a reply that quotes its doc word for word."""
    return list(complete(Reply.model_construct(text=text), [Evidence.model_construct(text=text)]))


@pytest.mark.parametrize("text", LEFTOVERS)
def test_a_quoted_tag_or_placeholder_is_a_fault_except_in_code(text):
    assert faults(text)
    assert not faults(f"Write `{text}`, or:\n\n```\n{text}\n```")


@pytest.mark.parametrize(
    "text", ["Open https://<your domain>/admin.", "Ask Ann <ann@a.example> if a < b > c {or not}."]
)
def test_brackets_that_are_words_pass(text):
    assert not faults(text)
