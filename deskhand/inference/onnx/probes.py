"""A few support texts from many businesses, for checking and calibrating a model."""

from functools import cache
from importlib.resources import files
from typing import NamedTuple


class Probes(NamedTuple):
    """Texts at the same position are related, and all others are not."""

    questions: tuple[str, ...]
    paraphrases: tuple[str, ...]
    passages: tuple[str, ...]


@cache
def probes() -> Probes:
    lines = files(__package__).joinpath("probes.tsv").read_text("utf-8").splitlines()
    rows = [line.split("\t") for line in lines if not line.startswith("#")]
    return Probes(*zip(*rows, strict=True))
