"""The metadata at the top of a Markdown or text file."""

import re
import tomllib
from typing import Any

import yaml

MAX_FRONT_MATTER_LENGTH = 20_000

_OPENING = re.compile(r"\s*+(-{2,}+|\+\+\+|[\u2013\u2014]-?)(?:yaml)?[ \t]*+\n")
_CLOSING = re.compile(r"^[ \t]*+(?:---|\.\.\.|\+\+\+)[ \t]*+$", re.MULTILINE)
_KEY = re.compile(r"^[ \t]*+[\"']?[\w-]++[\"']?[ \t]*+[:=]", re.MULTILINE)
_ADVICE = "repair it, since it may restrict who reads the doc"


class _TextLoader(yaml.BaseLoader):
    """Keeps values as written, so that the language `no` and the id `007` survive."""

    def construct_scalar(self, node: Any) -> Any:
        is_null = node.style is None and node.value in ("~", "null")
        return None if is_null else super().construct_scalar(node)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            raise ValueError("a key is given twice")
        return mapping

    def compose_node(self, parent: Any, index: Any) -> Any:
        # A few aliases of aliases unfold to gigabytes.
        if self.check_event(yaml.AliasEvent):
            raise ValueError("it uses a YAML alias")
        return super().compose_node(parent, index)


def split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    opening = _OPENING.match(text)
    if not opening:
        return {}, text
    closing = _CLOSING.search(text, opening.end())
    block = text[opening.end() : closing.start() if closing else None]
    if not _KEY.search(block if closing else block.lstrip().partition("\n\n")[0]):
        # A horizontal rule, or front matter with nothing in it.
        return {}, text[closing.end() :] if closing and not block.strip() else text
    if not closing:
        raise ValueError(f"the front matter has no closing --- line; {_ADVICE}")
    if len(block) > MAX_FRONT_MATTER_LENGTH:
        raise ValueError(f"the front matter is over {MAX_FRONT_MATTER_LENGTH:,} characters long")
    return _parse(block, opening[1] == "+++", opening[0].count("\n")), text[closing.end() :]


def _parse(block: str, is_toml: bool, lines_before: int) -> dict[str, Any]:
    block = block.replace("\xa0", " ")
    try:
        parsed = tomllib.loads(block) if is_toml else yaml.load(block, _TextLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {lines_before + mark.line + 1}" if mark else ""
        raise ValueError(f"the front matter is not valid YAML{where}; {_ADVICE}") from error
    except ValueError as error:
        raise ValueError(f"the front matter cannot be read ({error}); {_ADVICE}") from error
    if not isinstance(parsed, dict):
        raise ValueError(f"the front matter is not lines of `key: value`; {_ADVICE}")
    return parsed
