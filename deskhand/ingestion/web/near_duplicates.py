"""Finds texts that are nearly the same, from a small sample of their words."""

import re
import zlib
from collections import Counter
from collections.abc import Collection, Mapping

_SAMPLE_SIZE = 64
_VARIES = re.compile(r"[\d/]")


def sketch_of(text: str) -> tuple[int, ...]:
    """A MinHash sample. Ids, times and paths are left out, as they differ in each error page."""
    words = {word for word in text.lower().split() if not _VARIES.search(word)}
    hashes = sorted(zlib.crc32(word.encode(errors="replace")) for word in words)
    return tuple(hashes[:_SAMPLE_SIZE])


def are_near_duplicates(one: Collection[int], other: Collection[int]) -> bool:
    return 3 * len(set(one) & set(other)) >= 2 * max(len(one), len(other))


def near_duplicates_among(sketches: Mapping[str, Collection[int]]) -> set[str]:
    """The keys of the texts that are mostly words common to the set, if there are several."""
    counts = Counter(word for sketch in sketches.values() for word in sketch)
    common = {word for word, count in counts.items() if 2 * count > len(sketches)}
    found = {key for key, sketch in sketches.items() if are_near_duplicates(sketch, common)}
    return found if len(found) > 1 else set()
