"""What a section of a help article is for, going by the headings that support teams use."""

import re
from enum import Enum, auto

from deskhand.domain.documents import Passage


class SectionRole(Enum):
    PROBLEM = auto()
    CAUSE = auto()
    SOLUTION = auto()
    BOILERPLATE = auto()
    CONTENT = auto()


_HEADINGS = {
    SectionRole.PROBLEM: (
        r"(the )?(problem|issue|symptom|question|error)s?( ?\(?(abstract|description|summary)\)?)?"
        r"|what.s happening|environment|applies to|diagnos\w+( the problem)?"
    ),
    SectionRole.CAUSE: r"(root |possible )?causes?|why (it.s happening|this happens)|explanation",
    SectionRole.SOLUTION: (
        r"(the )?(solution|resolution|answer|workaround|remedy|remediation|fix)(e?s)?"
        r"((/| and )\w+)?|resolving the \w+|how to (fix|solve|resolve)( it| this)?|what to do"
        r"|(local|temporary) fix|problem conclusion"
    ),
    SectionRole.BOILERPLATE: (
        r"related( \w+)?|see also|references?|disclaimer|feedback|(table of )?contents"
        r"|in this article|change history|acknowledge?ments?|keywords|still need help"
        r"|was this \w* ?helpful"
    ),
}
_PATTERNS = {each: re.compile(pattern, re.IGNORECASE) for each, pattern in _HEADINGS.items()}
_FILLER = re.compile(
    r"(was|did you find) this \w* ?(helpful|useful)|(we )?hope this helps|back to top"
    r"|this (page|article|guide|document) (explains|describes|covers|shows)"
    r"|in this (article|guide),? (we|you|learn)|let us know\W*$|learn more\W*$"
    r"|we are always working to|thank you for (reading|your feedback)"
    # These point at a link, button or fold that plain text no longer has.
    r"|learn (more about|how to) [^\[/:]*$|learn how$|click to [^.\[]*$"
    r"|(click|select) (a question|below)\b[^\[]*$|video tutorial$|faqs?$",
    re.IGNORECASE,
)
_STEP_OPENING = (
    r"(?:\(Optional\)|(?:Add|Check|Choose|Click|Confirm|Copy|Disable|Drag|Enable|Enter|Follow|Go"
    r"|Hover|Log|Open|Paste|Press|Publish|Review|Save|Scroll|Select|Set|Sign|Tap|Type)\b)"
)
_STEP_LINE = re.compile(rf"^{_STEP_OPENING}", re.MULTILINE)


def role(passage: Passage) -> SectionRole:
    """The innermost heading with a known purpose decides. A doc's own title has none."""
    for heading in reversed(passage.headings):
        for each, pattern in _PATTERNS.items():
            if pattern.fullmatch(heading.rstrip(":? ")):
                return each
    return SectionRole.CONTENT


def opens_with_a_step(text: str) -> bool:
    return _STEP_LINE.match(text) is not None


def has_bare_steps(text: str) -> bool:
    """Steps that lost their numbers are still lines that each give an order."""
    return len(_STEP_LINE.findall(text)) > 1


def is_filler(sentence: str) -> bool:
    return _FILLER.match(sentence) is not None
