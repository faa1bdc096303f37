"""Learns an intent model from labelled tickets."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.resources import files

import numpy as np

from deskhand.domain.errors import InputError
from deskhand.domain.models import Advance, Encoder, Example
from deskhand.inference.intent.calibration import (
    fit_blend,
    fit_scope,
    min_wording_score,
    pick_threshold,
)
from deskhand.inference.intent.classifier import NETWORK, Classifier, ClassifierScores
from deskhand.inference.intent.corpus import Corpus
from deskhand.inference.intent.finite import check_finite
from deskhand.inference.intent.fitting import Features, fit, held_out_scores
from deskhand.inference.intent.model import TrainedIntentModel
from deskhand.inference.intent.network import no_network
from deskhand.inference.intent.parameters import Parameters
from deskhand.inference.intent.probabilities import ProbabilityModel, scope_features
from deskhand.inference.intent.report import TrainingReport, build_report
from deskhand.inference.intent.serialization import check_model
from deskhand.inference.intent.teams import TeamModel
from deskhand.inference.intent.tfidf import Indices, Lexicon, terms_of
from deskhand.inference.onnx.tuned_encoder import TunedEncoder
from deskhand.inference.parallel import usable_cores, use_one_blas_thread

TrainingProgress = Callable[[str, int], Advance]
"""Opens a progress bar, given its label and total."""

# Small sets get more folds, because they miss the held-out rows most and refit quickly.
# They get no network, which would multiply their training time and has little to learn from.
_SMALL_SET = 2000
_USUAL_LENGTH_BOUNDS = (100, 1000)
_OWN_TOPIC_QUANTILE = 0.25
# A changed playbook retrains every tenant at once, and a large set takes hundreds of megabytes.
# More of those than there are cores would finish no sooner. A small set waits for no large one.
_large_set_slots = threading.Semaphore(max(usable_cores(), 2))
_small_set_slots = threading.Semaphore(max(usable_cores(), 2))


def train(
    examples: Sequence[Example],
    encoder: Encoder,
    *,
    target_precision: float = 0.98,
    progress: TrainingProgress | None = None,
) -> tuple[TrainedIntentModel, TrainingReport]:
    """Calibrates by cross-validation, then learns from every row."""
    check_precision(target_precision)
    corpus = Corpus.of(examples)
    folds = corpus.folds(10 if len(corpus.examples) < _SMALL_SET else 4)
    return train_on_folds(corpus, folds, encoder, target_precision, progress or no_progress)


def check_precision(target: float) -> None:
    if not 0 < target < 1:
        raise InputError(f"The target precision is {target}. Give a share below 1, such as 0.98.")


def no_progress(label: str, total: int) -> Advance:
    return lambda done: None


def train_on_folds(
    corpus: Corpus, folds: Indices, encoder: Encoder, target: float, progress: TrainingProgress
) -> tuple[TrainedIntentModel, TrainingReport]:
    """Examples whose fold is negative are learned from, and never used to calibrate."""
    rows = corpus.examples + corpus.names_as_examples()
    folds = np.pad(folds, (0, len(rows) - len(folds)), constant_values=-1)
    labels, label_count = corpus.labels(rows), len(corpus.label_names)
    tested, large = np.flatnonzero(folds >= 0), len(corpus.examples) >= _SMALL_SET
    with _large_set_slots if large else _small_set_slots:
        lexicon, features, background = _read([each.text for each in rows], encoder, progress)
        check_finite(embeddings=np.concatenate([features.vectors, background.vectors]))
        use_one_blas_thread()
        advance = progress("Learning intents", len(set(folds[tested])) + 1)
        scores = held_out_scores(features, labels, label_count, large, folds, advance)
        classifier = fit(features, labels, label_count, large)
        advance(1)
        off_topic = background.scored_by(classifier)
        if large and not _network_helps(scores, labels[tested], off_topic, len(rows)):
            scores, off_topic = _without_network(scores), _without_network(off_topic)
            empty = no_network(features.vectors.shape[1], label_count)
            classifier = replace(classifier, network=empty)
        probability_model = _calibrate(scores, labels[tested], off_topic, len(rows))
        teams = _learn_teams(corpus, features, folds, progress)
    probabilities = probability_model.probabilities(scores)
    check_finite(predictions=probabilities)
    right = probabilities.argmax(axis=1) == labels[tested]
    threshold = pick_threshold(probabilities.max(axis=1), right, target)
    lengths = [len(each.text) for each in corpus.examples]
    parameters = Parameters(
        encoder_name=encoder.name,
        intents=corpus.intents,
        scarce_intents=corpus.scarce_intents(),
        threshold=threshold,
        usual_length=int(np.clip(np.quantile(lengths, 0.9), *_USUAL_LENGTH_BOUNDS)),
        min_wording_score=min_wording_score(scores, probabilities, threshold),
        lexicon=lexicon,
        classifier=classifier,
        probability_model=probability_model,
        teams=teams,
        tuned_encoder=encoder.packed if isinstance(encoder, TunedEncoder) else None,
    )
    check_model(parameters)
    report = build_report(corpus, tested, probabilities, threshold, target)
    return TrainedIntentModel(parameters, encoder), report


def _read(
    texts: list[str], encoder: Encoder, progress: TrainingProgress
) -> tuple[Lexicon, Features, Features]:
    """The lexicon, the features of the texts, and those of the off-topic background."""
    lines = files(__package__).joinpath("background.txt").read_text("utf-8").splitlines()
    background = [line for line in lines if not line.startswith("#")]
    vectors = encoder.encode_many(texts, progress("Reading examples", len(texts)))
    terms = [terms_of(text) for text in texts]
    lexicon = Lexicon.learn(terms)
    background_features = Features.of(
        encoder.encode_many(background), [terms_of(text) for text in background], lexicon
    )
    return lexicon, Features.of(vectors, terms, lexicon), background_features


def _calibrate(
    scores: ClassifierScores, labels: Indices, background: ClassifierScores, examples: int
) -> ProbabilityModel:
    in_scope = labels < scores.shape[1] - 1
    on_topic, off_topic = scope_features(scores[in_scope]), scope_features(background)
    if in_scope.any():
        # The background texts cover many businesses, so those on this one's topics are dropped.
        off_topic = off_topic[off_topic[:, 0] < np.quantile(on_topic[:, 0], _OWN_TOPIC_QUANTILE)]
    off_topic = np.concatenate([off_topic, scope_features(scores[~in_scope])])
    return ProbabilityModel(fit_blend(scores, labels), fit_scope(on_topic, off_topic, examples))


def _network_helps(
    scores: ClassifierScores, labels: Indices, background: ClassifierScores, examples: int
) -> bool:
    """Whether more held-out rows come out right with it, which is not so on every set."""

    def right(scores: ClassifierScores, background: ClassifierScores) -> int:
        probability_model = _calibrate(scores, labels, background, examples)
        return int((probability_model.probabilities(scores).argmax(axis=1) == labels).sum())

    plain = right(_without_network(scores), _without_network(background))
    return right(scores, background) > plain


def _without_network(scores: ClassifierScores) -> ClassifierScores:
    zeroed = scores.copy()
    zeroed[..., NETWORK] = 0
    return zeroed


def _learn_teams(
    corpus: Corpus, features: Features, folds: Indices, progress: TrainingProgress
) -> TeamModel | None:
    rows = np.flatnonzero([each.team is not None for each in corpus.examples])
    if not len(rows):
        return None
    routed = [corpus.examples[row] for row in rows]
    names, teams = np.unique([str(each.team) for each in routed], return_inverse=True)
    counts = np.zeros((len(corpus.label_names), len(names)))
    np.add.at(counts, (corpus.labels(routed), teams), 1)
    classifier: Classifier | None = None
    blend = np.zeros(0)
    if (counts > 0).sum(axis=1).max() > 1:
        advance = progress("Learning teams", 2)
        # One fold is plenty for two weights.
        fold = np.where(folds[rows] == 0, 0, -1) if folds[rows].any() else np.full(len(rows), -1)
        scores = held_out_scores(features[rows], teams, len(names), False, fold, advance)
        blend = fit_blend(scores, teams[fold == 0])
        classifier = fit(features[rows], teams, len(names), with_network=False)
        advance(1)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return TeamModel(tuple(names.tolist()), shares, classifier, blend)
