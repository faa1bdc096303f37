"""Finds the parts of a reply that claim nothing: greetings, thanks, offers and "I do not know"."""

import re
from collections.abc import Iterator

from deskhand.text.spans import Span

_START = r"(?:^|(?<=[.!?,;\x00])|(?<=\.\)))[ \t*_]{0,8}"
# The rest of the clause. A new subject may start a claim, as in "thanks and we have refunded you".
_REST = (
    r"(?:(?! (?:and|but|while|as|so|because|since|that|now) (?:i|we|you|your|it|they|the)\b)"
    r"[^.!?,;:\n\x00—–]){0,160}"
)
_NAME = r"(?-i:(?: (?:(?:Mrs?|Ms|Dr)\. )?[^\W\da-z][\w'’-]{0,30}){0,3})"
_ENDS = r"(?=[ \t]{0,4}(?:[.!,:\n\x00—–]|$))"
_SOURCES = (
    r"(?:the |these |our |this |my )?(?:(?:given|provided|available|other|above|structured) )?"
    r"(?:passages?|docs|documents?|documentation|articles?|sources?|context|evidence|records?"
    r"|information|data|text)(?: \d(?:(?:,? and |, )\d){0,5})?(?: (?:given|provided|available))?"
)
_NOT = r"(?: not|n['’]t)"
_TELL = (
    r"(?:(?:explicitly|directly|specifically|clearly) )?(?:say|mention|specify|state|cover|explain"
    r"|answer|address|discuss|indicate|describe|provide|contain|give|include|offer)"
)
# What a source is about says nothing of the matter itself.
_IS_ABOUT = (
    r"(?:(?:is|are|talks?) about|focus(?:es)? on|discuss(?:es)?|compares?|covers?|deals? with)"
    r"(?! that\b)"
)
_PHRASES = (
    rf"(?:hello|hi|hey|dear|greetings|good (?:morning|afternoon|evening|day)|hallo|hola|bonjour)"
    rf"(?: there| again| all| team| customer)?{_NAME}{_ENDS}",
    rf"(?:sure(?: thing)?|certainly|of course|absolutely|okay|ok|no problem|no worries|good luck"
    rf"|(?:great|good) question|enjoy|you['’]re welcome|have an? \w+ (?:day|week|weekend)"
    rf"|(?:good|great) news|that['’]s (?:it|all(?: there is to it)?)"
    rf"|safe travels|happy \w+ing){_ENDS}",
    r"(?:good luck with|enjoy your)(?: [\w-]+){1,4}(?=!)",
    r"(?:(?:(?:kind|best|warm|warmest) )?regards|best(?: wishes)?|all the best|cheers"
    r"|(?:yours )?sincerely|(?:many )?thanks|thank you)[,.!]? {0,4}"
    rf"(?:\Z|(?:\n{{1,2}}(?-i:(?![a-z])[\w'’&-]{{1,30}}){_NAME}"
    rf"(?: team)? {{0,4}}){{1,3}}\s{{0,9}}\Z)",
    rf"(?:(?:many )?thanks|thank you)(?: (?:so|very) much| again)?(?: for{_REST}|{_NAME}{_ENDS})",
    rf"(?:(?:i|we)(?: am| are|['’]m|['’]re)? )?(?:(?:so|very|really|truly|sincerely) )?"
    rf"(?:sorry|apologi[sz]e|apologies)(?: (?:for|about|to hear){_REST}|{_ENDS})",
    rf"(?:(?:i|we) )?(?:hope (?:this|that|it) (?:helps|answers|is help|clarif|clears)"
    rf"|appreciate you){_REST}",
    rf"(?:(?:i|we)(?: am| are|['’]m|['’]re|['’]d be| would be|['’]ll be| will be) )?(?:always )?"
    rf"(?:happy|glad|here) to (?:help|assist|try){_REST}",
    r"(?:if|should) (?:you (?:have|need|require|would like) (?:any|more|further|other|additional"
    rf"|help|questions)|there(?: is|['’]s) anything){_REST}"
    rf"(?:, (?:please |just )?(?:contact us|ask|reply|write to us){_REST})?",
    r"(?:please |just |do )?(?:let (?:me|us) know|reach out|get in touch|(?:feel free"
    rf"|do{_NOT} hesitate) to (?:ask|reach|contact|let|get|reply|write)){_REST}",
    rf"(?:is there anything else|(?:how )?(?:can|may) (?:i|we) (?:help|assist)){_REST}",
    rf"(?:{_SOURCES} do(?:es)?{_NOT} {_TELL}|(?:none|neither) of {_SOURCES} {_TELL}){_REST}",
    rf"passages? (?:\d )?(?:do|does|is|are){_NOT}{_REST}",
    rf"(?:{_SOURCES} (?:(?:only|mainly|also) )?{_IS_ABOUT}|(?:none|neither) of them {_TELL}"
    rf"|the question (?:asks|is about)|(?:refer to|see) (?=passage)){_REST}",
    r"(?:you (?:may|might|can|could) (?:(?:want|need|wish) to )?)?(?:consult|check|refer to)"
    rf" (?:other|additional|further) (?:sources|resources){_REST}",
    r"there (?:is|was) (?:no|not enough|insufficient) (?:\w+ )?(?:information|mention)" + _REST,
    r"(?:(?:i|we)(?: am| are|['’]m|['’]re| was| were)? |it is )?(?:unable to|not able to|cannot"
    rf"|can['’]t|could{_NOT}|(?:not |im)possible to) (?:answer|determine|say|tell|comment"
    rf"|(?:provide|give|find)(?: \w+){{1,2}} (?:answer|information)){_REST}",
    rf"(?:if you (?:can|could) (?:provide|give|share)|without) (?:more|further|additional) "
    rf"(?:information|context|details){_ENDS}",
    rf"(?:i|we) do{_NOT} (?:know|have (?:\w+ )?information){_REST}",
)
_REPORTS = (
    r"(?:also )?(?:(?:state|say|mention|explain|note|suggest|indicate|show|add|report)s?"
    r"|points? out) that"
)
# What follows is the claim.
_ATTRIBUTIONS = (
    rf"(?:based on|according to|as (?:stated|mentioned|described) in) (?:{_SOURCES} (?:in|from) )?"
    rf"{_SOURCES}(?=[,:])",
    rf"{_SOURCES} {_REPORTS}",
)
_LINKING = r"(?:(?:and|but|so|as|because|since|(?:please |it is important to )?note that) )?"
_COURTESY = re.compile(
    rf"{_START}{_LINKING}(?:{'|'.join(_PHRASES + _ATTRIBUTIONS)})", re.IGNORECASE | re.MULTILINE
)


def courtesies(reply: str) -> Iterator[Span]:
    return (match.span() for match in _COURTESY.finditer(reply))
