"""Fills a playbook's slots from all that the customer has said about a request."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from deskhand.context.references.chooser import Chooser
from deskhand.context.references.mentions import MentionFinder
from deskhand.context.references.one_row import OneRowChooser
from deskhand.context.references.options import chosen_option
from deskhand.context.references.questions import unsettled
from deskhand.context.references.referents import Referent, referent_of
from deskhand.context.references.replacements import ReplacementChooser
from deskhand.context.references.selection import Selection, Statement, proposed
from deskhand.context.references.several_rows import SeveralRowsChooser
from deskhand.context.references.words import has_any
from deskhand.context.request import ContextRequest
from deskhand.context.search.terms import stems
from deskhand.context.slot_proposals import Propose, Select, SlotProposer
from deskhand.context.template_scope import labelled
from deskhand.domain.evidence import Missing
from deskhand.domain.moves import CONFIRMATION, Utterance
from deskhand.domain.records import leaves
from deskhand.templates.sandbox import TemplateError, evaluate, render
from deskhand.text.values.reader import find_address_span, read_value
from deskhand.workspace.playbooks import Playbook, Slot
from deskhand.workspace.settings import Settings

Scope = Mapping[str, Any]


@dataclass(frozen=True)
class SlotFiller:
    playbook: Playbook
    settings: Settings
    request: ContextRequest
    finder: MentionFinder
    propose: Propose | None = None

    def fill(self, name: str, scope: Scope) -> Any:
        """The slot's value, or a `Missing` that says what to ask. Raises TemplateError."""
        slot = self.playbook.slots[name]
        if slot.replaces:
            value = self._replacements(name, slot, scope)
        elif slot.choose:
            value = self._rows(name, slot, scope)
        else:
            value = self._typed(name, slot) if slot.type else self._option(name, slot)
        is_optional = isinstance(value, Missing) and not slot.required
        return ([] if slot.many else None) if is_optional else value

    def _rows(self, name: str, slot: Slot, scope: Scope) -> Any:
        referents = self._referents(slot, scope)
        selection = self._selection(name, self._chooser(name, slot, referents).choose, referents)
        eligible = [each for each in referents if each.is_eligible]
        if not slot.required:
            # An optional slot is never asked for, so rules get every row that may be meant.
            selection = Selection(selection.chosen or (selection.candidates if slot.many else ()))
        elif not (selection.chosen or selection.is_doubtful) and len(eligible or referents) == 1:
            selection = Selection(tuple(eligible or referents))
        if not selection.chosen:
            return unsettled(name, selection, referents)
        rows = [labelled(each.row, each.label) for each in selection.chosen]
        return rows if slot.many else rows[0]

    def _chooser(self, name: str, slot: Slot, referents: Sequence[Referent]) -> Chooser:
        parents = [each for each in self._upstream(name) if self.playbook.slots[each].choose]
        known = slot.known or (() if slot.names else self.settings.products)
        if slot.many:
            containers = stems(" ".join(sorted(parents)).replace("_", " "))
            return SeveralRowsChooser(self.finder, referents, known, containers, not slot.required)
        nouns, topic = stems(name.replace("_", " ")), list(leaves(self.request.topic.get(name)))
        return OneRowChooser(self.finder, referents, known, nouns, topic, follows_topic=not parents)

    def _selection(self, name: str, choose: Select, referents: Sequence[Referent]) -> Selection:
        """An answer about another slot may fill this one, but changes it only as a correction."""
        statements: list[Statement] = []
        selection = choose(statements)
        heard = [
            (said, self._may_change(name, each))
            for each in self.request.utterances
            if (said := self._statement(name, each))
        ]
        own = [said for said, may_change in heard if may_change]
        proposals = self._proposals(name, own, choose, referents)
        for said, may_change in heard:
            if may_change or not selection.chosen:
                with_this = [*statements, proposals.get(said, said)]
                after = choose(with_this)
                if may_change or after.chosen:
                    statements, selection = with_this, after
        return selection

    def _proposals(
        self,
        name: str,
        statements: Sequence[Statement],
        choose: Select,
        referents: Sequence[Referent],
        replaced: Referent | None = None,
    ) -> dict[Statement, Statement]:
        """Only where the customer will see the value in a summary before anything is done."""
        playbook, slot = self.playbook, self.playbook.slots[name]
        confirms = any(each.confirm for each in playbook.rules)
        if not (self.propose and slot.required and confirms) or playbook.has_unconfirmed_call:
            return {}
        noun = name.replace("_", " ")
        what = f"what is to replace {replaced.label}" if replaced else slot.description or noun
        needed = ": ".join(filter(None, [playbook.description, what]))
        is_many = slot.many and not replaced
        proposer = SlotProposer(self.propose, needed, referents, stems(noun), is_many)
        return proposer.proposals(statements, choose)

    def _replacements(self, name: str, slot: Slot, scope: Scope) -> Any:
        replaced = self.playbook.slots[str(slot.replaces)]
        originals = [self._referent(replaced, row, scope) for row in scope[str(slot.replaces)]]
        rows = []
        for original in originals:
            referents = self._referents(slot, {**scope, "old": original.row})
            referents = [each for each in referents if each.id != original.id]
            siblings = [each for each in originals if each is not original]
            chooser = ReplacementChooser(self.finder, referents, original, siblings)
            statements = [
                said
                if not said.is_answer
                or not siblings
                or (each.answers and each.answers.about == original.id)
                else replace(said, is_answer=False, listed=())
                for each in self.request.utterances
                if (said := self._statement(name, each))
            ]
            proposals = self._proposals(name, statements, chooser.choose, referents, original)
            selection = chooser.choose([proposals.get(each, each) for each in statements])
            eligible = [each for each in referents if each.is_eligible]
            if not (selection.chosen or selection.is_doubtful) and len(eligible) == 1:
                selection = Selection(tuple(eligible))
            if not selection.chosen:
                missing = unsettled(name, selection, referents)
                return missing.model_copy(update={"about": original.choice})
            rows.append(labelled(selection.chosen[0].row, selection.chosen[0].label))
        return rows

    def _option(self, name: str, slot: Slot) -> Any:
        options = {each: Referent(id=each, label=each) for each in slot.options}
        referents, background = list(options.values()), [self.playbook.description or name]

        @cache
        def meant(said: Statement) -> Selection | None:
            found = self._as_before(name, said)
            found = found if found in slot.options else None
            found = found or chosen_option(said, slot.options, background, self.finder.encoder)
            return Selection((options[found],)) if found else proposed(said, referents)

        def choose(statements: Sequence[Statement]) -> Selection:
            sole = Selection(tuple(referents) if len(referents) == 1 else ())
            return next(filter(None, map(meant, reversed(statements))), sole)

        if chosen := self._selection(name, choose, referents).chosen:
            return chosen[0].id
        return _not_given(name).model_copy(update={"choices": tuple(e.choice for e in referents)})

    def _typed(self, name: str, slot: Slot) -> Any:
        value = None
        for utterance in self.request.utterances:
            said = self._statement(name, utterance)
            if said and slot.type and (value is None or self._may_change(name, utterance)):
                is_correction = value is not None and slot.type != "text" and said.move == "correct"
                found = read_value(
                    slot.type,
                    utterance.text,
                    today=said.day,
                    day_first=bool(self.settings.day_first),
                    countries=self.settings.countries,
                    was_asked=(said.is_answer and said.move != "unknown") or is_correction,
                    previous=value,
                )
                known = (each for each in (found, self._as_before(name, said), value))
                value = next((each for each in known if each is not None), None)
        return _not_given(name) if value is None else value

    def _as_before(self, name: str, said: Statement) -> Any:
        """ "Same reason" and "same for the sneakers" take the value of the request before."""
        nouns = stems(name.replace("_", " "))
        is_named = any(
            each.text == "same"
            and any(e.stem in nouns for e in said.words[each.at + 1 : each.at + 3])
            for each in said.words
        )
        is_same = said.move == "likewise" or (
            said.is_answer and has_any(said.words, "same", "before", "gave")
        )
        return self.request.topic.get(name) if is_named or is_same else None

    def _statement(self, name: str, utterance: Utterance) -> Statement | None:
        """None if the message says nothing about this slot, whatever words it has."""
        question = utterance.answers
        asks = question.asks if question else ()
        is_plain_yes = utterance.move == "agree" and name not in asks
        # "The lamp", when asked for the order, does not say that the lamp is what is returned.
        slot = self.playbook.slots[name]
        is_about_container = (slot.many or slot.replaces) and set(asks) & self._upstream(name)
        if is_plain_yes or is_about_container:
            return None
        text = utterance.text
        if any(each.type == "address" for each in self.playbook.slots.values()):
            start, end = find_address_span(text, self.settings.countries) or (0, 0)
            text = f"{text[:start]} . {text[end:]}" if end else text
        return Statement(
            text=text,
            move=utterance.move,
            day=utterance.written_at.date(),
            is_opening=utterance is self.request.utterances[0],
            is_answer=name in asks,
            listed=question.options if question and name in asks else (),
        )

    def _may_change(self, name: str, utterance: Utterance) -> bool:
        asks = utterance.answers.asks if utterance.answers else ()
        return not asks or name in asks or CONFIRMATION in asks or utterance.move == "correct"

    def _upstream(self, name: str) -> set[str]:
        """The slots that this name's value depends on, however indirectly."""
        uses = self.playbook.derived.get(name, frozenset())
        return set(uses & self.playbook.slots.keys()).union(*map(self._upstream, uses))

    def _referents(self, slot: Slot, scope: Scope) -> list[Referent]:
        rows = evaluate(str(slot.choose), scope)
        rows = list(rows.values()) if isinstance(rows, Mapping) else rows
        if not isinstance(rows, Sequence) or not all(
            isinstance(e, Mapping) and slot.id in e for e in rows
        ):
            raise TemplateError(f"{slot.choose} must give rows that each have `{slot.id}`")
        return [self._referent(slot, row, scope) for row in rows]

    def _referent(self, slot: Slot, row: Mapping[str, Any], scope: Scope) -> Referent:
        scope = {**scope, "row": row}
        usual = referent_of(row, slot.id, self.request.language)
        return replace(
            usual,
            label=" ".join(render(slot.label, scope).split()) if slot.label else usual.label,
            names=tuple(leaves(evaluate(slot.names, scope))) if slot.names else usual.names,
            is_eligible=slot.eligible is None or bool(evaluate(slot.eligible, scope)),
        )


def _not_given(name: str) -> Missing:
    return Missing(need=name, cause="not_given", detail="the customer has not said", waits_for=name)
