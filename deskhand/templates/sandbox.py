"""Jinja, sandboxed and strict. Customers' words only ever enter it as values."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from jinja2 import StrictUndefined, Template, Undefined, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from deskhand.domain.errors import DeskhandError
from deskhand.templates.filters import FILTERS

TemplateVariables = Mapping[str, Any]


class TemplateError(DeskhandError):
    """A template or expression is broken, or uses something that is not known."""


class _Sandbox(ImmutableSandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        # A column called `items` or `values` must win over the method of that name.
        if isinstance(obj, Mapping) and attribute in obj:
            return obj[attribute]
        return super().getattr(obj, attribute)


def _printable(value: Any) -> Any:
    """A customer must never be sent "None", a gap where a value belongs, or a dump of a row."""
    if value is None or isinstance(value, Mapping | list | tuple) or not str(value).strip():
        raise ValueError("it prints a value that is empty, or is not text or a number")
    return value


_ENVIRONMENT = _Sandbox(undefined=StrictUndefined, finalize=_printable)
_ENVIRONMENT.filters.update(FILTERS)


@contextmanager
def _as_template_error() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # A playbook's author can cause any error, and each means the same: this cannot be used.
        raise TemplateError(str(error) or type(error).__name__) from error


@lru_cache(maxsize=1024)
def _template(source: str) -> Template:
    return _ENVIRONMENT.from_string(source)


@lru_cache(maxsize=1024)
def _expression(source: str) -> Callable[[TemplateVariables], Any]:
    return _ENVIRONMENT.compile_expression(source, undefined_to_none=False)


def render(source: str, scope: TemplateVariables) -> str:
    with _as_template_error():
        return _template(source).render(scope).strip()


def evaluate(source: str, scope: TemplateVariables) -> Any:
    with _as_template_error():
        value = _expression(source)(scope)
        if isinstance(value, Undefined):
            bool(value)  # Raises, with the name that is undefined.
        return list(value) if isinstance(value, Iterator) else value


@lru_cache(maxsize=1024)
def names_in_template(source: str) -> frozenset[str]:
    with _as_template_error():
        _template(source)
        return frozenset(meta.find_undeclared_variables(_ENVIRONMENT.parse(source)))


def names_in_expression(source: str) -> frozenset[str]:
    return names_in_template(f"{{{{ {source} }}}}")
