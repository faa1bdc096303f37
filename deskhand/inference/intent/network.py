"""Fits a small neural network that also learns what lies between the labels.

A request that no example covers tends to land between two intents. Averages of two examples with
different labels stand in for such requests, as one more class.
"""

import numpy as np
from sklearn.neural_network import MLPClassifier

from deskhand.domain.models import Vectors
from deskhand.inference.intent.classifier import Network
from deskhand.inference.intent.tfidf import Indices

_HIDDEN_UNITS = 512
_BATCH = 256
_LEARNING_RATE = 3e-3
_MIN_EPOCHS = 12
_MIN_ROWS_SEEN = 60_000
_MIXTURES_PER_EXAMPLE = 0.25
# Against inputs whose components are about 1 in size.
_NOISE = 0.6
_MIXTURE = -1


def no_network(width: int, label_count: int) -> Network:
    """Scores every label 0, and so moves no probability."""
    shapes = ((0, width), (0,), (label_count, 0), (label_count,))
    return Network(*(np.zeros(shape, dtype=np.float32) for shape in shapes))


def fit_network(vectors: Vectors, labels: Indices, label_count: int) -> Network:
    present = np.unique(labels)
    if len(present) < 2:
        return no_network(vectors.shape[1], label_count)
    centre, scale = vectors.mean(axis=0), np.float32(np.sqrt(vectors.shape[1]))
    hidden, output, hidden_bias, output_bias = _averaged_weights((vectors - centre) * scale, labels)
    # The mixtures are the first class. A label that no row has is all but ruled out.
    weights = np.zeros((label_count, _HIDDEN_UNITS), dtype=np.float32)
    bias = np.full(label_count, -20, dtype=np.float32)
    weights[present] = (output[:, 1:] - output[:, :1]).T
    bias[present] = output_bias[1:] - output_bias[0]
    hidden = np.ascontiguousarray(hidden.T * scale)
    return Network(hidden, hidden_bias - hidden @ centre, weights, bias)


def _averaged_weights(inputs: Vectors, labels: Indices) -> list[Vectors]:
    """The mean over the later epochs, which does the work of a falling learning rate."""
    random = np.random.default_rng(0)
    network = MLPClassifier(
        (_HIDDEN_UNITS,),
        batch_size=min(_BATCH, len(inputs)),
        learning_rate_init=_LEARNING_RATE,
        random_state=0,
    )
    classes = np.union1d([_MIXTURE], labels)
    epochs = max(_MIN_EPOCHS, _MIN_ROWS_SEEN // max(len(inputs), _BATCH))
    snapshots = []
    for _ in range(epochs):
        network.partial_fit(*_epoch(inputs, labels, random), classes=classes)
        snapshots.append([each.copy() for each in (*network.coefs_, *network.intercepts_)])
    return [np.mean(each, axis=0) for each in zip(*snapshots[epochs // 2 :], strict=True)]


def _epoch(
    inputs: Vectors, labels: Indices, random: np.random.Generator
) -> tuple[Vectors, Indices]:
    pairs = random.integers(len(inputs), size=(2, int(_MIXTURES_PER_EXAMPLE * len(inputs))))
    pairs = pairs[:, labels[pairs[0]] != labels[pairs[1]]]
    rows = np.concatenate([inputs, inputs[pairs].sum(axis=0) / np.float32(np.sqrt(2))])
    rows += _NOISE * random.standard_normal(rows.shape, dtype=np.float32)
    return rows, np.pad(labels, (0, pairs.shape[1]), constant_values=_MIXTURE)
