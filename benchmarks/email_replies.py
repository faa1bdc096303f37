"""How often the new text of an e-mail is read exactly, ignoring white space.

Usage: python benchmarks/email_replies.py DATA_FOLDER
"""

import argparse
import json
from pathlib import Path

from deskhand.inference.text.quoting import new_words


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds email-replies/")
    path = parser.parse_args().data / "email-replies" / "cases.jsonl"
    if not path.is_file():
        parser.error(f"{path} does not exist")
    with path.open(encoding="utf-8") as lines:
        cases = [json.loads(line) for line in lines]
    wrong = [
        case["id"]
        for case in cases
        if "".join(new_words(case["body"]).text.split()) != "".join(case["new_text"].split())
    ]
    right = len(cases) - len(wrong)
    print(f"exact: {right} of {len(cases)} ({right / len(cases):.1%})")
    for name in wrong:
        print(f"differs: {name}")


if __name__ == "__main__":
    main()
