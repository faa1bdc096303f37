"""Takes signatures and legal footers off the end of what a customer wrote."""

import re
from collections.abc import Sequence
from itertools import takewhile

_MAX_SIGNATURE_LINES = 15
_MAX_TAIL_LINES = 80

_HORIZONTAL_RULE = re.compile(r"\s*(?:[-_=*#~+—–ᐧ]\s?)+$")
_DASHES = re.compile(r"\s?--\s?$")
_LINK = re.compile(r"<?\(?https?://\S+|[\[\]()<>*_]")
_DEVICE = re.compile(
    r"i-?phone|ipad|ipod|android|blackberry|samsung|galaxy|huawei|xperia|pixel|nokia|htc|oneplus"
    r"|phone|mobi[le]|móvil|\bcell?|\bcelular|tablet|\bdevice|handy|tel[eé][fp]|outlook|windows"
    r"|yahoo"
    r"|mail\b|mailbox|mailspring|thunderbird|superhuman|spark|\bgmx|web\.de|\baol\b|\bios\b|телефон"
    r"|почт|手机|手機|邮箱",
    re.I,
)
_SENT = (
    r"sent|gesendet|versendet|envoy[ée]|enviad[oa]|enviat|inviat[oa]|verzonden|verstuurd|skickat"
    r"|sendt|lähetetty|wysłan[eo]|odesláno|odoslané|küldve|trimis|gönderildi|poslano|dikirim"
    r"|(?:được|đã) gửi|отправлено|надіслано|відправлено|στάλθηκε|נשלח"
)
_APP_LINE = re.compile(
    rf"(?:{_SENT})\b(?: \S+){{1,9}}$|(?:{_SENT})\b[^.,]{{1,60}}[.,;-].{{0,30}}"
    r"(?:excuse|pardon|forgive|sorry|apolog|typo|brevity|secure)"
    rf"|(?:(?:von|mit|diese (?:nachricht|e-mail) wurde|dit bericht is) .{{1,90}}"
    rf"|(?:\S+ ){{1,2}})(?:{_SENT})\.?$"
    r"|(?:get|download|obtenir|télécharge[rz]|obtener|obter|baixar|scarica|ottieni|hämta|hent|få"
    r"|pobierz)(?: o)? (?:outlook|bluemail|typeapp) \w+ \w+$|outlook (?:für|voor|for) \w+(?: \w+)?$"
    r"|(?:(?-i:[A-Z]\w+) )?(?:from|via) (?:my |a )?(?:mobile|i?phone|ipad|android)(?: \w{1,6})?$"
    r"|.{0,30}(?:から送信|傳送|发送|에서 보냄|を入手)$|(?:发自|获取|取得|來自|来自).{1,30}$",
    re.I,
)
_NAMED_DEVICE = re.compile(
    r"Sent (?:from|via|with|using) (?:my|the) [A-Z][\w-]*(?: [A-Z\d]\S*){0,4}$"
)
_COMPLAINT = re.compile(
    r"\?|\b(?:but|not|never|fail\w*|error|yesterday|twice|wrong|and it|nicht|aber|mais|pero|back"
    r"|you|account)\b|n['’]t\b",
    re.I,
)

_LEGAL_CUES = re.compile(
    r"(?P<message>\b(?:this|the information (?:\w+ ){1,2}this) (?:e-?mail|message|communication"
    r"|transmission)|diese (?:e-?mail|nachricht)|ce (?:message|courriel|mail)"
    r"|est[ea] (?:mensa|corre"
    r"|e-?mail)|quest[oa] (?:messaggio|e-?mail|comunicazione)|(?:dit|deze) (?:bericht|e-?mail)"
    r"|ta wiadomość|detta (?:meddelande|e-post)|(?:это|данное) сообщение|本メール|本邮件)"
    r"|(?P<secret>confiden[tcz]|privileged|vertraulich|riservat|vertrouwelijk|poufn|konfiden"
    r"|конфиденц"
    r"|機密|保密)"
    r"|(?P<reader>intended (?:recipient|solely|only|for the)|addressee|adressat|destinat[aá]"
    r"|geadresseerde|адресат)"
    r"|(?P<mistake>in error|by mistake|irrtümlich|par erreur|por error|per errore|por engano"
    r"|誤って)"
    r"|(?P<remedy>(?:notify|advise|contact) the sender|prohibited|no liability|disclaimer|untersagt"
    r"|nicht gestattet|interdit|prohibid|proibid|vietat)",
    re.I,
)
_NOTICE = re.compile(
    r"(?:consider|think (?:of|about)) the environment before|before printing,? (?:this|think)"
    r"|(?:checked|scanned) for viruses|^\W*virus-free\b|auf viren geprüft|no virus found in this"
    r"|registered (?:office:|in england)|sitz der gesellschaft|\bHRB ?\d{3}|^geschäftsführ\w+:"
    r"|^you received this message because you are subscribed|^to unsubscribe from this group",
    re.I | re.M,
)
_REQUEST = re.compile(
    r"\?(?:\s|$)|\bI(?:['’]\w+| [a-z]+)\b|^\W*P\.? ?S\b"
    r"|\b(?i:my|ich|mein\w*|je|mon|mis?)\b(?![.@-])",
    re.M,
)
_PASTED_DETAIL = re.compile(
    r"error|exception|traceback|warn|fail|\b(?:order|invoice|refund|total|ship|deliver|cancel)\b"
    r"|\d\d:\d\d:\d\d|[{}$€£]|^\s*(?:\d+[.)]|[-*]) \w",
    re.I | re.M,
)
_SIGN_OFF = re.compile(
    r"\s*(?:(?:with )?(?:best|kind|warm|many)?\s?(?:regards|wishes|thanks)|thank you|sincerely|best"
    r"|cheers|yours \w+|(?:mit )?(?:\w+ )?gr[üu](?:ß|ss)\w*|cordialement|saludos|un saludo"
    r"|atentamente"
    r"|(?:cordiali|distinti) saluti|atenciosamente|met vriendelijke groet\w*|pozdrawiam)[,.!]?\s*$",
    re.I,
)
_CONTACT = re.compile(
    r"(?:^|\|)\s*(?:tel\w*|phone|mob\w*|cell|fax|office|direct|[tmpf])\b\W{0,3}[+(\d][\d ().-]{6}"
    r"|^\s*\+\d[\d ().-]{7}|www\.",
    re.I | re.M,
)
_LOWER_CASE_WORD = re.compile(r"(?<!\S)[a-zà-ÿа-я]+[.,!]?(?!\S)")


def without_signature(lines: Sequence[str]) -> list[str]:
    """Only the end is searched, and a block that asks or reports something is never dropped."""
    start = max(len(lines) - _MAX_TAIL_LINES, 0)
    tail = list(lines[start:])
    while tail and (cut := _footer_start(tail, is_whole=start == 0)) is not None:
        del tail[cut:]
    return [*lines[:start], *tail]


def is_only_signature(text: str) -> bool:
    """A sign-off or a business card with no message above it."""
    lines = [line for line in text.splitlines() if line.strip() and not is_horizontal_rule(line)]
    if not 0 < len(lines) <= _MAX_SIGNATURE_LINES or len(text) > 1_000:
        return False
    is_signed_off = bool(_SIGN_OFF.match(lines[0]))
    card = lines[is_signed_off:]
    # A name comes first. A job title below it may hold a few small words.
    has_sentence = any(
        len(_LOWER_CASE_WORD.findall(line)) > (2 if at else 0) or (line.isupper() and not at)
        for at, line in enumerate(card)
    )
    if has_sentence or speaks_for_writer("\n".join(card)) or _PASTED_DETAIL.search(text):
        return False
    return is_signed_off or bool(_CONTACT.search(text))


def without_boilerplate(text: str) -> str:
    """Without legal disclaimers, and without lines that are only a name or a job title."""
    kept: list[str] = []
    for paragraph in re.split(r"\n\s*\n", text):
        lines = paragraph.splitlines()
        if _is_legal(paragraph):
            lines = list(takewhile(lambda line: not _has_legal_cue(line), lines))
        kept += [*(line for line in lines if not _is_title(line)), ""]
    return "\n".join(kept).strip()


def _is_title(line: str) -> bool:
    words = [word for word in re.findall(r"[^\W\d_]+", line) if len(word) > 3]
    is_sentence = line.rstrip().endswith((".", "!")) or speaks_for_writer(line)
    return 1 < len(words) < 7 and all(map(str.istitle, words)) and not is_sentence


def speaks_for_writer(text: str) -> bool:
    """Whether it asks something or is in the first person, unlike footers and boilerplate."""
    return bool(_REQUEST.search(text))


def _footer_start(lines: list[str], is_whole: bool) -> int | None:
    last = lines[-1]
    if not last.strip() or is_horizontal_rule(last) or _is_app_line(last):
        return len(lines) - 1
    paragraph = len(lines) - 1
    while (
        paragraph and lines[paragraph - 1].strip() and not is_horizontal_rule(lines[paragraph - 1])
    ):
        paragraph -= 1
    if _is_legal("\n".join(lines[paragraph:])):
        # The customer's last line may sit right on top of the footer.
        first = next((at for at in range(paragraph, len(lines)) if _has_legal_cue(lines[at])), 0)
        if first or not is_whole:
            return max(first, paragraph)
    return next(
        (cut for index in range(len(lines)) if (cut := _signature_at(lines, index)) is not None),
        None,
    )


def is_horizontal_rule(line: str) -> bool:
    return len(line) < 200 and bool(_HORIZONTAL_RULE.match(line))


def _is_app_line(line: str) -> bool:
    """Such as "Sent from my iPhone"."""
    words = " ".join(_LINK.sub("", line[:300]).split()).strip("-—~ ")
    if len(line) > 300 or _COMPLAINT.search(words):
        return False
    return bool(_NAMED_DEVICE.match(words) or (_DEVICE.search(words) and _APP_LINE.match(words)))


def _is_legal(paragraph: str) -> bool:
    if len(paragraph) > 3000 or re.search(r"\b(?:I|[Mm]y|[Ii]ch|[Jj]e) [a-z]|\?\s*$", paragraph):
        return False
    cues = {cue.lastgroup for cue in _LEGAL_CUES.finditer(" ".join(paragraph.split()))}
    is_disclaimer = len(cues) >= (2 if len(paragraph) > 150 else 3) and cues & {"secret", "reader"}
    return bool(is_disclaimer or _NOTICE.search(paragraph))


def _has_legal_cue(line: str) -> bool:
    return bool(_LEGAL_CUES.search(line) or _NOTICE.search(line))


def _signature_at(lines: list[str], index: int) -> int | None:
    """Where the signature starts, if this line is its delimiter or the sign-off above it."""
    line = lines[index]
    if not (is_horizontal_rule(line) or _SIGN_OFF.match(line[:80])):
        return None
    above = [other for other in lines[:index] if other.strip()]
    below = [other[:500] for other in lines[index + 1 :] if other.strip()]
    if not above or above[-1].rstrip().endswith(":"):
        return None
    if len(below) > _MAX_SIGNATURE_LINES and line != "-- ":
        return None
    block = "\n".join(other for other in below if not _is_app_line(other))
    if "```" in block:
        return None
    if line == "-- " and not re.search(r"^\W*P\.? ?S\b", block, re.M):
        return index
    if _REQUEST.search(block) or _PASTED_DETAIL.search(block):
        return None
    if _DASHES.match(line):
        return index
    if is_horizontal_rule(line):
        # A rule may also underline a heading or close a pasted log, with more of the ticket below.
        is_first_rule = not any(map(is_horizontal_rule, above))
        is_card = not any(
            len(other.split()) > 6 or re.search(r"\.$| \d+\.\d", other) for other in below
        )
        apart = not lines[index - 1].strip()
        return index if _CONTACT.search(block) or (is_first_rule and is_card and apart) else None
    if len(below) >= 3 and _CONTACT.search(block):
        # The sign-off and the name are the customer's words. The business card is not.
        return next(at for at in range(index + 1, len(lines)) if lines[at].strip()) + 1
    return None
