"""Spots words that read like an automatic reply, for sources that pass on no mail headers.

People write such words too. So a match only keeps us from replying, and a person gets the ticket.
"""

import re

_MAX_LENGTH = 1500

# Mail servers put these before the original subject, with a colon.
_PREFIX = re.compile(
    r"\W{0,3}(?:auto(?:matic|mated)?[ -]?(?:reply|response|antwort|svar)|out of (?:the )?office"
    r"(?: auto ?reply| reply)?|automatische antwort|abwesenheitsnotiz|réponse automatique"
    r"|respuesta automática|resposta automática|risposta automatica|automatisch antwoord"
    r"|automatiskt? svar|automaattinen vastaus|odpowiedź automatyczna|automatická odpověď"
    r"|автоматический ответ|автоответ|自動応答|自動返信|自动回复|自动答复)\s*(?P<colon>[:：\]]"
    r"|re:)?",
    re.I,
)
_SAYS_AUTOMATIC = re.compile(
    r"(?:^|[.!*,] )\W{0,5}(?:(?:please )?note(?: that|:)? )?(?:this is (?:just )?an? auto(?:mat\w+"
    r"|-?)"
    r"(?:[ -]?generated)? ?(?:reply|response|message|e-?mail|acknowledge?ment|confirmation)"
    r"|this (?:e-?mail|message|reply) (?:is|was|has been) (?:automatically (?:generated|sent)"
    r"|(?:generated|sent) automatically|auto-?generated)"
    r"|dies ist eine automatisch|diese (?:e-mail|nachricht) wurde automatisch"
    r"|ceci est une? (?:réponse|message) automatique"
    r"|est[ea] es una? (?:respuesta|mensaje) automátic"
    r"|questa è una risposta automatica|esta é uma (?:resposta|mensagem) automática"
    r"|dit is een automatisch)",
    re.I | re.M,
)
_AWAY = re.compile(
    r"\b(?:I am|I['’]m|I will be|I['’]ll be|we are|we['’]re) (?:currently |now |presently )?"
    r"(?:out of (?:the )?office|away|ooo|travell?ing|on (?:\w+ )?(?:leave|vacation|holiday|pto))"
    r"|^(?:currently )?out of (?:the )?office (?:until|from|till)|\bour offices? (?:is|are) closed"
    r"|\bI (?:am no longer (?:with|employed)|no longer work)\b"
    r"|\bich bin\b[^!?]{0,60}(?:nicht im (?:büro|haus)|abwesend|im urlaub|außer haus"
    r"|nicht erreichbar)"
    r"|\bje (?:suis|serai) (?:actuellement )?(?:absente?|en congés?)"
    r"|\b(?:estoy|estaré|me encuentro) (?:fuera de la oficina|ausente|de vacaciones)"
    r"|\b(?:sono|sarò) (?:fuori ufficio|assente|in ferie)"
    r"|\b(?:estou|estarei) (?:ausente|fora do|de férias)"
    r"|\bik ben\b[^!?]{0,40}(?:afwezig|niet aanwezig)|不在にして",
    re.I | re.M,
)
_ABSENCE_ADVICE = re.compile(
    r"\b(?:(?:limited|no|intermittent|without) (?:access to (?:my )?)?(?:e-?mail|internet)"
    r"|(?:will|ll|shall) (?:respond|reply|get back|answer)\b[^.]{0,50}(?:return|back|as soon as)"
    r"|(?:for|in|if|with)\b[^.]{0,30}(?:urgent|immediate|absence)[^.]{0,50}"
    r"(?:contact|call|e-?mail|reach|write)|please (?:contact|reach out to) (?!me)"
    r"|not (?:be )?(?:checking|monitor|read|forward)|dringenden|rückkehr|weitergeleitet"
    r"|cas d'urgence|mon retour|mi regreso|mio rientro|(?:asuntos?|casos?) urgentes?|per urgenze"
    r"|dringende zaken|お急ぎ)",
    re.I,
)
_WORD = re.compile(r"[^\W\d]{2,}")
# A notice that holds no other words than these, dates and names says nothing but "I am away".
_NOTICE_WORDS = re.compile(
    r"hi|hello|dear|thanks?|you|for|your|e?mail|message|am|will|ll|be|we|are|re|is|our|currently"
    r"|now|out|of|the|offices?|closed|away|on|annual|parental|maternity|leave|vacation|holidays?"
    r"|from|to|until|till|through|and|back|in|at|return(?:ing)?|this|next|week|today|tomorrow|st"
    r"|nd|rd|th|best|kind|regards|ich|bin|vom|bis|zum|nicht|im|abwesend|je|suis|absente?|du|au"
    r"|bureau|jusqu|estoy|fuera|de|la|oficina|hasta|el|[A-ZÄÖÜ][a-zäöü]+"
)
_RECEIVED = re.compile(
    r"\b(?:we(?: have|['’]ve)? received your (?:\w+ )?(?:e-?mail|message|request|[ei]nquiry|ticket)"
    r"|your (?:\w+ )?(?:e-?mail|message|request|[ei]nquiry|ticket|case)(?: \S+)? (?:has been|was)"
    r" (?:received|logged|created|opened)|thanks?(?: you)? for (?:contacting|reaching out to) us"
    r"|wir haben ihre (?:anfrage|nachricht|e-mail) erhalten|nous avons bien reçu votre"
    r"|hemos recibido (?:su|tu))",
    re.I,
)
_WILL_ANSWER = re.compile(
    r"\b(?:will|['’]ll|aim to)\b[^.]{0,30}(?:get back|respond|reply|be in touch|contact you|review)"
    r"|being reviewed|do not reply|melden uns|meilleurs délais|responderemos",
    re.I,
)
_CUSTOMER_REQUEST = re.compile(
    r"(?<!sooner)(?<!help)(?<!assistance)(?<!urgent)\?"
    r"|\b(?:fail(?:s|ed)|locked|wrong|broken|not working)\b|\b(?:my|our) (?:order|parcel|package"
    r"|account|refund|invoice|subscription|delivery|card"
    r"|password|payment|ticket|address)|\b(?:can|could|would) you\b|\bI (?:want|need(?! to be)|got"
    r"|was|keep|received|cannot log|can['’]t|ordered|paid)\b|\bplease (?:cancel|hold|deliver|refund"
    r"|ship|pause|change|delay|reschedule|stop|fix|leave (?:it|the))|\b(?:deliver (?:it|the|to)"
    r"|refund|charged|the (?:parcel|package|order|delivery))\b"
    r"|\b(?:meine? (?:bestellung|paket|konto)|ma commande|mon colis|mi pedido|mio ordine)",
    re.I,
)


def reads_like_auto_reply(subject: str, text: str) -> bool:
    prefix = _PREFIX.match(subject)
    whole_subject = prefix and not subject[prefix.end() :].strip()
    asks = _CUSTOMER_REQUEST.search(text[:_MAX_LENGTH])
    if (
        prefix
        and prefix["colon"]
        and (not asks or re.match(r"\W*automatic reply: ", subject, re.I))
    ):
        return True
    if asks or len(text) > _MAX_LENGTH:
        return False
    if _SAYS_AUTOMATIC.search(text) or (whole_subject and not text.strip()):
        return True
    if _AWAY.search(text):
        return bool(prefix or _ABSENCE_ADVICE.search(text) or _is_bare_notice(text))
    return bool(_RECEIVED.search(text) and _WILL_ANSWER.search(text))


def _is_bare_notice(text: str) -> bool:
    """Being on holiday could be the answer to "when shall we deliver?", so it needs an office."""
    names_an_office = re.search("office|büro|bureau|oficina", text, re.I)
    return bool(names_an_office) and all(map(_NOTICE_WORDS.fullmatch, _WORD.findall(text)))
