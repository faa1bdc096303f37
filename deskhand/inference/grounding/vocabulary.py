"""The closed classes of words that the grounding signals tell apart."""

from functools import lru_cache

import Stemmer


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    # A stemmer must not be shared between threads, and one with no cache is cheap to make.
    return str(Stemmer.Stemmer("english", 0).stemWord(word))


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, text.split()))


NEGATORS = _words(
    "not no never none nothing nobody neither nor without unable "
    "nicht kein keine keinen keiner pas jamais aucun aucune nunca não niet geen"
)
# They deny without a "not", so that "avoid X" and "do not X" agree.
DENYING = _stems(
    "avoid prevent lack fail failure missing absent stop refrain refuse reject deny forbid "
    "forbidden prohibit exclude except unless instead rather disable free off impossible only "
    "unavailable unsupported invalid incorrect unknown unclear non false hardly rarely remove until"
)
AUXILIARIES = _words(
    "am is are was were be been being do does did have has had having "
    "can could will would shall should may might must"
)
FUNCTION_WORDS = AUXILIARIES | _words("""
    a about above across after again against all along already also although always among an and
    another any anything are around as at because before below between both but by d down during
    each either else etc even ever every few for from further he her here him his how however i if
    in into it its itself just least less ll longer m many me more most much my now of off on once
    one only onto or other others our out over own per please re s same several she since so some
    someone something still such t than that the their them themselves then there therefore these
    they this those though through throughout thus to too toward towards under unless until up upon
    us ve very via we well what whatever when whenever where whereas whether which while who whom
    whose why with within yes yet you your yourself e g
""")
# How a writer frames and joins facts. A reply may bring these without bringing a fact.
FRAMING = _stems("""
    able according accordingly account actually addition additional additionally allow
    alternatively answer appear approximately article available base begin brief called case
    certain check choose come common conclusion consider consist contain context continue
    currently customer data depend describe detail difference different directly docs document
    documentation done due enable end ensure especially example exist explain feature finally find
    first follow found furthermore gave general generally get give given go got happen help hence
    important include indicate information instance instruction involve issue keep kind know known
    last lastly later let like likely list located look made main make matter mean meanwhile
    mention method mind moreover necessary need next note occur offer often option order otherwise
    overall overview part particular particularly passage people place possible problem process
    properly provide put question range reason recommend record refer regard related relevant
    remain remember report require respectively result said say second see seem show similar
    similarly simple simply solution sorry source specific specifically start state step suggest
    summarize summary sure take taken tell term text thing third time try type typically
    unfortunately use user usually variety various want way
    aspect aware beneficial factor key role successfully tip understand worth
""")
SUBJECTS = _words("i we you it they there")
# They end the reach of a "not".
CONJUNCTIONS = _words("but however although though whereas while so because if when unless which")
COUNTS = {
    word: str(count)
    for count, word in enumerate(
        "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
    )
}
SCALES = _words("hundred thousand million billion trillion")

_OPPOSED = """
    before/after above/below over/under more/less more/fewer most/least higher/lower high/low
    increase/decrease increase/reduce maximum/minimum max/min enable/disable on/off true/false
    allow/deny allow/block allow/prevent allowed/forbidden accept/reject approve/reject
    accept/decline approve/decline include/exclude required/optional mandatory/optional add/remove
    open/closed start/stop first/last earlier/later older/newer public/private internal/external
    succeed/fail success/failure automatically/manually free/paid left/right longer/shorter
    faster/slower larger/smaller upgrade/downgrade import/export upload/download show/hide
    inbound/outbound all/some always/sometimes temporary/permanent can/must may/must </> yes/no
    fully/partially
"""
_OPPOSITES = {frozenset(map(stem, pair.split("/"))) for pair in _OPPOSED.split()}
DENYING_PREFIXES = ("un", "non", "dis", "in", "im", "ir", "il", "de")


def are_opposites(one: str, other: str) -> bool:
    """Takes stems."""
    short, long = sorted((one, other), key=len)
    prefixed = len(short) > 3 and any(long == prefix + short for prefix in DENYING_PREFIXES)
    return prefixed or frozenset((one, other)) in _OPPOSITES
