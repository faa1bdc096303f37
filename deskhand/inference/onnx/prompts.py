"""The words that an encoder was trained to see in front of each kind of text."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

Role = Literal["symmetric", "query", "document"]

# These publish their query and document prompts only in the model card.
_FAMILIES = {
    r"\be5-.*instruct": ("Instruct: Find the passage that answers the question\nQuery: ", ""),
    r"\be5-(small|base|large)": ("query: ", "passage: "),
    r"\bbge-(small|base|large)-en": (
        "Represent this sentence for searching relevant passages: ",
        "",
    ),
    r"\b(nomic|modernbert)-embed-(text|base|large)": ("search_query: ", "search_document: "),
}


def prompts_for(name: str, configured: Mapping[str, str], default: str | None) -> dict[Role, str]:
    """`configured` and `default` are sentence-transformers' `prompts` and `default_prompt_name`."""
    given = {key.casefold(): prompt for key, prompt in configured.items() if prompt}
    if not given:
        given = _of_family(Path(name).name.casefold())

    def first(*keys: str) -> str:
        return next((given[key] for key in (*keys, (default or "").casefold()) if key in given), "")

    query, document = first("query"), first("document", "passage", "corpus")
    # A model that marks documents too has never seen a bare text. In one that marks only queries,
    # the prompt asks for an answer and not for a similar text.
    symmetric = first("sts", "symmetric") or (query if document else "")
    return {"symmetric": symmetric, "query": query, "document": document}


def _of_family(name: str) -> dict[str, str]:
    for pattern, (query, document) in _FAMILIES.items():
        if re.search(pattern, name):
            return {"query": query, "document": document}
    return {}
