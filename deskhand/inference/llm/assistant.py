"""The roles that a language model can play. Each gives None when the no-LLM path should go on."""

import json
import logging
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import pycld2  # type: ignore[import-untyped]

from deskhand.domain.base import digest, storable
from deskhand.domain.errors import InputError
from deskhand.domain.models import OUT_OF_SCOPE, Budget, LlmCall, LlmRole, LlmSettings
from deskhand.domain.moves import Move
from deskhand.domain.payloads import Turn
from deskhand.domain.recorded_reads import LLM, ReadRecorder
from deskhand.domain.util.secrets import from_environment
from deskhand.inference.llm import roles
from deskhand.inference.llm.citations import CitedDraft, labelled, read_citations
from deskhand.inference.llm.completions import Prompt
from deskhand.inference.llm.gateway import Gateway
from deskhand.inference.llm.parsing import InvalidOutputError, read_answer
from deskhand.inference.llm.placeholders import MAX_TEXT_LENGTH, Placeholders, placeholders_in
from deskhand.inference.llm.roles import RoleSpec, _Answer

log = logging.getLogger(__name__)

MAX_SOURCES_LENGTH = 12_000
_MAX_LINE_LENGTH = 300
_MAX_PASSAGES = 50
_MAX_CANDIDATES = 50
_MAX_TURN_LENGTH = 1500
_MAX_LATEST_TURNS = 7
_MAX_QUESTIONS = 8
_HARD_CHARACTERS = 3000
_HARD_PASSAGES = 4
_LANGUAGE_NAMES = {code: name.title() for name, code in pycld2.LANGUAGES}


class Assistant:
    """Shared by all threads."""

    def __init__(self, settings: LlmSettings | None, budget: Budget) -> None:
        self._gateway = Gateway(settings, _key(settings), budget) if settings else None

    def has(self, role: LlmRole) -> bool:
        return self._gateway is not None and role in self._gateway.roles

    def session(
        self, tenant: str, personal: Sequence[str] = (), recorder: ReadRecorder | None = None
    ) -> "LlmSession":
        """`personal` holds what is known of the sender: name, address and id."""
        return LlmSession(self._gateway, tenant, personal, recorder)


class LlmSession:
    """For one ticket, in one thread. No method raises."""

    def __init__(
        self,
        gateway: Gateway | None,
        tenant: str,
        personal: Sequence[str],
        recorder: ReadRecorder | None,
    ) -> None:
        self.calls: list[LlmCall] = []
        self._recorder = recorder
        self._gateway = gateway
        self._tenant = tenant
        self._placeholders = Placeholders(personal)
        self._hide = self._placeholders.hide

    def interpret(self, text: str, intents: Mapping[str, str]) -> str | None:
        """One of the names, or out_of_scope."""
        names = list(dict.fromkeys([*intents, OUT_OF_SCOPE]))
        share = min(MAX_SOURCES_LENGTH // len(names), _MAX_LINE_LENGTH)

        def data() -> dict[str, Any]:
            described = {name: self._hide(about, share) for name, about in intents.items()}
            return {"intents": described, "ticket": self._hide(text)}

        answer = self._ask(roles.INTERPRET, data, names)
        return answer.intent if answer else None

    def move(self, message: str, situation: str, last_reply: str) -> Move | None:
        """What a message that follows others does."""
        answer = self._ask(
            roles.MOVE,
            lambda: {
                "situation": situation,
                "our_last_reply": self._hide(last_reply, _MAX_TURN_LENGTH),
                "message": self._hide(message),
            },
            roles.OFFERED_MOVES,
        )
        return answer.move if answer else None

    def choose(
        self, needed: str, labels: Sequence[str], messages: Sequence[str], is_many: bool
    ) -> list[int]:
        """The positions of the labels that the messages mean, if any."""
        # Neither is cut, since the end may hold the row that is meant, or a correction.
        if not 0 < len(labels) <= _MAX_CANDIDATES or sum(map(len, messages)) > MAX_TEXT_LENGTH:
            return []
        numbered = dict(enumerate(labels, 1))

        def data() -> dict[str, Any]:
            return {
                "needed": self._hide(needed, _MAX_LINE_LENGTH),
                "several": is_many,
                "candidates": {n: self._hide(e, _MAX_LINE_LENGTH) for n, e in numbered.items()},
                "messages": [self._hide(each) for each in messages],
            }

        def positions(answer: roles.CandidateChoice) -> list[int]:
            numbers = set(answer.numbers)
            if numbers - numbered.keys() or (len(numbers) > 1 and not is_many):
                raise InvalidOutputError("not a choice among the candidates")
            return sorted(each - 1 for each in numbers)

        answer = self._ask(roles.CHOOSE, data, validate=positions)
        return positions(answer) if answer else []

    def rewrite(self, text: str) -> str | None:
        """A search query."""
        answer = self._ask(roles.REWRITE, lambda: {"ticket": self._hide(text)})
        return answer.query if answer else None

    def index(self, title: str, text: str) -> tuple[str, tuple[str, ...]] | None:
        """A summary, and questions that the doc answers."""
        answer = self._ask(
            roles.INDEX,
            lambda: {
                "text": self._hide(text, MAX_SOURCES_LENGTH),
                "title": self._hide(title, _MAX_LINE_LENGTH),
            },
        )
        if answer is None:
            return None
        return answer.summary, tuple(dict.fromkeys(answer.questions))[:_MAX_QUESTIONS]

    def draft(
        self, question: str, passages: Sequence[str], language: str, earlier: Sequence[Turn] = ()
    ) -> CitedDraft | None:
        """A reply's body. None also when the model finds that the passages do not answer."""
        if not _fit_whole(passages):
            return None

        def data() -> dict[str, Any]:
            hidden = [self._hide(passage, MAX_SOURCES_LENGTH) for passage in passages]
            turns = [{"author": each.author, "text": self._hide(each.text)} for each in earlier]
            return {
                "language": language_name(language),
                "passages": [labelled(at, passage) for at, passage in enumerate(hidden)],
                "conversation": turns,
                "question": self._hide(question),
            }

        def cited(answer: roles.Draft) -> CitedDraft | None:
            return read_citations(answer.reply, len(passages)) if answer.answered else None

        answer = self._ask(roles.DRAFT, data, validate=cited)
        return cited(answer) if answer else None

    def translate(self, text: str, language: str) -> str | None:
        if len(text) > MAX_TEXT_LENGTH:
            return None
        answer = self._ask(
            roles.TRANSLATE,
            lambda: {"text": self._hide(text), "language": language_name(language)},
        )
        return answer.translation if answer else None

    def brief(self, text: str) -> str | None:
        """One or two sentences for the person who takes over."""
        answer = self._ask(roles.BRIEF, lambda: {"ticket": self._hide(text)})
        return answer.summary if answer else None

    def summarise(self, turns: Sequence[Turn]) -> str | None:
        """Of a long conversation, the model sees the first turn and the latest."""
        kept = [*turns[:1], *turns[1:][-_MAX_LATEST_TURNS:]]

        def data() -> dict[str, Any]:
            hidden = [(each.author, self._hide(each.text, _MAX_TURN_LENGTH)) for each in kept]
            return {"conversation": [{"author": who, "text": text} for who, text in hidden]}

        answer = self._ask(roles.SUMMARY, data)
        return answer.summary if answer else None

    def name(self, messages: Sequence[str]) -> str | None:
        """A few words for what these messages have in common."""
        answer = self._ask(
            roles.NAME, lambda: {"messages": [self._hide(e, _MAX_LINE_LENGTH) for e in messages]}
        )
        return answer.name if answer else None

    def reword(self, text: str) -> str | None:
        """An agent's reply, in better words."""
        if len(text) > MAX_TEXT_LENGTH:
            return None
        answer = self._ask(roles.REWORD, lambda: {"text": self._hide(text)})
        return answer.reply if answer else None

    def judge(self, reply: str, passages: Sequence[str]) -> bool | None:
        """True when the passages support the reply."""
        if len(reply) > MAX_TEXT_LENGTH or not _fit_whole(passages):
            return None
        answer = self._ask(
            roles.JUDGE,
            lambda: {
                "reply": self._hide(reply),
                "passages": [self._hide(passage, MAX_SOURCES_LENGTH) for passage in passages],
            },
        )
        return answer.supported if answer else None

    def _ask(
        self,
        role: RoleSpec[_Answer],
        gather: Callable[[], dict[str, Any]],
        names: Sequence[str] = (),
        validate: Callable[[_Answer], object] = lambda _: None,
    ) -> _Answer | None:
        """`validate` may raise InvalidOutputError, which gives the next model its turn."""
        if self._gateway is None or role.name not in self._gateway.roles:
            return None
        try:
            # The first pass learns names, so that one signed in a later field is hidden in all.
            gather()
            data = gather()
            prompt = _prompt(role, data, names)

            def read(output: str) -> _Answer:
                answer = self._read(role, prompt, names, output)
                validate(answer)
                return answer

            ask = partial(self._gateway.ask, self._tenant, prompt, _is_hard(data), read, self.calls)
            about = (role.name, digest(self._gateway.models, prompt.messages))
            output = (self._recorder or ReadRecorder()).read(LLM, about, ask)
            return None if output is None else read(output)
        except Exception as error:
            # An optional helper must never cost a ticket. The message might quote the customer.
            log.warning("Skipped the language model's %s: %s.", role.name, type(error).__name__)
            return None

    def _read(
        self, role: RoleSpec[_Answer], prompt: Prompt, names: Sequence[str], output: str
    ) -> _Answer:
        answer = read_answer(role, output)
        if names:
            [(key, name)] = answer
            if name not in names:
                raise InvalidOutputError(f"not one of the {key}s")
            return answer
        sent, used = placeholders_in(prompt.data), placeholders_in(answer.model_dump_json())
        if used - sent:
            raise InvalidOutputError("an invented placeholder")
        if isinstance(answer, roles.Translation | roles.Rewording) and sent - used:
            raise InvalidOutputError("a placeholder was left out")
        return answer.model_copy(update={key: self._restore(value) for key, value in answer})

    def _restore(self, value: object) -> object:
        if isinstance(value, tuple):
            return tuple(map(self._restore, value))
        return self._placeholders.restore(value) if isinstance(value, str) else value


def _key(settings: LlmSettings) -> str | None:
    if settings.key_env is None:
        return None
    try:
        key = from_environment(settings.key_env)
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{settings.key_env} holds characters that no key has")
    except InputError as error:
        raise InputError(
            f"deskhand.toml: llm.key_env: {error}. "
            "Set it to the key, or remove key_env if the server needs none."
        ) from None
    return key


def _prompt(role: RoleSpec[_Answer], data: dict[str, Any], names: Sequence[str]) -> Prompt:
    schema = role.schema()
    if names:
        [choice] = schema["properties"].values()
        choice["enum"] = names
    encoded = json.dumps(storable(data), ensure_ascii=False)
    task = role.task or role.name
    instructions, examples = roles.instructions(task), roles.examples(task)
    return Prompt(role.name, instructions, examples, encoded, schema, role.max_tokens)


def _fit_whole(passages: Sequence[str]) -> bool:
    """A passage is never cut, since its end may hold the exception to its rule."""
    return 0 < len(passages) <= _MAX_PASSAGES and sum(map(len, passages)) <= MAX_SOURCES_LENGTH


def _is_hard(data: dict[str, Any]) -> bool:
    passages = data.get("passages", [])
    texts = [*passages, *(value for value in data.values() if isinstance(value, str))]
    return len(passages) >= _HARD_PASSAGES or sum(map(len, texts)) > _HARD_CHARACTERS


def language_name(code: str) -> str:
    name: str = _LANGUAGE_NAMES.get(code, code[:_MAX_LINE_LENGTH])
    return name
