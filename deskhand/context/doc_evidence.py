"""A doc's text as evidence, with what is known about the doc."""

from pydantic import JsonValue

from deskhand.domain.documents import IndexedDocument
from deskhand.domain.evidence import Evidence


def doc_evidence(
    need: str, document: IndexedDocument, text: str, language: str | None, /, **values: JsonValue
) -> Evidence:
    info = document.info
    return Evidence(
        kind="doc",
        source_id=info.id,
        version=document.version,
        time=info.updated_at,
        authority=info.authority,
        audience=info.audience,
        need=need,
        title=info.title,
        # A permalink with no base URL would lead the customer nowhere.
        url=info.url if "://" in (info.url or "") else None,
        language=language,
        text=text,
        values=values,
    )
