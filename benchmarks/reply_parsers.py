"""Compares Deskhand's quote and signature stripping with the libraries that do the same job.

    python benchmarks/reply_parsers.py [DATA/email-replies/cases.jsonl]

A library that is not installed is left out. They are mail-parser-reply, quotequail,
email-reply-parser and talon.
"""

import json
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from deskhand.text.email.quoted_history import new_words

Reader = Callable[[str], str]
_HELD_OUT = Path(__file__).with_name("mail_held_out.txt")


def readers() -> dict[str, Reader]:
    found: dict[str, Reader] = {"Deskhand": lambda body: new_words(body).text}
    with suppress(ImportError):
        languages = list(import_module("mailparser_reply.constants").MAIL_LANGUAGES)
        parser = import_module("mailparser_reply").EmailReplyParser(languages=languages)
        found["mail-parser-reply"] = lambda body: "".join(
            each.body for each in parser.read(body).replies[:1]
        )
    with suppress(ImportError):
        quote = import_module("quotequail").quote
        found["quotequail"] = lambda body: quote(body, quote_intro_line=True)[0][1]
    with suppress(ImportError):
        found["email-reply-parser"] = import_module(
            "email_reply_parser"
        ).EmailReplyParser.parse_reply
    with suppress(ImportError):
        unquoted = import_module("talon.quotations").extract_from_plain
        unsigned = import_module("talon.signature.bruteforce").extract_signature
        found["talon"] = lambda body: unsigned(unquoted(body))[0]
    return found


def squeezed(text: str) -> str:
    return "".join(text.split())


def marks(read: Reader, lines: list[str]) -> tuple[bool, bool]:
    """Whether all of the customer's lines were kept, and whether all the others were dropped."""
    result = squeezed(read("\n".join(line[1:] for line in lines)))
    wanted = [squeezed(line[1:]) for line in lines if line.startswith("+")]
    others = [squeezed(line[1:]) for line in lines if line.startswith("-")]
    distinctive = [each for each in others if sum(map(str.isalnum, each)) > 3]
    return all(each in result for each in wanted), not any(each in result for each in distinctive)


def main(paths: list[str]) -> None:
    mails = [each.splitlines()[1:] for each in _HELD_OUT.read_text("utf-8").split("\n@@")[1:]]
    rows = [json.loads(line) for path in paths for line in Path(path).read_bytes().splitlines()]
    rows = [row for row in rows if row["new_text"].strip()]
    for name, read in readers().items():
        marked = [marks(read, each) for each in mails]
        exact = sum(squeezed(read(row["body"])) == squeezed(row["new_text"]) for row in rows)
        sys.stdout.write(
            f"{name}: {sum(map(all, marked))} of {len(mails)} right,"
            f" {sum(not kept for kept, _ in marked)} lost words,"
            f" {sum(not dropped for _, dropped in marked)} left history or a signature;"
            f" {exact} of {len(rows)} exact\n"
        )


if __name__ == "__main__":
    main(sys.argv[1:])
