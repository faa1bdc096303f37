"""Fits a classifier, and scores rows with classifiers that never saw them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from sklearn.svm import LinearSVC

from deskhand.domain.models import Advance, Vectors
from deskhand.inference.intent.classifier import SCORE_COUNT, Classifier, ClassifierScores, kernel
from deskhand.inference.intent.network import fit_network, no_network
from deskhand.inference.intent.tfidf import Indices, Lexicon, Terms
from deskhand.inference.svm import fit_svm

# Bounds the time to predict, and keeps the time to train linear in the number of examples.
_MAX_LANDMARKS = 3000
_RIDGE = 0.05
_CLUSTERING_ROUNDS = 4
_BATCH_ROWS = 2048


@dataclass(frozen=True)
class Features:
    """Texts as the classifier sees them."""

    vectors: Vectors
    terms: sparse.csr_matrix

    @classmethod
    def of(cls, vectors: Vectors, texts: Sequence[Terms], lexicon: Lexicon) -> "Features":
        positions, weights = zip(*map(lexicon.weigh, texts), strict=True)
        starts = np.cumsum([0, *map(len, positions)])
        cells = (np.concatenate(weights), np.concatenate(positions), starts)
        return cls(vectors, sparse.csr_matrix(cells, shape=(len(texts), len(lexicon.terms))))

    def __getitem__(self, rows: Indices) -> "Features":
        return Features(self.vectors[rows], self.terms[rows])

    def scored_by(self, classifier: Classifier) -> ClassifierScores:
        shape = len(self.vectors), len(classifier.term_bias), SCORE_COUNT
        scores = np.zeros(shape, dtype=np.float32)
        for row, vector in enumerate(self.vectors):
            cells = slice(*self.terms.indptr[row : row + 2])
            terms = self.terms.indices[cells], self.terms.data[cells]
            scores[row] = classifier.scores(vector, terms)
        return scores


def fit(features: Features, labels: Indices, label_count: int, with_network: bool) -> Classifier:
    landmarks, landmark_labels = _landmarks(features.vectors, labels)
    targets = (labels[:, None] == np.arange(label_count)).astype(np.float32)
    term_weights, term_bias = _fit_wording(features.terms, labels, label_count)
    if with_network:
        network = fit_network(features.vectors, labels, label_count)
    else:
        network = no_network(features.vectors.shape[1], label_count)
    return Classifier(
        landmarks=landmarks,
        landmark_labels=landmark_labels.astype(np.int32),
        landmark_weights=_fit_meaning(features.vectors, targets, landmarks),
        term_weights=np.ascontiguousarray(term_weights.T, dtype=np.float16),
        term_bias=term_bias,
        network=network,
    )


def held_out_scores(
    features: Features,
    labels: Indices,
    label_count: int,
    with_network: bool,
    folds: Indices,
    advance: Advance,
) -> ClassifierScores:
    """Scores for each row that has a fold. Rows whose fold is negative are only learned from."""
    scores = np.zeros((len(labels), label_count, SCORE_COUNT), dtype=np.float32)
    for fold in np.unique(folds[folds >= 0]):
        seen, unseen = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        classifier = fit(features[seen], labels[seen], label_count, with_network)
        scores[unseen] = features[unseen].scored_by(classifier)
        advance(1)
    return scores[folds >= 0]


def _landmarks(vectors: Vectors, labels: Indices) -> tuple[Vectors, Indices]:
    present, counts = np.unique(labels, return_counts=True)
    # Rare labels keep all their rows; the common ones share what is left.
    cap = counts.max()
    while cap > 1 and np.minimum(counts, cap).sum() > _MAX_LANDMARKS:
        cap -= 1
    groups = [_centres(vectors[labels == label], cap) for label in present]
    return np.concatenate(groups), np.repeat(present, [len(group) for group in groups])


def _centres(vectors: Vectors, count: int) -> Vectors:
    """Spherical k-means. scikit-learn's spends longer starting up, once for every label."""
    if len(vectors) <= count:
        return vectors
    centres = vectors[np.random.default_rng(0).permutation(len(vectors))[:count]]
    for _ in range(_CLUSTERING_ROUNDS):
        sums = centres * np.float32(1e-3)  # A centre that attracts nothing stays where it is.
        np.add.at(sums, (vectors @ centres.T).argmax(axis=1), vectors)
        centres = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    return centres


def _fit_meaning(vectors: Vectors, targets: Vectors, landmarks: Vectors) -> Vectors:
    """Kernel ridge regression, restricted to the landmarks (the Nyström method)."""
    system = kernel(landmarks @ landmarks.T).astype(np.float64) * _RIDGE
    system[np.diag_indices_from(system)] += 1e-5  # Two landmarks may be the same.
    moments = np.zeros((len(landmarks), targets.shape[1]))
    for start in range(0, len(vectors), _BATCH_ROWS):
        rows = slice(start, start + _BATCH_ROWS)
        similarities = kernel(vectors[rows] @ landmarks.T).astype(np.float64)
        system += similarities.T @ similarities
        moments += similarities.T @ targets[rows]
    weights = linalg.cho_solve(linalg.cho_factor(system, overwrite_a=True), moments)
    return np.ascontiguousarray(weights.T, dtype=np.float32)


def _fit_wording(
    terms: sparse.csr_matrix, labels: Indices, label_count: int
) -> tuple[Vectors, Vectors]:
    weights = np.zeros((label_count, terms.shape[1]), dtype=np.float32)
    bias = np.full(label_count, -1, dtype=np.float32)
    present = np.unique(labels)
    if len(present) > 1:
        svm = fit_svm(LinearSVC(dual=True, tol=0.1, random_state=0), terms, labels)
        # For two labels there is one row of weights, which speaks for the second.
        signs = np.array([-1, 1]) if len(present) == 2 else np.ones(len(present))
        weights[present], bias[present] = svm.coef_ * signs[:, None], svm.intercept_ * signs
    return weights, bias
