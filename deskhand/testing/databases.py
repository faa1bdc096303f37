"""Throwaway databases, on one private server that lasts as long as the process."""

import atexit
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

import psycopg
from psycopg.conninfo import make_conninfo

from deskhand.store.private.server import PrivateServer

_templates: dict[str, str] = {}


@contextmanager
def throwaway_database(kind: str, prepare: Callable[[str], None]) -> Iterator[str]:
    """Yields a database's URL. `prepare` fills a template once per `kind`, which is then copied."""
    if kind not in _templates:
        template = _create("template1")
        prepare(_address(template))
        _templates[kind] = template
    name = _create(_templates[kind])
    try:
        yield _address(name)
    finally:
        _run(_server(), f"drop database {name} with (force)")


@cache
def _server() -> str:
    stack = ExitStack()
    atexit.register(stack.close)
    # A TemporaryDirectory would remove itself at exit, before the server has stopped.
    folder = tempfile.mkdtemp(prefix="deskhand-test-")
    stack.callback(shutil.rmtree, folder, ignore_errors=True)
    url = stack.enter_context(PrivateServer(Path(folder)).running())
    _run(url, "alter system set fsync = off", "select pg_reload_conf()")
    return url


def _create(template: str) -> str:
    name = f"test_{uuid.uuid4().hex}"
    _run(_server(), f"create database {name} template {template}")
    return name


def _address(name: str) -> str:
    return make_conninfo(_server(), dbname=name)


def _run(url: str, *commands: str) -> None:
    with psycopg.connect(url, autocommit=True) as connection:
        for command in commands:
            connection.execute(command)
