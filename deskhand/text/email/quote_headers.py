"""The lines that mail clients write above an earlier or a forwarded message."""

import re
from collections.abc import Sequence

_MAX_LINE_LENGTH = 400
_MAX_WRAPPED_LINES = 6

_WROTE = re.compile(
    r"\b(?:wrote|writes|written|said|schrieb|schreibt|geschrieben|a [ée]crit|écrivait|escribi[óo]"
    r"|escreveu|ha scritto|scrisse|schreef|geschreven|skrev|skreiv|skrifaði|kirjoitti|kirjutas"
    r"|napisał\w?|pisze|napsal\w?|napísal\w?|napisa[ol]\w?|zapisal\w?|je napisao|írta|a scris"
    r"|escriure|escrit|idatzi|yazdı|rašė|rakstīja|menulis|đã viết|έγραψε|написа\w{0,2}|писал\w?"
    r"|пишет?|כתב\w?|كتب\w?|نوشت|quoting|zitat von|citando|citeren|cytowanie|citát)\b"
    r"|लिखा|เขียนว่า|写道|寫道|書きました|のメッセージ|のメール|작성",
    re.I,
)
_ADDRESS = re.compile(r"[\w.+-]@[\w-]+\.\w")
_TIME = re.compile(r"(?<!\d)\d\d?[:h]\d\d|\b(?:kl|klo|om)\.? \d\d?\.\d\d|\d ?[ap]m\b", re.I)
_YEAR = re.compile(r"(?<!\d)(?:(?:19|20)\d\d|\d\d?[/.-]\d\d?[/.-]\d\d)(?!\d)")
_DATED = re.compile(
    r"\W{0,20}(?:(?:on|at|am|le|el|em|no dia|il|op|den|på|dne|dňa|dnia|w dniu|în|pe|la|pada|vào"
    r"|in data|in a message dated|στις|בתאריך|ב|في|در)\b.{0,40}|[在于於].{0,5}"
    r"|(?:[^\W\d]+[.,]* ){0,3})\d",
    re.I,
)
_PERSONAL_PRONOUN = re.compile(r"\bI (?:[a-z]{2,})|\b(?:my|ich|j'ai|your)\b(?![.@-]| \w+ <)")
_ENDING = re.compile(
    r"(?:[:：]|-{2,}|(?:wrote|a écrit|geschrieben|escribió|ha scritto)\.{0,3}|đã viết)[\s*_-]*$"
)
_QUOTED = re.compile(r"\s*(?:>(?![=\d])|&gt;)")

_ORIGINAL = (
    r"original(?: e-?mail)?(?: message| appointment|nachricht)?|reply message|previous message"
    r"|urspr[üu]ngliche (?:nachricht|mail|mitteilung)|original-nachricht"
    r"|(?:message|e-?mail) d.origine"
    r"|(?:message|mail|mensaje|mensagem|missatge|mesaj) original|messaggio originale"
    r"|(?:oorspronkelijk|origineel) bericht|(?:ursprungligt |original)meddelande"
    r"|(?:oprindelig|original) (?:meddelelse|besked)|opprinnelig melding|alkuperäinen viesti"
    r"|wiadomość oryginalna|oryginalna wiadomość|původní (?:zpráva|e-mail)|pôvodná správa"
    r"|eredeti üzenet|(?:orijinal|özgün) (?:mesaj|ileti)|исходное сообщение|αρχικό μήνυμα"
    r"|原始邮件|原始郵件|邮件原件|回复的原邮件|元のメッセージ|オリジナルメッセージ"
    r"|원본 (?:메시지|메일)"
)
_FORWARDED = (
    r"(?:begin |start of )?forwarded (?:message|e-?mail)(?: from .{1,200})?|forwarded by .{1,200}"
    r"|(?:anfang der )?weitergeleiteten? nachricht|(?:début du )?message (?:transféré|réexpédié)"
    r"|mail transféré|(?:inicio del )?mensaje reenviado|(?:inizio )?messaggio inoltrato"
    r"|(?:início da )?mensagem (?:re)?encaminhada|(?:begin )?doorgestuurd bericht"
    r"|vidarebefordrat (?:meddelande|mejl|brev)|(?:start på )?videresendt (?:meddelelse|melding"
    r"|besked)"
    r"|(?:edelleen)?(?:välitetty|lähetetty) viesti|wiadomość przekazana(?: dalej)?"
    r"|přeposlaná zpráva"
    r"|(?:treść|początek) przekaz\w+ wiadomości|továbbított üzenet|[iİ]letilen (?:ileti|mesaj)"
    r"|(?:пересылаемое|перенаправленное) сообщение|начало переадресованного сообщения"
    r"|转发的?邮件|轉寄的?郵件|転送(?:された)?メッセージ|전달된 (?:메시지|메일)"
)
_ORIGINAL_MARK = re.compile(
    rf"[\s*]*[-_=—]{{2,}}\s*(?:{_ORIGINAL})\s*[-_=—*]*$|\s*original message:?$"
    r"|\W*(?:please )?(?:type your |write your )?(?:reply|write|respond) above this line\W*$",
    re.I,
)
# GroupWise's attribution, and Outlook's block once its line breaks are lost.
_ONE_LINE_HEADER = re.compile(r">>> [^>].*\d:\d\d.*>>>$|\s*From: [^@]+@.*Sent: .*Subject:")
_FORWARD_MARK = re.compile(rf"[\s*_=—>-]*+(?:{_FORWARDED})[\s*_=—:：-]*$", re.I)

_INLINE_HEADER = re.compile(
    r"(?:On|Am|Le|El|Em|Op|Il|Den) (?=.{0,30}\d)(?=.{0,50}\d:\d\d)[^<>@]{10,120}"
    r"<[^\s<>@]{1,64}@[^\s<>]{1,100}>\)?(?: wrote| a écrit| escribió| escreveu| ha scritto)?\s?:"
    rf"|(?<!-)-{{4,12}} ?(?i:{_ORIGINAL}|forwarded message) ?-{{4,12}}+"
)

_LABELS = {
    "from": "from,von,de,da,van,från,fra,frá,lähettäjä,od,feladó,kimden,gönderen,de la,dari,từ,от"
    ",от кого,від,από,מאת,من,发件人,寄件者,寄件人,差出人,送信者"
    ",보낸 사람,보낸사람,expéditeur,mittente",
    "date": "date,sent,gesendet,datum,envoyé,envoyé le,enviado,enviado el,enviada,enviada em,fecha"
    ",data,inviato,verzonden,skickat,sendt,dato,lähetetty,wysłano,odesláno,elküldve,tarih,trimis"
    ",gönderildi,отправлено,дата,надіслано,发送时间,日期,时间,寄件日期,送信日時,日付"
    ",보낸 날짜,נשלח",
    "subject": "subject,betreff,objet,sujet,asunto,assunto,oggetto,onderwerp,ämne,emne,aihe,temat"
    ",předmět,tárgy,konu,subiect,тема,θέμα,主题,主旨,件名,제목,נושא,الموضوع",
    "to": "to,cc,an,à,pour,para,a,aan,till,til,do,komu,кому,收件人,宛先,받는 사람,reply-to",
}
_ROLES = {label: role for role, labels in _LABELS.items() for label in labels.split(",")}
_FIELD = re.compile(r"[\s*]*+([^\W\d][\w -]{0,24}?)[\s*]*[:：](?!//)")


def split_inline_header(line: str) -> str:
    """Some phones join the reply, the header and the history into one line."""
    header = _INLINE_HEADER.search(line) if len(line) > 30 and not is_quoted(line) else None
    if not header:
        return line
    above, below = line[: header.start()], line[header.end() :]
    if not re.search(r"\w", above):
        above = ""
    if not re.search(r"\w", below):
        below = ""
    return "\n".join(filter(None, [above, header[0], below])) if above or below else line


def is_quoted(line: str) -> bool:
    return bool(_QUOTED.match(line)) and not (line.startswith(">>> ") and line.endswith(" >>>"))


def is_forward_mark(line: str) -> bool:
    return len(line) <= _MAX_LINE_LENGTH and bool(_FORWARD_MARK.match(line))


def quote_header_length(lines: Sequence[str], index: int) -> int:
    """How many lines from `index` on introduce an earlier message; 0 if that line does not."""
    line = lines[index]
    if not 5 < len(line) <= _MAX_LINE_LENGTH:
        return 0
    if _ORIGINAL_MARK.match(line) or _ONE_LINE_HEADER.match(line):
        return 1
    return _attribution_length(lines, index) or _header_block_length(lines, index)


def header_fields(lines: Sequence[str]) -> tuple[dict[str, str], Sequence[str]]:
    """The "from", "date", "subject" and "to" that open a forwarded message, and the lines below."""
    fields: dict[str, str] = {}
    start = 0
    for index, line in enumerate(lines):
        if not line.strip():
            continue
        field = _FIELD.match(line[:_MAX_LINE_LENGTH])
        if field and (role := _ROLES.get(field[1].strip().lower())):
            fields.setdefault(role, line[field.end() :].strip(" \t*"))
        elif fields:
            if start < index or not _is_header_tail(line):
                break
        elif quote_header_length(lines, index) != 1:
            break
        start = index + 1
    return fields, lines[start:]


def _is_header_tail(line: str) -> bool:
    """A wrapped list of recipients, or a field such as "Importance: High"."""
    return len(line.split()) <= 8 and bool(
        _ADDRESS.search(line) or _FIELD.match(line[:_MAX_LINE_LENGTH])
    )


def _attribution_length(lines: Sequence[str], index: int) -> int:
    """The line "On Monday, Ann wrote:" in any language, perhaps wrapped over several lines."""
    joined = lines[index].strip()
    opens_with_sender = _ADDRESS.search(joined) and _WROTE.search(joined)
    may_wrap = _opens_with_date(joined) or joined.endswith("<") or opens_with_sender
    for end in range(index + 1, index + _MAX_WRAPPED_LINES + 1):
        following = next((line for line in lines[end : end + 4] if line.strip()), "")
        if _is_attribution(joined, quote_follows=is_quoted(following)):
            ends_on_next = len(following) < 30 and _WROTE.search(following) and ":" in following
            return end - index + bool(ends_on_next and not _ENDING.search(joined))
        if (
            end == len(lines)
            or len(joined) > _MAX_LINE_LENGTH
            or not _wraps(joined, lines[end], following)
        ):
            return 0
        if not (may_wrap or (joined.endswith(">") and _WROTE.match(lines[end]))):
            return 0
        joined = f"{joined} {lines[end].strip()}".strip()
    return 0


def _opens_with_date(line: str) -> bool:
    return bool(_DATED.match(line) and (_YEAR.search(line) or _TIME.search(line)))


def _wraps(joined: str, line: str, following: str) -> bool:
    if len(line) > _MAX_LINE_LENGTH or joined.endswith((":", "?", "!")):
        return False
    if not line.strip():
        return following.lstrip().startswith("<")
    return not (_opens_with_date(line) and _YEAR.search(line))


def _is_attribution(text: str, quote_follows: bool) -> bool:
    ending = _ENDING.search(text)
    if not (ending or text.endswith(">")) or _PERSONAL_PRONOUN.search(text):
        return False
    wrote, address = _WROTE.search(text), _ADDRESS.search(text)
    year, time = _YEAR.search(text), _TIME.search(text)
    if not (wrote and ending):
        # Gmail's form for many languages has no verb: a date, then a name and an address.
        ends_with_address = address and text.rstrip(":： ").endswith(">")
        if ends_with_address and (year or time) and _DATED.match(text):
            # A log line can look the same, but has no colon at its end.
            return bool(ending or quote_follows or "GMT" in text)
        return bool(ending and quote_follows and (address or (year and time)))
    if quote_follows:
        return bool(address or year or time or len(text.split()) <= 6)
    # With no quote marks all that follows is cut, so prose must not pass: "On 3 May you wrote:".
    by_a_third_party = year and _DATED.match(text) and not re.search(r"\b(?:you|the)\b", text)
    return bool(address or (year and time) or by_a_third_party)


def _header_block_length(lines: Sequence[str], index: int) -> int:
    """Outlook's From, Sent, To and Subject lines."""
    first = _FIELD.match(lines[index])
    if not first:
        return 0
    block = _fields_from(lines, index)
    roles = [_ROLES.get(label) for label in block.values()]
    written = [lines[number][:_MAX_LINE_LENGTH] for number in block]
    has_address = any(_ADDRESS.search(line) for line in written)
    has_timestamp = any(_YEAR.search(line) and _TIME.search(line) for line in written)
    if roles[0] and "from" in roles:
        # "From: London, To: Paris, Date: 3 May" is a journey.
        clues = ("subject" in roles) * 2 + ("date" in roles) + has_address * 2 + has_timestamp
        clues += roles == ["from", "date"]
        is_header = clues >= 3 and len(block) >= 2 and (len(block) >= 3 or has_timestamp)
    else:
        sender = "<" in written[0] or "mailto:" in written[0]
        is_header = len(block) >= 4 and sender and has_address and has_timestamp
    return max(block) - index + 1 if is_header else 0


def _fields_from(lines: Sequence[str], index: int) -> dict[int, str]:
    """Labels by line number. One blank or wrapped line may lie between two fields."""
    block: dict[int, str] = {}
    for number in range(index, min(index + 12, len(lines))):
        if field := _FIELD.match(lines[number][:_MAX_LINE_LENGTH]):
            block[number] = field[1].strip().lower()
            if _ROLES.get(block[number]) == "subject" and len(block) > 2:
                break
        elif number - 1 not in block:
            break
    return block
