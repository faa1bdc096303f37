"""Names a text's language, but only on good evidence: a foreign ticket goes to a person."""

import re

import pycld2  # type: ignore[import-untyped]

_SAMPLE_LENGTH = 4_000
_NOT_PROSE = re.compile(r"[_=/\\@<>{}|]|[A-Za-z]-?\d|\d[A-Za-z]|[A-Za-z][.(:][A-Za-z]|[a-z][A-Z]")
_WORD = re.compile(r"[^\W\d_]{2,}")
_OTHER_SCRIPT = re.compile(r"[^\W\d_\x00-\u02ff\u1e00-\u1eff\uff00-\uff5e]")
_LATIN = re.compile(r"[A-Za-z]")
# Frequent in English and no word in its neighbours, unlike "was", "in", "me" or "will".
_ENGLISH = re.compile(
    r"\b(?:the|and|you|your|what|how|why|when|where|this|that|with|from|have|not|does|please|would"
    r"|it|is it|to the|can|call|tell|time|need|my|only|thanks|there|they|about|which|should)\b"
)
# In Latin script, a few English words are often taken for one of the detector's rarer languages.
_COMMON_LANGUAGES = re.compile(r"de|fr|es|it|pt|nl|pl|sv|tr|cs|ro|hu|fi|vi")
_MIN_WORDS = 6
_ISO_CODES = {"iw": "he", "jw": "jv", "zh-Hant": "zh"}


def language_of(text: str) -> str | None:
    """An ISO 639-1 code, or None when it cannot be told."""
    tokens = text[:_SAMPLE_LENGTH].split()
    prose = " ".join(token for token in tokens if _is_prose(token))
    # One character of another script says about as much as two Latin letters.
    other_script = len(_OTHER_SCRIPT.findall(prose))
    if other_script >= 2 and 2 * other_script > len(_LATIN.findall(prose)):
        return _detected(_LATIN.sub("", prose), best_effort=True)
    words = _WORD.findall(prose)
    language = _detected(prose) if len(words) >= 2 else None
    if language == "en":
        return language if len(words) >= 3 else None
    return language if language and _is_credible(language, prose, words) else None


def _is_prose(token: str) -> bool:
    return token.isprintable() and not (token.isascii() and _NOT_PROSE.search(token))


def _detected(prose: str, best_effort: bool = False) -> str | None:
    _, _, languages = pycld2.detect(prose, isPlainText=True, bestEffort=best_effort)
    _, detected, percent, _ = languages[0]
    code: str = _ISO_CODES.get(detected, detected)
    return code if len(code) == 2 and code != "un" and percent >= 50 else None


def _is_credible(language: str, prose: str, words: list[str]) -> bool:
    if len(_ENGLISH.findall(prose.lower())) * 8 >= len(words):
        return False
    # Names and addresses are foreign words that an English speaker writes too.
    if sum(len(word) > 2 and not word.istitle() for word in words) * 4 < len(words):
        return False
    is_accented = any(not word.isascii() for word in words)
    return bool(len(words) >= _MIN_WORDS or is_accented or _COMMON_LANGUAGES.fullmatch(language))
