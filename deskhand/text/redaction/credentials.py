"""Finds passwords, PINs, keys and tokens."""

import re
from collections.abc import Iterator

from deskhand.text.spans import FoundValue, before

_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:[^\"-]|-(?!----))*+-----END [A-Z0-9 ]{1,50}-----|(?:\s*+[A-Za-z0-9+/=]{16,}+)*+)"
)
_KNOWN_TOKEN = re.compile(
    r"(?<![\w-])(?:eyJ[\w-]{8,}+\.[\w-]{2,}+\.[\w.-]*[\w-]"
    r"|(?:[sr]k_(?:live|test)|whsec|gh[pousr]|github_pat|shp(?:at|ss|ca)|dop_v1)_\w{6,}+"
    r"|(?:hf|npm)_[A-Za-z0-9]{30,}+|(?:sk|glpat|xox[abeprs]|xapp"
    r"|pypi)-(?=[\w-]{0,60}(?:\d|\w{16}))[\w-]{16,}+"
    r"|A[KS]IA[A-Z0-9]{16}\b|AIza[\w-]{30,}+|ya29\.[\w-]{20,}+|SG\.[\w-]{16,}+\.[\w-]{16,}+)",
    re.A,
)
_IN_URL_OR_HEADER = re.compile(
    r"://[^\s/:@\"\\]{0,100}+:([^\s/\"\\]{1,200})@"
    r"|\b(?:bearer|authorization[\\\"']{0,2}[:=] ?[\\\"']{0,2}(?:basic|token|bearer))"
    r" ++((?=[\w.~+/=-]{0,40}(?:[\d=]|\w{20}|(?-i:[a-z][A-Z])))[\w.~+/=-]{5,}[\w=])"
    r"|hooks\.slack\.com/services/([\w/]{20,})"
    r"|[?&](?:key|sig|signature|auth|x-amz-signature)=([\w%.~+/=-]{8,})"
    r"|\bcookie: ?([\w.-]{1,60}=[^\n\"\\]{8,})"
    r"|\b(?:login|credentials)(?: details)?(?: is| are|:) [\w.@+-]{1,100} ?/ ?([^\s\"\\/]{4,})"
    r"|\s(?:-u|--user) [\w.@-]{1,100}:([^\s\"'\\]+)",
    re.I,
)

_PASSWORD = (
    r"pass(?:word|wd|phrase|code|wort)|(?<![$])pwd|kennwort|mot de passe|contraseña|senha"
    r"|wachtwoord"
    r"|hasło|lösenord|пароль|パスワード|密码|(?<![a-z])(?:pw|mdp|(?<=_)pass|pass(?=[:=]))"
)
_KEY = (
    r"secret(?:[ _-]?(?:access[ _-]?)?key)?|token|credentials?|session[_-]?id"
    r"|(?:api|access|private|account|auth|signing|encryption)[ _-]?key"
)
_NAME = re.compile(rf"(?:(?P<password>{_PASSWORD})|{_KEY})(?![a-z])", re.I)
_SECRET_KEY = re.compile(
    rf"(?:(?P<password>{_PASSWORD}|^pass)|(?P<PIN>(?:^|_)pin)|(?P<CVV>cv[vc]2?)"
    rf"|(?P<secret>{_KEY}|authorization|cookie))(?:_?confirmation)?$",
    re.I,
)
_ASSIGNED = (
    r"(?:(?<!\[password)(?<!\[secret)\])?(?:\\?[\"'])?[ \t]{0,8}(?:=>|[:=：]|>(?=[^<\s]+</))"
)
_STATED = (
    r"(?: (?:for|of|on|to|I) (?:[\w.@'-]{1,40} ){0,3}?[\w.@'-]{1,40})??"
    r"(?:(?: (?:is|was|ist|lautet|war|est|es|era|è|é|är|to|as|should be)|['’]s)"
    r"(?: (?:now|still|just|set to|changed to|reset to)){0,2}(?: ?:|(?=\s))| -(?= )| \(|[は是])"
)
_VALUE = (
    r"(?:(?P<quote>\\?[\"'`“„‘«])(?P<quoted>(?:(?!(?P=quote))(?:[^\n”“’»\\]|\\.)){1,200}+)"
    r"(?:(?P=quote)|[”“’»])"
    # A bare value stops where a JSON string, a query parameter or an XML element would.
    r"|(?:\\?[\"'])?(?P<bare>(?:(?!&\w{1,40}=|;\w[\w ]{0,30}=|</)"
    r"(?:[^\s\"\\。、，]|\\[^\s\"u]|\"(?=\w))){1,4000}+))"
)
_GIVEN_VALUE = re.compile(
    rf"(?:(?P<assigned>{_ASSIGNED})|(?P<stated>{_STATED})|(?= ))(?P<space>\s{{0,8}}+){_VALUE}", re.I
)
_ALREADY_MASKED = re.compile(
    r"\[(?:password|secret|PIN|CVV|bank|card|IBAN|redacted|filtered)\b|[*x•.#_-]+$|<\w+>|\$\{"
    r"|[{\[]$|[{\[][\"\]}]"
    r"|(?:https?://|null\b|none\b|true\b|false\b)",
    re.I,
)
_UNLIKE_A_WORD = re.compile(r"\d|[a-z][A-Z]|\w[!@#$%^&*+=_~?]+\w|[@#$%^&*+~]|-\w+-")
_MEASURE = re.compile(
    r"\d{1,3}(?:[-+]\S*|st|nd|rd|th|x)?$|\d+(?:[./:-]\d+)+$|2FA$|v\d|e-\d+$|out-of-date", re.I
)
_CLAUSE_END = re.compile(
    r"[.,;!)]|[^\S\n]*(?:$|\n|(?:and|but|if|so|please|thanks|(?:can|could) (?:you|u)|btw"
    r"|in case)\b)",
    re.I,
)
# What people say about a password, as opposed to what they choose as one.
_DESCRIPTION = re.compile(
    r"(?:\w+(?:ed|ing|ly|ble|less|ive)|(?:in)?(?:correct|valid|secure)|not?|now|never|still|also"
    r"|wrong|right|fine|ok|okay|good|bad|weak|strong|long|short|old|new|same|different|empty|blank"
    r"|lost|gone|stolen|forgot(?:ten)?|(?:un)?known|broken|reset|set|sent|hidden|shown|safe|unsafe"
    r"|simple|easy|hard|complex|mandatory|optional|necessary|temporary|default|due|stuck|out|up"
    r"|there|here|this|that|these|it|its|one|mine|me|my|your|our|the|an?|i|we|you|what|which|how"
    r"|why|when|where|who|is|was|are|in|on|at|to|too|for|of|and|or|but|if|so|as|all|any|some|yes"
    r"|please|help|can|cannot|do|does|did|has|have|will|again|below|above|work|login|use|change"
    r"|something|anything|nothing|someone|anyone|others|problem|issue|error|unique|public|private"
    r"|secret|clear|plaintext|obsolete|dead|enough|faulty|down|away|today|yesterday|before|hi"
    r"|hello|dear|password|enter|type|click|go|ich|je|falsch|vergessen|\w+['’]\w+)$",
    re.I,
)
_CHOOSING = re.compile(r"\b(?:set|changed|reset|updated) (?:\w+ ){1,2}password$", re.I)
_WORD_LIST = re.compile(
    r"\b(?:pass ?phrase|password(?= is:)|(?:seed|recovery) (?:phrase|words))(?: is:?| are:?|:) "
    r"(?!(?:not|no|too|the|an?|i|in|on|still|being|\w+ed|\w+ing|wrong|invalid|incorrect) )"
    r"([a-z]{2,12}(?: [a-z]{2,12}){2,23})",
    re.I,
)
_PIN = re.compile(
    # "PIN code" and six digits is an Indian postcode.
    r"(?<![^\W_])(?:pin(?![ -]?code\D{0,6}\d{6})(?:[ _-]?(?:code|number))?|otp|geheimzahl|passcode"
    r"|(?:verification|one[- ]time|2fa|authentication|sms|login|backup|recovery) code"
    r"|security code(?=\D{1,6}\d{5}))(?: (?:for|of|on) (?:\w{1,20} ){0,2}?\w{1,20}(?= is| was))?"
    r"(?:[\s:=(\"'-]|\\\"|\b(?:is|was|to|now|ist|lautet|est|es|è|é)\b){1,8}"
    r"(\d{4,8}|\d{3}[ -]\d{3}|\d(?: \d){3,5})(?![\w/]|[.-]\d)",
    re.I,
)


def credentials(text: str) -> Iterator[FoundValue]:
    """Each credential's span, with the placeholder as its value."""
    for pattern, label in (
        (_PRIVATE_KEY, "[secret]"),
        (_KNOWN_TOKEN, "[secret]"),
        (_IN_URL_OR_HEADER, "[secret]"),
        (_WORD_LIST, "[password]"),
        (_PIN, "[PIN]"),
    ):
        for found in pattern.finditer(text):
            yield FoundValue(*found.span(found.lastindex or 0), label)
    yield from _named_values(text)


def label_for_key(key: str) -> str | None:
    """The placeholder for whatever a JSON key of this name holds, if that is a secret."""
    named = _SECRET_KEY.search(key[-60:])
    return f"[{named.lastgroup}]" if named else None


def _named_values(text: str) -> Iterator[FoundValue]:
    position = 0
    while name := _NAME.search(text, position):
        position = name.end()
        given = _GIVEN_VALUE.match(text, position)
        if given and (place := _secret_in(given, is_password=bool(name["password"]))):
            yield FoundValue(*place, "[password]" if name["password"] else "[secret]")
            position = place[1]


def _secret_in(given: re.Match[str], is_password: bool) -> tuple[int, int] | None:
    if given["quoted"]:
        is_message = not given["assigned"] and (
            _DESCRIPTION.match(given["quoted"].split(" ")[0])
            or not (is_password or given["stated"])
        )
        skip = is_message or _ALREADY_MASKED.match(given["quoted"])
        return None if skip else given.span("quoted")
    value = given["bare"].rstrip(".,;:)}]'?")
    end = given.start("bare") + len(value)
    if not value or _ALREADY_MASKED.match(given["bare"]) or _ALREADY_MASKED.match(value):
        return None
    is_setting = given["assigned"] and given["assigned"][-1] in "=>" and not given["space"]
    is_secret = _is_password(value, given, end) if is_password else _is_key(value, given)
    return (given.start("bare"), end) if is_setting or is_secret else None


def _is_key(value: str, given: re.Match[str]) -> bool:
    shortest = 6 if given["assigned"] or given["stated"] else 16
    is_random = re.search(r"\d", value) or (shortest == 6 and re.fullmatch(r"\w{16,}", value))
    return len(value) >= shortest and bool(is_random) and not _MEASURE.match(value)


def _is_password(value: str, given: re.Match[str], end: int) -> bool:
    if len(value) < 4 or _MEASURE.match(value):
        return False
    link = (given["assigned"] or given["stated"] or "").strip()
    was_chosen = link == "to" and _CHOOSING.search(before(given.string, given.start()))
    if not link or (link.endswith(("to", "as", "-", "(")) and not was_chosen):
        has_both = re.search(r"\d", value) and re.search(r"[^\W\d]", value)
        return bool(len(value) >= 6 and (has_both or (link and value.isdigit())))
    if _UNLIKE_A_WORD.search(value):
        return True
    # A plain word is a password only where it stands alone, and the words for states are English.
    word = value.rstrip("!")
    return bool(
        link.endswith((":", "=", "is", "was", "to", "'s", "’s"))
        and "\n" not in given["space"]
        and word.isascii()
        and word.isalpha()
        and not _DESCRIPTION.match(word)
        and _CLAUSE_END.match(given.string, end)
    )
