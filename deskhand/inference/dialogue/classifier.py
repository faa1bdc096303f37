"""A linear classifier of short texts, learned once from a folder of examples and then cached."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
from filelock import FileLock
from safetensors.numpy import load_file, save_file
from scipy.special import softmax

from deskhand.domain.base import digest
from deskhand.domain.models import Encoder, Vectors
from deskhand.domain.util.cache_folder import cache_folder
from deskhand.inference.dialogue.features import FeatureSpace
from deskhand.inference.intent.tfidf import Lexicon

_FORMAT = 1
_REGULARISATION = 0.5
# Turns margins into probabilities. It gave the least log loss in cross-validation.
_SCALE = 4.0

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TextClassifier:
    encoder: Encoder
    labels: tuple[str, ...]
    space: FeatureSpace
    weights: Vectors
    """One row a feature, and a last one for the bias."""

    def probabilities(
        self, texts: Sequence[str], vectors: Vectors | None = None
    ) -> list[dict[str, float]]:
        """`vectors` are the texts' own, for a caller that has them already."""
        results = []
        vectors = self.encoder.encode(texts) if vectors is None else vectors
        for text, vector in zip(texts, vectors, strict=True):
            positions, values = self.space.cells(text, vector)
            margins = np.einsum("f,fl->l", values, self.weights[positions]) + self.weights[-1]
            results.append(dict(zip(self.labels, softmax(_SCALE * margins).tolist(), strict=True)))
        return results


@cache
def shipped_examples(name: str) -> dict[str, list[str]]:
    """By label, the lines of examples/NAME/LABEL.txt."""
    found = sorted((files(__package__) / "examples" / name).iterdir(), key=lambda each: each.name)
    return {e.name.removesuffix(".txt"): e.read_text("utf-8").splitlines() for e in found}


def shipped_classifier(name: str, encoder: Encoder) -> TextClassifier:
    examples, folder = shipped_examples(name), cache_folder() / "models"
    path = folder / f"{name}-{digest(_FORMAT, encoder.name, examples)[:12]}.safetensors"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):
            if not path.exists():
                log.info("Learning to recognise %s. This happens once.", name)
                draft = path.with_suffix(".draft")
                save_file(_arrays(train(examples, encoder)), draft)
                draft.chmod(0o644)
                draft.rename(path)
    arrays = load_file(path)
    space = FeatureSpace(Lexicon(arrays["terms"], arrays["rarity"]), arrays["common"])
    return TextClassifier(encoder, tuple(examples), space, arrays["weights"])


def train(examples: dict[str, list[str]], encoder: Encoder) -> TextClassifier:
    # Only training needs these, and they are slow to import.
    from scipy import sparse
    from sklearn.svm import LinearSVC

    from deskhand.inference.svm import fit_svm

    texts = [text for each in examples.values() for text in each]
    labels = [number for number, each in enumerate(examples.values()) for _ in each]
    space, vectors = FeatureSpace.learn(texts), encoder.encode_many(texts)
    positions, values = zip(*map(space.cells, texts, vectors), strict=True)
    cells = np.concatenate(values), np.concatenate(positions), np.cumsum([0, *map(len, values)])
    features = sparse.csr_matrix(cells, shape=(len(texts), space.size(vectors.shape[1])))
    model = fit_svm(LinearSVC(C=_REGULARISATION, random_state=0), features, labels)
    weights = np.vstack([model.coef_.T, model.intercept_]).astype(np.float32)
    if len(examples) == 2:
        weights = np.hstack([-weights, weights]) / np.float32(2)
    return TextClassifier(encoder, tuple(examples), space, np.ascontiguousarray(weights))


def _arrays(classifier: TextClassifier) -> dict[str, np.ndarray]:
    space = classifier.space
    lexicon = {"terms": space.lexicon.terms, "rarity": space.lexicon.rarity}
    return {**lexicon, "common": space.common, "weights": classifier.weights}
