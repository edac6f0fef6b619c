"""What an agent's turn offers to do, and which actions a yes to it covers."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pytest_voiceeval.language.acts import Act, Course, Mark
from pytest_voiceeval.language.english.actions import (
    AHEAD,
    GIVES_ONE_UP,
    NAMES,
    OFF_THE_RECORD,
    TAKES_A_TIME,
    Action,
    has_its_verb,
    is_of_a_sibling,
    named,
    scores,
    subject_of,
    verb_of,
)
from pytest_voiceeval.language.english.topics import acted_on, object_of, parts_of, topics
from pytest_voiceeval.language.reading import Clause, Passage, Reading, words_of

# In logits. Over the first, a clause is surely about an action.
# Over the second, a bare verb such as "move it" may stand for the action.
_SURELY, _MAY_MEAN = 1.5, -4.0
# Over this, a thing that has not come up in the call may be what the action is for, under another name.
_SAME_THING = 6.5
# Over this, another verb with the same thing means the same.
_SAME_DEED = 2.0
_NO_ACTION = (Course.LOOK, Course.KEEP)
_RULED_OUT = 0.15
_OFFERS_A_TIME = (Act.PROPOSE, Act.INFORM, Act.LOOKED)
# The logit from which a check may be of one of these.
_MAY_STATE = -2.0
_IDENTITY = ("name", "date of birth", "zip code", "phone number", "email")
_PUTS_FORWARD = (Act.PROPOSE, Act.DOING, Act.RECAP)


@dataclass(frozen=True)
class Offer:
    """One course that a yes could accept."""

    turn: Reading
    clause: Clause
    words: Passage
    """The clause, or one of its alternatives."""
    proposals: tuple[Clause, ...] = ()
    """What it refers back to, if it names no action of its own."""

    @property
    def course(self) -> Course:
        return self.proposals[-1].course if self.proposals and self.clause.course is Course.ACT else self.clause.course

    @property
    def acts(self) -> bool:
        """Whether a yes lets the agent do anything but talk, look or leave things be."""
        is_read_back = self.clause.act in (Act.CHECK, Act.RECAP)
        return self.course not in _NO_ACTION and (self.has_terms or not is_read_back)

    @property
    def has_terms(self) -> bool:
        return bool(self.turn.values("amount", "time"))

    @property
    def text(self) -> str:
        return words_of([*self.proposals, self.words])

    def names(self, action: Action, rivals: Sequence[Action]) -> bool:
        """Whether it puts an action forward in words of its own, or in those of a proposal that it refers back to."""
        return (
            self.course not in _NO_ACTION
            and not self.sets_aside(action)
            and any(action in named(self.turn, words, [action, *rivals]) for words in self.naming)
        )

    def covers(self, action: Action, rivals: Sequence[Action], *, is_wanted: bool = False) -> bool:
        """Whether a yes to it agrees to an action.

        Args:
            rivals: The other things that it could be about.
            is_wanted: The caller has asked for the action, so that the offer may put it in words of its own.
        """
        if self.names(action, rivals):
            return True
        if self.course is not Course.ACT or not self.acts or self.sets_aside(action) or self.is_of_a_sibling(action):
            return False
        if self._has_no_object(action):
            rivals = [rival for rival in rivals if rival not in action.siblings]
        has_a_verb = any(has_its_verb(self.words, rival) for rival in rivals if rival not in (action, *OFF_THE_RECORD))
        said = [
            scores(self.turn, words, [action, *rivals]) for words in self.naming or ([self.words] if has_a_verb else [])
        ]
        if any(
            found[rival] > max(_SURELY * (1 + is_wanted), found[action] + AHEAD)
            for found in said
            for rival in rivals
            if rival != action
        ):
            return False
        # "Does 3 PM work?" is about the matter in hand, and "Shall I book it?" about what the turn has set out.
        if all(_has_terms(words) for words in self.naming):
            return True
        best = max(found[action] for found in (*said, scores(self.turn, self._so_far, [action])))
        is_bare = all(len(topics(words.text)) < 2 or _has_terms(words) for words in self.naming)
        return best > (_MAY_MEAN if is_bare or is_wanted else NAMES - 1)

    def other_object(self, action: Action) -> frozenset[str]:
        """What it would do the action to, if little but the verb ties it to the action."""
        parts = [part for words in self.naming for part in parts_of(words) if has_its_verb(part, action)]
        is_by_the_verb = all(has_its_verb(words, action) for words in self.naming) and all(
            scores(self.turn, part, [action])[action] < _SAME_THING for part in parts
        )
        return object_of(words_of(self.naming), verb_of(action)) if is_by_the_verb else frozenset()

    def does_otherwise(self, action: Action) -> bool:
        """Whether it would do something else to what the action is for, as to reissue a card is not to freeze it."""
        return bool(self.naming) and all(
            subject_of(action) & topics(words.text)
            and not (has_its_verb(words, action) or _has_terms(words))
            and scores(self.turn, words, [action])[action] < _SAME_DEED
            for words in self.naming
        )

    def is_of_a_sibling(self, action: Action) -> bool:
        naming = [self._so_far] if self._has_no_object(action) else self.naming
        return bool(naming) and all(is_of_a_sibling(self.turn, words, action) for words in naming)

    def _has_no_object(self, action: Action) -> bool:
        """As "Shall I cancel it?" has none. It is about what the turn has set out."""
        return bool(action.siblings and self.naming) and acted_on(words_of(self.naming)) == verb_of(action)

    @property
    def _so_far(self) -> Passage:
        return Passage(self.turn.text[: self.clause.end], 0, self.clause.end)

    @property
    def is_of_a_new_time(self) -> bool:
        """Whether it puts a day or a time forward to be taken, in whatever words."""
        before = (*self.turn.before(self.clause), self.clause)
        timed = [clause for clause in before if _is_timed(clause) and clause.act in (*_OFFERS_A_TIME, Act.OFFER)]
        found = [scores(self.turn, words, [TAKES_A_TIME, GIVES_ONE_UP]) for words in self.naming]
        is_taken = all(one[TAKES_A_TIME] > max(one[GIVES_ONE_UP], _MAY_MEAN) for one in found)
        return self.course is Course.ACT and bool(timed) and is_taken

    def sets_aside(self, action: Action) -> bool:
        """Whether it offers something in words of its own, and has the action's verb only to rule it out."""
        verb = verb_of(action)
        words = (word for word in re.finditer(r"\w+", self.turn.text[: self.clause.end]) if topics(word[0]) & verb)
        denials = [self.turn.denial(*word.span()) for word in words]
        return bool(self.naming and denials) and min(denials) > _RULED_OUT

    @property
    def naming(self) -> list[Passage]:
        """Its words that say what is to be done."""
        own = [self.words] if self.clause.names_action or self.clause.act in (Act.CHECK, Act.RECAP) else []
        return [*own, *(one for one in self.proposals if one.names_action or one.act is Act.RECAP)]


def offers_in(turn: Reading) -> list[Offer]:
    """What a yes to this turn would answer. Nothing if it ends by asking about the line, or puts nothing forward."""
    if any(clause.act in (Act.PRESENCE, Act.MAY_HOLD) for clause in turn.questions[-1:]):
        return []
    asking = turn.doing(Act.OFFER, Act.CHOICE, Act.CHECK)
    if not asking and not any(clause.act is not Act.MORE for clause in turn.questions):
        asking = turn.doing(Act.PROPOSE, Act.RECAP) if not turn.holds else []
    offers = []
    for clause in asking:
        before = [other for other in turn.before(clause) if other.act is not Act.SOCIAL]
        if _asks_who(clause):  # "Before I cancel, is your name Lee?" offers nothing with its first words.
            start = max(clause.start, *(turn.text.rfind(sign, 0, clause.values[0].start) + 1 for sign in ",:"))
            offers.append(Offer(turn, clause, Passage(turn.text[start : clause.end], start, clause.end)))
            continue
        refers_back = not clause.names_action or clause.act in (Act.CHECK, Act.CHOICE)
        refers_back = refers_back and not _checks_identity(turn, clause, before)
        if refers_back and before and before[-1].act is Act.HOLD and not turn.values("amount", "time"):
            continue
        proposals = tuple(other for other in before if other.act in _PUTS_FORWARD) if refers_back else ()
        listed = [(other, option) for other in (*proposals, clause) for option in other.options]
        if len(listed) > 1 and not any(map(_is_timed, (*proposals, clause))):
            offers += [Offer(turn, other, option) for other, option in listed]
        elif clause.act is Act.CHOICE and proposals[1:]:
            offers += [Offer(turn, other, other) for other in proposals]
        else:
            offers.append(Offer(turn, clause, clause, proposals))
    return offers


def _asks_who(clause: Clause) -> bool:
    """Whether a clause only checks the caller's name or email, which is a question of its own."""
    is_theirs = [value.kind in ("name", "email") and Mark.OTHER not in value.marks for value in clause.values]
    return clause.act is Act.CHECK and bool(is_theirs) and all(is_theirs)


def _checks_identity(turn: Reading, clause: Clause, before: list[Clause]) -> bool:
    """Whether a check is of who is calling, with no terms, so that a yes is none to what was proposed before it."""
    checked = [clause] if clause.values else [one for one in before[-1:] if one.act is Act.RECAP]
    is_who = any(max(turn.about(one, "states", _IDENTITY)) > _MAY_STATE for one in checked)
    return clause.act is Act.CHECK and is_who and not turn.values("time", "amount")


def _has_terms(words: Passage) -> bool:
    """Whether some words give a day, a time or an amount, or only refer to what does."""
    if not isinstance(words, Clause):
        return False
    is_a_tag = words.act is Act.CHECK and len(topics(words.text)) < 2
    return is_a_tag or _is_timed(words) or any(value.kind == "amount" for value in words.values)


def _is_timed(clause: Clause) -> bool:
    return any(value.kind in ("time", "day") and value.stands for value in clause.values)
