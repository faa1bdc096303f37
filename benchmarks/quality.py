"""Scores public sets with the code of `deskhand eval`, beside plain vector search.

python benchmarks/quality.py DATA SET...
"""

import intents
import reading
import retrieval
from workbench import arguments, open_bench

SETS = {
    "banking77": intents.measure,
    "banking77-ten": intents.measure,
    "banking77-tuned": intents.measure,
    "clinc150": intents.measure,
    "it-tickets": intents.measure,
    "hint3-sofmattress": intents.measure,
    "plausible": retrieval.measure_threads,
    "doc2dial": retrieval.measure_threads,
    "mtrag-un": retrieval.measure_threads,
    "techqa": retrieval.measure_questions,
    "wixqa": retrieval.measure_questions,
    "email-replies": reading.measure_mail,
    "signals": reading.measure_signals,
}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("sets", nargs="+", choices=SETS, metavar="SET", help=", ".join(SETS))
    given = parser.parse_args()
    with open_bench(given) as bench:
        for name in given.sets:
            SETS[name](bench, name)


if __name__ == "__main__":
    main()
