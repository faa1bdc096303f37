"""Sentiment and urgency, from the words that customers use for them. Expects lower case."""

import re

from deskhand.domain.payloads import Sentiment
from deskhand.text.negation import is_affirmed, is_denied

_NEGATIVE = re.compile(
    r"\b(?:angry|furious|livid|upset|annoy\w+|frustrat\w+|disappoint\w+|disgust\w+|unhappy"
    r"|appall\w+"
    r"|dissatisfied|outrage\w*|terrible|horrible|awful|worst|useless|ridiculous|unacceptable|absurd"
    r"|pathetic|incompeten\w+|disgrace\w*|shameful|rubbish|garbage|nightmare|rude|hate|sucks?"
    r"|stupid"
    r"|fed up|sick (?:of|and tired)|had enough|rip-?off|ripped off|a scam|(?:what|is) a joke|wtf"
    r"|waste of|never again|never (?:order|buy|shop)\w* (?:\w+ ){0,3}again|fuck\w*|\w*shit\w*"
    r"|crap\w*"
    r"|pissed|(?:bad|poor|shocking) (?:customer )?(?:service|quality|experience|support)|so mad"
    r"|thanks for nothing|(?:third|fourth|fifth) time|how many (?:more )?times do|keeps? ignoring"
    r"|(?:nobody|no one) (?:has )?(?:answers|answered|replies|replied|cares|responds|responded)"
    r"|enttäusch\w+|unverschämt\w*|frechheit|wütend|verärgert|inakzeptabel|déçue?|inadmissible"
    r"|inacceptable|honteux|scandaleux|inaceptable|decepcionad\w+|pésim\w+|vergüenza|enfadad\w+"
    r"|inaccettabile|delus[oa]|pessim[oa]|inaceitável|péssim\w+|teleurgesteld|belachelijk)\b"
    r"|[😡😠🤬👎😞😤]"
)
_POSITIVE = re.compile(
    r"\b(?:(?<!would )(?<!'d )love[ds]?|(?<!be )(?:great|awesome|perfect|wonderful|amazing"
    r"|fantastic"
    r"|helpful|happy(?! to| new| birthday)|pleased|grateful)|excellent|brilliant|superb|delighted"
    r"|impressed|satisfied|lifesaver|well done|good (?:job|work|service)|thanks? (?:you )?so much"
    r"|thanks a (?:lot|million)|(?:that|it) (?:worked|fixed it)|works now"
    r"|(?:you're|you are) the best"
    r"|zufrieden|wunderbar|perfekt|parfait|génial|ravie?|excelente|perfecto|genial|perfetto|ottimo"
    r"|ótimo|perfeito|geweldig)\b|[😊😍👍🎉❤]"
)
_SOMETHING_WRONG = re.compile(
    r"\b(?:but|however|still|again|broken?|late|wrong|fails?|twice)\b|n't\b"
)
_URGENT = re.compile(
    r"\b(?:urgent(?:ly|e|emente)?|asap|a\.s\.a\.p|as (?:soon|quickly|fast) as (?:possible|you can)"
    r"|emergency(?! contact| fund| number)|time[- ](?:sensitive|critical)|(?:high|top) priority"
    r"|(?:need|help|fix|please|must|cancel|stop|block|freeze|refund|call|want)\b[^.!?\n]{0,50}"
    r"\b(?:immediately|right (?:now|away)|at once|straight away)"
    r"|immediate (?:help|attention|action)"
    r"|need\b[^.!?\n]{0,40}\b(?:by (?:today|tonight|tomorrow|noon|end of (?:the )?day|eod)"
    r"|(?:it|this|them|fixed) (?:today|tonight|now)|within (?:the|an|\d) hours?)"
    r"|(?:production|prod|site|store|shop|checkout|system) (?:is |went |has been )?(?:\w+ly )?down"
    r"|sev(?:erity)? ?1|losing (?:money|sales|customers)|(?:please|in a) hurry|hurry up|stranded"
    r"|(?:flight|wedding|deadline|launch|event) (?:is|leaves) (?:today|tonight|tomorrow"
    r"|in \w+ hours?)"
    r"|dringend\w*|eilt|umgehend|so schnell wie möglich|urgence|au plus vite|cuanto antes"
    r"|lo antes posible|al più presto|spoed|pilne|срочно)\b|至急|紧急"
)
_CANNOT_WAIT = re.compile(r"\b(?:this|it) (?:can't|cannot|can not) wait\b")


def sentiment_of(text: str) -> Sentiment:
    """A problem stated calmly is neutral, and so is everyday politeness."""
    praise = [not is_denied(found) for found in _POSITIVE.finditer(text)]
    if is_affirmed(_NEGATIVE, text) or not all(praise):
        return "negative"
    return "positive" if praise and not _SOMETHING_WRONG.search(text) else "neutral"


def is_urgent(text: str) -> bool:
    return is_affirmed(_URGENT, text) or bool(_CANNOT_WAIT.search(text))
