"""A model as bytes: one safetensors file, with its settings as JSON and a checksum."""

import hashlib
import json
from dataclasses import fields
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from deskhand.domain.errors import InputError
from deskhand.inference.intent.classifier import Classifier, Network
from deskhand.inference.intent.finite import check_finite
from deskhand.inference.intent.parameters import Parameters
from deskhand.inference.intent.probabilities import ProbabilityModel
from deskhand.inference.intent.teams import TeamModel
from deskhand.inference.intent.tfidf import Lexicon

FORMAT = 1

_METADATA_KEY = "deskhand"
_HEADER_LENGTH_BYTES = 8
_DAMAGED = (
    "The stored intent model is damaged. Run `deskhand models rollback`, or `deskhand train` again."
)

Tensors = dict[str, Any]


def check_model(model: Parameters) -> None:
    """Raises NotFiniteError for a model that holds NaN or infinity."""
    check_finite(**_tensors(model), thresholds=[model.threshold, model.min_wording_score or 0])


def _tensors(model: Parameters) -> Tensors:
    """The prefixes, such as "judge", are names in stored models and cannot change."""
    tensors = _flatten("lexicon", model.lexicon) | _flatten("judge", model.probability_model)
    tensors |= _flatten("intent", model.classifier)
    if model.teams:
        tensors |= {"teams.shares": model.teams.shares, "teams.blend": model.teams.blend}
        if model.teams.classifier:
            tensors |= _flatten("team", model.teams.classifier)
    if model.tuned_encoder:
        tensors["encoder"] = np.frombuffer(model.tuned_encoder, np.uint8)
    return tensors


def to_bytes(model: Parameters) -> bytes:
    check_model(model)
    tensors = _tensors(model)
    settings = {
        "encoder_name": model.encoder_name,
        "intents": model.intents,
        "scarce_intents": model.scarce_intents,
        "threshold": model.threshold,
        "usual_length": model.usual_length,
        "least_wording": model.min_wording_score,
        "teams": model.teams.names if model.teams else [],
    }
    # One key, because safetensors writes several in no fixed order.
    metadata = {"format": FORMAT, "settings": settings, "checksum": _checksum(settings, tensors)}
    return save(tensors, {_METADATA_KEY: json.dumps(metadata)})


def from_bytes(data: bytes) -> Parameters:
    try:
        metadata = _metadata(data)
        if metadata["format"] != FORMAT:
            raise InputError(
                f"The stored intent model has format {metadata['format']}, and this Deskhand reads "
                f"format {FORMAT}. Run `deskhand train` again, or use the Deskhand that stored it."
            )
        tensors = load(bytes(data))
        if metadata["checksum"] != _checksum(metadata["settings"], tensors):
            raise InputError(_DAMAGED)
        model = _assemble(metadata["settings"], tensors)
        check_model(model)
        return model
    except (SafetensorError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(_DAMAGED) from error


def _metadata(data: bytes) -> Any:
    """The safetensors library reads metadata only from files."""
    end = _HEADER_LENGTH_BYTES + int.from_bytes(data[:_HEADER_LENGTH_BYTES], "little")
    header = json.loads(bytes(data[_HEADER_LENGTH_BYTES:end]))
    return json.loads(header["__metadata__"][_METADATA_KEY])


def _checksum(settings: object, tensors: Tensors) -> str:
    checksum = hashlib.sha256(json.dumps(settings).encode())
    for name, tensor in sorted(tensors.items()):
        checksum.update(f"{name} {tensor.dtype} {tensor.shape}".encode())
        checksum.update(np.ascontiguousarray(tensor).data)
    return checksum.hexdigest()


def _flatten(prefix: str, part: Lexicon | Classifier | Network | ProbabilityModel) -> Tensors:
    tensors: Tensors = {}
    for field in fields(part):
        name, value = f"{prefix}.{field.name}", getattr(part, field.name)
        tensors |= _flatten(name, value) if isinstance(value, Network) else {name: value}
    return tensors


def _under(prefix: str, tensors: Tensors) -> Tensors:
    named = ((name.rpartition("."), tensor) for name, tensor in tensors.items())
    return {field: tensor for (part, _, field), tensor in named if part == prefix}


def _classifier(prefix: str, tensors: Tensors) -> Classifier:
    network = Network(**_under(f"{prefix}.network", tensors))
    return Classifier(network=network, **_under(prefix, tensors))


def _assemble(settings: dict[str, Any], tensors: Tensors) -> Parameters:
    teams = None
    if settings["teams"]:
        classifier = _classifier("team", tensors) if _under("team", tensors) else None
        teams = TeamModel(
            tuple(settings["teams"]), classifier=classifier, **_under("teams", tensors)
        )
    return Parameters(
        encoder_name=settings["encoder_name"],
        intents=tuple(settings["intents"]),
        scarce_intents=tuple(settings["scarce_intents"]),
        threshold=settings["threshold"],
        usual_length=settings["usual_length"],
        min_wording_score=settings.get("least_wording"),
        lexicon=Lexicon(**_under("lexicon", tensors)),
        classifier=_classifier("intent", tensors),
        probability_model=ProbabilityModel(**_under("judge", tensors)),
        teams=teams,
        tuned_encoder=tensors["encoder"].tobytes() if "encoder" in tensors else None,
    )
