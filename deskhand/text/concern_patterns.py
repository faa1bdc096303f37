"""The plain ways to raise each concern, as patterns over lower-case text.

Each starts at the beginning of a word. `~` stands for up to three words of the same clause.
"""

from deskhand.domain.payloads import Concern

_STAFF = (
    r"(?:human(?! resources?)|person|agent|operator|representative|rep|manager|supervisor"
    r"|advis[eo]r"
    r"|employee|staff|executive|someone|somebody|anyone|people|customer (?:service|care|support)"
    r"|support|(?:your|(?<=of the )|(?<=of your )) ?team)"
)
_WHO = (
    r"(?:(?:a|an|the|your|some|one of your|a member of(?: your| the)?) )?"
    r"(?:(?:real|live|actual|human|senior|support|service|customer|sales|proper|\w+ing) ){0,3}"
    rf"{_STAFF}s?\b(?!'s| (?:account|role|licen|seat|process|service is|node|server))"
)
_MY_ACCOUNT = r"(?:my|our) (?:\w+ )?(?:account|profile|card|login|password|e-?mail|credentials)"
_MY_DATA = (
    r"(?:(?:my|our) personal (?:data|info\w*|details)|all (?:of )?my (?:data|info\w*|details)"
    r"|my (?:data|information)\b(?! (?:plan|usage|source|table|set|file|roaming|in the|to |as ))"
    r"|(?:data|info\w*|everything|records) ~(?:about|on) me\b)"
)
_BODY = (
    r"(?:hand|finger|wrist|ankle|tooth|nose|arm|leg|foot|face|eye|skin|head|lip|tongue|thumb"
    r"|son|daughter|child|baby)s?"
)

DENIABLE: dict[Concern, tuple[str, ...]] = {
    "wants_person": (
        rf"(?:talk|speak|chat|^connect)(?:ing)? (?:\w+ly )?(?:to|with|2) {_WHO}",
        rf"(?:connect|transfer|put|pass|hand|forward|switch|route) (?:me|us|this) ~(?:to"
        rf"|with) {_WHO}",
        rf"(?:get|give|find) me {_WHO}(?! (?:for|to) (?:my|the) )",
        rf"(?:get (?:hold of|through to)|reach) (?=a |some){_WHO}",
        r"(?:want|need|prefer|like|demand|get|for|have) an? (?:human|agent|operator|representative"
        r"|supervisor|manager|person)(?= ?(?:$|[.,!?\n])"
        r"| (?:now|please|being|to (?:help|look|call)))"
        r"(?<!for a person)(?<!for a manager)(?<!for an agent)(?<!have a manager)",
        r"(?<!you a )(?<!you an )(?<!you're a )(?<!you are a )(?<!am a )(?<!i'm a )"
        r"(?:real|live|actual) (?:human|person|agent|operator|representative|rep|people)\b",
        r"human (?:agent|help|support|assistance|operator|please|pls|available)\b|is there a human",
        rf"(?:want|need|like|have|can|could|let) {_WHO} (?:\w+ ){{0,2}}(?:to )?(?:look (?:at|into)"
        r" (?:this|it|my)|review|take over|handle|contact me|get in touch)",
        rf"be (?:contacted|called|phoned) by {_WHO}|(?:see|want|demand) (?:your|the) (?:boss"
        rf"|manager)\b",
        r"(?:^|(?<=[.!?,] )|(?<=\n))(?:please )?(?:an? )?(?:(?:human|agent|operator|representative"
        r"|call me)"
        r"[ ,.!]{0,4}){1,4}(?:please|pls|plz|now)?[ .!?]{0,9}\Z",
        r"escalate (?:this|my|it|the (?:issue|ticket|case|matter))\b",
        r"(?<!what )(?:please|(?:someone|somebody)(?: to)?|can you|could you) (?:call|phone"
        r"|ring) me"
        r"(?= ?(?:$|[.,!?\n])| (?:back|on|at|asap|now|today|tomorrow|please|about))",
        r"(?:request|want|need|like|arrange) a call ?back\b",
        r"mit (?:\w+ ){1,2}(?:mensch|mitarbeiter|person|berater|vorgesetzt)\w* ~(?:sprechen|reden"
        r"|verb)",
        r"(?:mit jemandem (?:sprechen|reden)|echten menschen|rufen sie mich)",
        r"parler (?:à|a|avec) ~(?:humain|personne|conseill|agent|quelqu'un|responsable|opérateur)",
        r"(?:hablar|parlare|falar) co[nm] ~(?:human|uman|persona|pessoa|agente|operador|operatore"
        r"|alguien|qualcuno|alguém|atendente|asesor|responsab|supervisor)",
        r"(?:medewerker|mens|iemand|persoon) (?:spreken|praten)|rozmawiać z (?:człow|konsult)",
    ),
    "legal": (
        r"(?:sue|suing) (?:you|your|the|them|this|for)\b",
        r"(?:(?<=will )|(?<='ll )|(?<=gonna )|(?<=going to )|(?<=have to )|(?<=be )|(?<=but to )"
        r"|(?<=am )|(?<='m )|(?<=not )|(?<=won't )|(?<=want to ))(?:sue|suing)\b",
        r"(?:my|our) (?:lawyer|attorney|solicitor|legal counsel|barrister)s?\b",
        r"(?:contact|call|hir|get|involv|instruct|consult|retain|spok|speak|talk)\w* (?:to |with )?"
        r"an? (?:lawyer|attorney|solicitor)",
        r"legal (?:action|proceedings|steps|advice|claim|recourse|remedies|route|means)",
        r"(?:lawsuit|litigation|class[- ]action|small claims|cease and desist"
        r"|letter before (?:action"
        r"|claim)|breach of contract|press charges|ombudsman|trading standards|attorney general"
        r"|better business bureau|(?:to|in) court\b)",
        r"(?:report|complain)\w* ~(?:to|with) (?:the )?(?:police|regulator|authorities|ftc|fca|cfpb"
        r"|bbb|consumer (?:protection|court|forum))",
        r"(?:(?:rechts)?anw[aä]lt|verklag|rechtliche schritte|vor gericht|verbraucherzentrale"
        r"|(?:mon|un) avocat|porter plainte|en justice|mise en demeure|abogad[oa]|acciones legales"
        r"|(?:voy|vamos) a (?:demandar|denunciar)|avvocato|vie legali|azione legale|advogad[oa]"
        r"|ação judicial|advocaat|juridische stappen|prawnik)",
    ),
    "chargeback": (
        r"charge-?backs?\b|(?:(?<=a )|(?<=will )|(?<='ll ))charge (?:it |this )?back\b",
        r"(?:disput|contest)(?:e|ed|ing)? (?:the|this|that|these|a|my) (?:\w+ )?(?:charge|payment"
        r"|transaction)",
        r"disput\w+ ~(?:with|through|via|at) (?:(?:my|the|our) ~(?:bank|card|issuer)|paypal|amex"
        r"|visa)",
        r"(?:paypal|card|bank|payment) (?:dispute|claim)\b|section 75",
        r"(?:open|fil|rais|start)\w* a dispute",
        r"(?:my|our) (?:bank|card (?:company|issuer|provider)) (?:to|will|can|and) ~(?:reverse"
        r"|recall"
        r"|claw|dispute|charge)",
        r"(?:have|get|ask|tell|told|instruct)\w* (?:my bank|our bank|my card \w+|paypal|amex|visa)"
        r" (?:to )?(?:cancel|block|stop|revers|recover|reclaim|recall)",
        r"(?:rückbuchung|rücklastschrift|zurückbuchen|rétrofacturation"
        r"|contester (?:le|ce) (?:paiement"
        r"|prélèvement)|contracargo|(?:disputar|contestar) (?:el|a|o) (?:cargo|cobr)|terugboek"
        r"|contestare l'addebito)",
    ),
    "security": (
        r"(?:hacked|hackers?|hijacked|phish(?:ed|ing)|account takeover|identity theft"
        r"|ransomware)\b",
        r"(?:(?<=been )|(?<=was )|(?<=is )|(?<=are )|(?<=were )|(?<=be )|(?<=got ))compromised",
        rf"{_MY_ACCOUNT} ~(?:compromised|breached|taken over|broken into|leaked|cloned)",
        r"(?:password|credentials|key|token|identity|account|card details) ~(?:leaked|stolen)\b"
        r"(?<!card was stolen)(?<!card stolen)",
        r"(?:someone|somebody|stranger|thief) (?:(?:else|has|is|was|been|may|might|must|have|be"
        r"|keeps"
        r"|just|tried to|trying to) ){0,4}(?:us(?:ed|ing)|access\w*"
        r"|(?:logg?|sign)\w* ?in\w*(?: to)?"
        rf"|(?:got|gotten|broke|broken) into|chang(?:ed|ing)|stole\w*|took over"
        rf"|has access to) {_MY_ACCOUNT}",
        r"(?:unauthori[sz]ed|suspicious|fraudulent) (?:access|log-?in|sign-?in|activity|use|charge"
        r"|payment|transaction|purchase|order|withdrawal)s?\b|victim of fraud|report (?:a )?fraud",
        r"(?:data|security) (?:breach|leak|incident)|responsible disclosure|bug bounty",
        r"(?:found|discovered|report(?:ing)?|disclose) an? ~(?:vulnerability"
        r"|security (?:hole|flaw|bug"
        r"|issue|problem)|xss|sql injection|exploit)",
        r"(?:see|seeing|show(?:s|ing)?(?: me)?|sent me) (?:another|other|a different|someone"
        r"|somebody) "
        r"(?:customer|user|person|people|else)(?:'s|s') (?:\w+ )?(?:data|details|account|order"
        r"|address"
        r"|invoice|info)",
        r"(?:gehackt|piratée?|hackead[oa]|hackerat[oa]|datenleck|sicherheitslücke"
        r"|unbefugte\w* zugriff"
        r"|faille de sécurité|acceso no autorizado|zhakowan)",
    ),
    "data_protection": (
        r"(?:gdpr|ccpa|dsgvo|rgpd|lgpd|dsar)\b|subject access|data subject|data portability",
        r"right (?:to|of) (?:be forgotten|erasure)|data protection (?:officer|request|act|law"
        r"|rights)",
        r"(?:data|erasure) (?:deletion|erasure|removal|access) request|privacy request",
        r"(?:delet|eras|remov|wip|purg|destroy|anonymi[sz]|export|copy of"
        r"|stop (?:process|us|sell|shar"
        rf"|stor))\w* ~{_MY_DATA}",
        rf"{_MY_DATA} (?:to be |be )?(?:deleted|erased|removed|wiped)",
        r"(?:data|information|info) ~you (?:hold|have|store|keep|collect)\w* (?:about|on) me\b",
        r"withdraw (?:my )?consent",
        r"(?:lösch\w+ ~(?:meine\w* (?:\w+ )?daten)|meine\w* (?:\w+ )?daten ~(?:ge)?lösch"
        r"|datenauskunft"
        r"|(?:supprim|effac)\w+ ~mes données|(?:elimin|borr)\w+ ~mis datos"
        r"|(?:cancell|elimin)\w+ ~miei dati"
        r"|(?:apag|exclu|elimin)\w+ ~meus dados|mijn (?:persoons)?gegevens ~verwijder"
        r"|verwijder ~mijn gegevens)",
    ),
    "danger": (
        r"(?:kill|hurt|harm|cut)(?:ing)? myself|suicid|self[- ]harm|(?:end|take) my (?:own )?life"
        r"|want to die\b|overdos",
        r"(?:kill|hurt|shoot|stab|murder) (?:you|him|her|someone|somebody|everyone|your staff)\b",
        r"i know where you (?:live|work)|make you (?:bleed|suffer)",
        r"(?:caught|catch(?:es|ing)?|on|started a) fire\b(?! (?:tv|tablet|stick|os|hd))"
        r"|in(?:to)? flames",
        r"(?:exploded|blew up|electrocut|electric(?:al)? shock|gas leak|carbon monoxide poison"
        r"|(?:fire|safety|choking) hazard|allergic reaction|anaphyla|food poisoning|unconscious"
        r"|(?:in|into) danger\b|life[- ]threatening|death threat|chest pains?)",
        r"(?:started|is|was|began) (?:smoking|sparking)|smoke (?:\w+ )?(?:coming|came|pouring)"
        r"|smell\w* (?:of |like )?(?:gas|burning)|burning smell"
        r"|battery (?:\w+ ){0,2}(?:swollen|bulging)",
        r"(?:injured|(?<=was )hurt|(?<=got )hurt|an injury|(?<=is )bleeding|(?<=am )bleeding|choked"
        r"|(?<=is )choking|hospitali[sz]ed|(?:rushed|taken) to (?:the )?hospital|an ambulance"
        r"|(?:needed|had|got) (?:\w+ )?stitches|emergency room)\b",
        rf"(?:burn(?:ed|t)|scalded|cut|sliced|shocked|broke|sprained) (?:my|his|her) {_BODY}\b",
        r"(?:child|baby|toddler|son|daughter|kid|dog|cat) ~swallowed",
        r"(?:threatened|assaulted|attacked|stalking) (?:me|my|us)\b|threaten\w+ to (?:kill|hurt)",
        r"(?:feuer gefangen|in brand|explodiert|stromschlag|verletzt\b|umbringen|selbstmord"
        r"|pris feu"
        r"|a explosé|blessée?\b|me tuer|se incendió|explotó|descarga eléctrica|herid[oa]\b|matarme"
        r"|preso fuoco|esplos[oa]\b|scossa elettrica|pegou fogo|explodiu|ontploft|zelfmoord)",
    ),
}

UNDENIABLE: dict[Concern, tuple[str, ...]] = {
    "wants_person": (
        r"(?:don't|do not|dont) want ~(?:to|with|an?) (?:a |an |the |this )?(?:chat ?bot|bot|robot"
        r"|machine|ai|automated \w+)\b|no more (?:bots?|automated)",
        r"(?:person|human|someone),? not an? (?:chat ?bot|bot|robot|machine)",
    ),
    "security": (
        r"(?:log-?in|sign-?in|logged in|signed in)s?\b[^.!?\n]{0,60}(?:wasn't|was not"
        r"|weren't) me\b",
        r"(?:didn't|did not|never) authori[sz]e",
        r"(?:purchase|order|transaction|withdrawal)s? on my \w+ (?:that |which )?i (?:didn't"
        r"|did not"
        r"|never) (?:ma[dk]e|place)",
    ),
    "data_protection": (rf"(?:do not|don't) (?:sell|share) {_MY_DATA}",),
    "danger": (
        r"(?:can't|cannot|couldn't|could not|trouble|difficulty|not) breath",
        r"(?:don't|do not) want to (?:live(?! (?:in|with|there|near))|be alive)|no reason to live",
    ),
}
"""Phrasings of which a negation is part."""
