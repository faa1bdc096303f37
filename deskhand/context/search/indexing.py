"""Turns docs into what the index searches, embedding only the text that is new."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from deskhand.context.search.chunking import split
from deskhand.context.search.views import views
from deskhand.domain.audience import PUBLIC
from deskhand.domain.base import digest
from deskhand.domain.documents import Document, DocumentInfo, IndexedDocument, View
from deskhand.domain.models import Encoder


def version_of(document: Document) -> str:
    """Versions are stored and cited, so this must not change: it leaves out a public audience."""
    fields = document.model_dump(include=set(Document.model_fields), exclude_defaults=True)
    fields["audience"] = document.audience
    if document.audience == (PUBLIC,):
        del fields["audience"]
    return digest(fields)[:12]


def index_documents(
    documents: Sequence[Document],
    earlier: Mapping[str, IndexedDocument],
    encoder: Encoder,
    enrich: Callable[[Document], tuple[View, ...]],
) -> tuple[list[IndexedDocument], int]:
    """Returns the docs that have any text, and how many texts had to be embedded."""
    vectors = {
        view.text: vector
        for document in earlier.values()
        for view, vector in zip(document.views, document.vectors, strict=True)
    }
    passages = [split(document) for document in documents]
    found_by = [
        (*views(doc, parts), *enrich(doc)) if parts else ()
        for doc, parts in zip(documents, passages, strict=True)
    ]
    new = sorted({view.text for each in found_by for view in each} - vectors.keys())
    if new:
        vectors.update(zip(new, encoder.encode_documents(new), strict=True))
    indexed = [
        IndexedDocument(
            DocumentInfo(**document.model_dump(include=set(DocumentInfo.model_fields))),
            version_of(document),
            its_passages,
            its_views,
            np.stack([vectors[view.text] for view in its_views]),
        )
        for document, its_passages, its_views in zip(documents, passages, found_by, strict=True)
        if its_passages and its_views
    ]
    return indexed, len(new)
