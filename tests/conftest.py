import pytest

from deskhand.inference.encoder import OnnxEncoder
from deskhand.inference.reranker import OnnxReranker


@pytest.fixture(scope="session")
def encoder():
    return OnnxEncoder()


@pytest.fixture(scope="session")
def reranker():
    return OnnxReranker()
