"""Fine-tunes the encoder on the examples, then trains the intent model on it."""

import math
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from deskhand.domain.errors import InputError, UnavailableError
from deskhand.domain.models import OUT_OF_SCOPE, Example
from deskhand.inference.intent.corpus import Corpus
from deskhand.inference.intent.model import TrainedIntentModel
from deskhand.inference.intent.report import TrainingReport
from deskhand.inference.intent.training import (
    TrainingProgress,
    check_precision,
    no_progress,
    train_on_folds,
)
from deskhand.inference.onnx.tuned_encoder import TunedEncoder

_ONE_HELD_OUT_IN = 5
_BATCH = 32
_BATCHES_SORTED_TOGETHER = 8
_LEARNING_RATE = 1e-4
_EPOCHS = 3
_COSINE_SCALE = 16.0


def tune_and_train(
    examples: Sequence[Example],
    base_encoder_name: str,
    *,
    target_precision: float = 0.98,
    progress: TrainingProgress | None = None,
) -> tuple[TrainedIntentModel, TrainingReport]:
    """Holds a fifth of the rows out of tuning, since the encoder overfits the rows that it sees.

    Only those give the threshold and the report. The classifier still learns from every row.
    """
    check_precision(target_precision)
    corpus = Corpus.of(examples)
    folds = np.where(corpus.folds(_ONE_HELD_OUT_IN) == 0, 0, -1)
    seen = [corpus.examples[row] for row in np.flatnonzero(folds < 0)]
    encoder = _tuned(seen, base_encoder_name, progress or no_progress)
    return train_on_folds(corpus, folds, encoder, target_precision, progress or no_progress)


def _tuned(
    examples: Sequence[Example], base_encoder_name: str, progress: TrainingProgress
) -> TunedEncoder:
    """An encoder that sets the intents further apart."""
    # Out-of-scope examples have nothing in common to be drawn towards.
    in_scope = [each for each in examples if each.intent != OUT_OF_SCOPE]
    if len({each.intent for each in in_scope}) < 2:
        raise InputError("Tuning needs examples of at least two intents. Train without --tune.")
    model = _load(base_encoder_name)
    _fit(model, in_scope, progress)
    with tempfile.TemporaryDirectory() as scratch:
        model.save(scratch, create_model_card=False, safe_serialization=True)
        return TunedEncoder.from_folder(Path(scratch))


def _load(name: str) -> Any:
    try:
        from sentence_transformers import SentenceTransformer

        return SentenceTransformer(name, model_kwargs={"use_safetensors": True})
    except ImportError as error:
        raise UnavailableError(
            f"Tuning needs {error.name}, which the container image leaves out. "
            "Run it from a full install, with the same DESKHAND_DATABASE_URL."
        ) from error
    except (OSError, ValueError) as error:
        raise UnavailableError(
            f"Cannot load the model {name}. Check that huggingface.co can be reached, or name a "
            "local folder under [models] in deskhand.toml."
        ) from error


def _fit(model: Any, examples: Sequence[Example], progress: TrainingProgress) -> None:
    """Classifies by cosine to a learned centre for each intent."""
    import torch
    from torch.nn.functional import cross_entropy, normalize, one_hot

    torch.manual_seed(0)
    texts = [each.text for each in examples]
    batches = _batches(texts)
    advance = progress("Tuning the encoder", len(batches))
    _, numbers = np.unique([each.intent for each in examples], return_inverse=True)
    labels = torch.tensor(numbers, device=model.device)
    original = model.encode(texts, normalize_embeddings=True, show_progress_bar=False)
    original = torch.tensor(original, device=model.device)
    centres = torch.nn.Parameter(normalize(one_hot(labels).T.to(original.dtype) @ original))
    # Word embeddings are frozen, or words in the examples would drift away from all the others.
    model[0].auto_model.get_input_embeddings().requires_grad_(False)
    weights = [centres, *(each for each in model.parameters() if each.requires_grad)]
    optimiser = torch.optim.AdamW(weights, lr=_LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: _learning_rate_factor(step / len(batches))
    )
    model.train()
    for rows in batches:
        inputs = model.preprocess([texts[row] for row in rows])
        inputs = {k: v.to(model.device) if torch.is_tensor(v) else v for k, v in inputs.items()}
        vectors = normalize(model(inputs)["sentence_embedding"])
        cross_entropy(_COSINE_SCALE * vectors @ normalize(centres).T, labels[rows]).backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        advance(1)
    model.eval()


def _learning_rate_factor(done: float) -> float:
    """Rises over the first tenth of the steps, then falls to nothing."""
    return min(done / 0.1, (1 - done) / 0.9)


def _batches(texts: Sequence[str]) -> list[list[int]]:
    """Random batches of texts of like length, since padding would double the time."""
    random = np.random.default_rng(0)
    pools = math.ceil(len(texts) / (_BATCH * _BATCHES_SORTED_TOGETHER))
    batches = []
    for _ in range(_EPOCHS):
        epoch = []
        for pool in np.array_split(random.permutation(len(texts)), pools):
            rows = sorted(pool.tolist(), key=lambda row: len(texts[row]))
            epoch += [rows[start : start + _BATCH] for start in range(0, len(rows), _BATCH)]
        batches += [epoch[position] for position in random.permutation(len(epoch))]
    return batches
