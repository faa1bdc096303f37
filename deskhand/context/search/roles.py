"""What a section of a help article is for, going by the headings that support teams use."""

import re
from enum import Enum, auto

from deskhand.domain.documents import Passage


class Role(Enum):
    PROBLEM = auto()
    CAUSE = auto()
    SOLUTION = auto()
    BOILERPLATE = auto()
    CONTENT = auto()


_HEADINGS = {
    Role.PROBLEM: (
        r"(the )?(problem|issue|symptom|question|error)s?( ?\(?(abstract|description|summary)\)?)?"
        r"|what.s happening|environment|applies to|diagnos\w+( the problem)?"
    ),
    Role.CAUSE: r"(root |possible )?causes?|why (it.s happening|this happens)|explanation",
    Role.SOLUTION: (
        r"(the )?(solution|resolution|answer|workaround|remedy|remediation|fix)(e?s)?"
        r"((/| and )\w+)?|resolving the \w+|how to (fix|solve|resolve)( it| this)?|what to do"
        r"|(local|temporary) fix|problem conclusion"
    ),
    Role.BOILERPLATE: (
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
    r"|we are always working to|thank you for (reading|your feedback)",
    re.IGNORECASE,
)


def role(passage: Passage) -> Role:
    """The innermost heading with a known purpose decides. A doc's own title has none."""
    for heading in reversed(passage.headings):
        for each, pattern in _PATTERNS.items():
            if pattern.fullmatch(heading.rstrip(":? ")):
                return each
    return Role.CONTENT


def is_filler(sentence: str) -> bool:
    return _FILLER.match(sentence) is not None
