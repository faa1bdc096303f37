"""The variables of Liquid and MDX, as far as one page gives their values."""

import re
from collections.abc import Mapping
from typing import Any

from deskhand.domain.documents import MAX_DOCUMENT_LENGTH

_SITE_ROOT = re.compile(r"\.?(?:site\.)?base_?url|site\.url", re.IGNORECASE)
_LITERAL = re.compile(r"\"([^\"]*+)\"|'([^']*+)'|(\d[\d.]*+)")
_CONSTANT = re.compile(r"export const (\w++) ?= ?([^;\n]++)")
_REFERENCE = re.compile(r"\{\{([^{}]{1,500}+)\}\}")


class Variables:
    def __init__(self, front_matter: Mapping[str, Any]) -> None:
        self._values = {
            f"{prefix}{key}": str(value)
            for key, value in front_matter.items()
            if isinstance(value, str | int | float)
            for prefix in ("page.", "page.meta.", "frontMatter.")
        }
        self._declared = {"props", "frontMatter"}
        self._written = 0

    def declare(self, statement: str) -> None:
        """Takes an `import` or an `export` of MDX."""
        self._declared.update(re.findall(r"\w+", re.split(r"['\"=(]", statement, maxsplit=1)[0]))
        if (constant := _CONSTANT.match(statement)) and _LITERAL.fullmatch(constant[2]):
            self.assign(constant[1], self.value(constant[2]) or "")

    def is_declared(self, expression: str) -> bool:
        """Other words in braces, as in `/users/{id}`, are only words."""
        return re.split(r"\W", expression, maxsplit=1)[0] in self._declared

    def assign(self, name: str, value: str) -> None:
        self._values[name] = value

    def value(self, expression: str) -> str | None:
        """Filters are ignored: most of them only choose a format."""
        name = expression.partition("|")[0].strip()
        if literal := _LITERAL.fullmatch(name):
            return literal[literal.lastindex or 0]
        if _SITE_ROOT.fullmatch(name):
            return ""
        value = self._values.get(name)
        self.count(len(value or ""))
        return value

    def count(self, length: int) -> None:
        # A few variables that each repeat the one before unfold to gigabytes.
        self._written += length
        if self._written > MAX_DOCUMENT_LENGTH:
            raise ValueError("its template variables unfold to too much text; write them out")

    def filled(self, text: str) -> str:
        def fill(reference: re.Match[str]) -> str:
            value = self.value(reference[1])
            return reference[0] if value is None else value

        return _REFERENCE.sub(fill, text)
