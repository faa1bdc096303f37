"""Shorter and plainer forms of a text."""


def one_line(text: str, width: int = 100) -> str:
    """At most `width` characters, ending on a whole word where there is one."""
    line = " ".join(text[: width * 4].split())
    return line if len(line) <= width else f"{line[:width].rsplit(' ', 1)[0][: width - 1]}…"


def comparison_key(text: str) -> str:
    """It ignores letter case and spacing."""
    return " ".join(text.casefold().split())
