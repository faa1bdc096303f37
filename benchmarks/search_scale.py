"""Search time and memory at 10,000 and 100,000 passages, made by repeating cloud-docs.

python benchmarks/search_scale.py DATA
"""

import os
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle

import numpy as np
from rig import megabytes_of
from workbench import arguments, open_bench

from deskhand.context.search.index import DocIndex
from deskhand.context.search.query import Query
from deskhand.domain.documents import IndexedDocument
from deskhand.inference.onnx.encoder import OnnxEncoder


def repeated(documents: Sequence[IndexedDocument], passages: int) -> list[IndexedDocument]:
    copies: list[IndexedDocument] = []
    for document in cycle(documents):
        if passages <= 0:
            break
        info = document.info.model_copy(update={"id": f"copy-{len(copies)}"})
        copies.append(replace(document, info=info))
        passages -= len(document.passages)
    return copies


def main() -> None:
    with open_bench(arguments(__doc__).parse_args()) as bench:
        source = bench.index_only(bench.file("cloud-docs/docs.jsonl")).documents
        asked = [ticket.text for ticket, _ in bench.tickets("techqa/questions.jsonl", "docs")]
    encoder = OnnxEncoder()
    encoder.encode(["loads the model"])
    start = time.process_time()
    encoder.encode(asked)
    encoding = time.process_time() - start
    for size in (10_000, 100_000):
        documents = repeated(source, size)
        vectors = sum(each.vectors.nbytes for each in documents) / 1e6
        before, start = megabytes_of(os.getpid(), "VmRSS"), time.process_time()
        index = DocIndex(documents, encoder)
        built, memory = time.process_time(), megabytes_of(os.getpid(), "VmRSS") - before
        allowed = np.ones(len(documents), dtype=np.bool_)
        for text in asked:
            index.search(Query(text), allowed)
        searched = time.process_time()
        DocIndex(documents[1:], encoder, index)
        print(
            f"{size} passages: search {1000 * (searched - built) / len(asked):.1f} ms"
            f" ({(searched - built) / encoding:.2f}x encoding the question),"
            f" build {built - start:.1f} s, rebuild {time.process_time() - searched:.1f} s,"
            f" index {memory:.0f} MB, vectors {vectors:.0f} MB"
        )


if __name__ == "__main__":
    main()
