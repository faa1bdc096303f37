"""Puts another encoder's cosines on the default's scale, for which every threshold was set.

Most encoders give all texts a common direction, so that unrelated texts look alike: 0.75 for e5.
Taking away the right share of the mean vector mends that.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from deskhand.domain.models import Vectors
from deskhand.inference.onnx.probes import probes
from deskhand.inference.onnx.prompts import Role

_FILE = "calibration.json"
# A negative share adds a common direction, for an encoder that has less of one than the default.
_SHARES = np.linspace(-1, 1, 401).tolist()
# Beyond this, a model hardly tells related texts from others, and scaling would enlarge noise.
_MAX_LENGTH = 1.5


class Cosines(NamedTuple):
    """Means over pairs of texts."""

    unrelated: float
    related: float


DEFAULT_COSINES: dict[Role, Cosines] = {
    "symmetric": Cosines(0.058, 0.495),
    "query": Cosines(0.063, 0.501),
    "document": Cosines(0.055, 0.472),
}
"""What the default encoder gives on the probes. A test measures them again."""


@dataclass(frozen=True)
class Adjustment:
    """How the texts of one role are encoded. By default nothing is adjusted."""

    prompt: str = ""
    offset: Vectors | None = None
    length: float = 1.0

    def prompted(self, texts: Sequence[str]) -> list[str]:
        return [self.prompt + text for text in texts]

    def apply(self, outputs: Vectors) -> Vectors:
        vectors = normalized(outputs)
        return vectors if self.offset is None else normalized(vectors - self.offset) * self.length


Calibration = Mapping[Role, Adjustment]


def calibrate(
    run: Callable[[Sequence[str]], Vectors], prompts: Mapping[Role, str]
) -> tuple[Calibration, dict[Role, Cosines]]:
    """The adjustments for the model that `run` runs, and the cosines that they lead to."""

    def read(role: Role, *columns: Sequence[str]) -> list[Vectors]:
        return [normalized(run([prompts[role] + text for text in each])) for each in columns]

    questions, paraphrases, passages = probes()
    adjustments: dict[Role, Adjustment] = {}
    reached: dict[Role, Cosines] = {}
    texts = read("symmetric", questions, paraphrases, passages)
    queries = read("query", questions, paraphrases)
    alike: dict[Role, list[Vectors]] = {"symmetric": texts, "query": queries}
    for role, columns in alike.items():
        adjustments[role], reached[role] = _fit_alike(role, prompts[role], columns)
    adjustments["document"], reached["document"] = _fit_documents(
        prompts["document"],
        read("document", passages)[0],
        [adjustments["query"].apply(each) for each in queries],
    )
    return adjustments, reached


def _fit_alike(role: Role, prompt: str, columns: list[Vectors]) -> tuple[Adjustment, Cosines]:
    """A text's cosine with itself must stay 1, which leaves only the share to choose."""
    mean = np.concatenate(columns).mean(axis=0)

    def attempt(share: float) -> tuple[Adjustment, Cosines]:
        adjustment = Adjustment(prompt, share * mean)
        first, *others = map(adjustment.apply, columns)
        return adjustment, mean_cosines(first, others)

    return min(map(attempt, _SHARES), key=lambda each: distance(role, each[1]))


def _fit_documents(
    prompt: str, documents: Vectors, queries: list[Vectors]
) -> tuple[Adjustment, Cosines]:
    """Documents are only compared with queries, so their length is free too."""
    mean, wanted = documents.mean(axis=0), DEFAULT_COSINES["document"]

    def attempt(share: float) -> tuple[Adjustment, Cosines]:
        found = mean_cosines(normalized(documents - share * mean), queries)
        length = wanted.related / max(found.related, wanted.related / _MAX_LENGTH)
        scaled = Cosines(found.unrelated * length, found.related * length)
        return Adjustment(prompt, share * mean, length), scaled

    return min(map(attempt, _SHARES), key=lambda each: distance("document", each[1]))


def mean_cosines(first: Vectors, others: Sequence[Vectors]) -> Cosines:
    """A row of `first` is related to the same row in each of `others`."""
    other = np.mean(others, axis=0)
    related = float((first * other).sum())
    count = len(first)
    unrelated = float(first.sum(axis=0) @ other.sum(axis=0)) - related
    return Cosines(unrelated / (count * (count - 1)), related / count)


def distance(role: Role, cosines: Cosines) -> float:
    """How far the worse of the two is from the default encoder's."""
    return float(np.abs(np.subtract(cosines, DEFAULT_COSINES[role])).max())


def normalized(vectors: Vectors) -> Vectors:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), dtype=np.float32)


def save_calibration(calibration: Calibration, folder: Path) -> None:
    plain = {role: vars(each) for role, each in calibration.items()}
    (folder / _FILE).write_text(json.dumps(plain, default=np.ndarray.tolist))


def load_calibration(folder: Path) -> Calibration:
    return {
        role: Adjustment(each["prompt"], np.array(each["offset"], np.float32), each["length"])
        for role, each in json.loads((folder / _FILE).read_text()).items()
    }
