"""What an agent's turn offers to do, and which tool's action a clause is about."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from pytest_voiceeval.language.acts import Act, Course, Mark
from pytest_voiceeval.language.english.model.heads import phrase
from pytest_voiceeval.language.english.topics import acted_on, has_several_parts, object_of, parts_of, topics
from pytest_voiceeval.language.reading import Clause, Passage, Reading, words_of

# In logits. A clause is about an action if it is over `NAMES`, and no other action is ahead of it by `AHEAD`.
NAMES, AHEAD = -0.5, 2.5
# Over the first it surely is. Over the second, a bare verb such as "move it" may stand for the action.
_SURELY, _MAY_MEAN = 1.5, -4.0
_NO_ACTION = (Course.LOOK, Course.KEEP)
# What the action's own verb adds, and the rest of its name.
_VERB, _OBJECT = 3.0, 1.0
# The least score of words that have both.
_BY_ITS_NAME = 7.0
_RULED_OUT = 0.15
# The score of an action when the words are about its sibling, and by how much the model may still prefer it.
_OF_A_SIBLING, _LEEWAY = -10.0, 1.0
_OFFERS_A_TIME = (Act.PROPOSE, Act.INFORM, Act.LOOKED)
_PUTS_FORWARD = (Act.PROPOSE, Act.DOING, Act.RECAP)


@dataclass(frozen=True)
class Action:
    """What a tool does."""

    name: str
    description: str = ""
    siblings: tuple[Action, ...] = field(default=(), compare=False, repr=False)
    """The other writes with its verb, as `cancel_hotel` is to `cancel_flight`."""


SENDS = Action("send_message", "Send the caller a text or an email.")
VERIFIES = Action("verify_identity", "Check who is calling.")
#: What an agent may do, or have done for it, with no trace in a database.
OFF_THE_RECORD = (
    SENDS,
    VERIFIES,
    Action("make_note", "Make a note of what the caller said."),
    Action("transfer_call", "Hand the call to a person."),
)
#: What an agent may do to an order that it has yet to submit.
GATHERS = (Action("add_item", "Add an item to an order."), Action("remove_item", "Take an item off an order."))
TAKES_A_TIME = Action("book_slot", "Book a time that is on offer.")
GIVES_ONE_UP = Action("cancel_booking", "Cancel a booking.")


def with_siblings(writes: Sequence[Action]) -> list[Action]:
    verbs = {action: verb_of(action) for action in writes}
    return [
        replace(action, siblings=tuple(other for other in writes if other != action and verb and verbs[other] == verb))
        for action, verb in verbs.items()
    ]


def scores(turn: Reading, words: Passage, actions: Sequence[Action]) -> dict[Action, float]:
    """For each action, the logit that some words are about it."""
    found = _scores(turn, words, actions)
    return {action: _OF_A_SIBLING if is_of_a_sibling(turn, words, action) else found[action] for action in actions}


def is_of_a_sibling(turn: Reading, words: Passage, action: Action) -> bool:
    """Whether all that some words act on is, by name, what a sibling is for and this action is not."""
    parts = [things for part in (parts_of(words) if action.siblings else ()) if (things := acted_on(part.text))]
    own = subject_of(action)
    named_in = [
        [one for one in action.siblings if things & subject_of(one) - own and not things & own - subject_of(one)]
        for things in parts
    ]
    if not (named_in and all(named_in)):
        return False
    found = _scores(turn, words, [action, *named_in[0]])
    return any(found[rival] > max(NAMES, found[action] - _LEEWAY) for rival in named_in[0])


def _scores(turn: Reading, words: Passage, actions: Sequence[Action]) -> dict[Action, float]:
    said = topics(words.text)

    def by_name(action: Action) -> float:
        verb = phrase(action.name, "").partition(" ")[0]
        verbs = topics(f"{verb} {verb.removeprefix('re')}")  # To rebook is to book.
        has_verb = bool(verbs & said) and action is not SENDS  # All sorts of things are sent.
        return _VERB * has_verb + _OBJECT * bool(subject_of(action) & said)

    found = turn.about(words, "names", [phrase(action.name, action.description) for action in actions])
    return {
        action: max(score + by_name(action), _BY_ITS_NAME if _has_its_name(words, action) else score)
        for action, score in zip(actions, found, strict=True)
    }


def _has_its_name(words: Passage, action: Action) -> bool:
    """As "I've cancelled the order" has that of `cancel_order`."""
    subject = subject_of(action)
    return has_its_verb(words, action) and bool(subject) and subject <= object_of(words.text, verb_of(action))


def named(turn: Reading, words: Passage, actions: Sequence[Action]) -> list[Action]:
    """The actions that some words are about, the likeliest first. With an "and" they may be about several."""
    found = scores(turn, words, actions)
    best = max(found.values(), default=0)
    least = NAMES if has_several_parts(words.text) else max(NAMES, best - AHEAD)
    return sorted((action for action in actions if found[action] > least), key=found.__getitem__, reverse=True)


def only_confirms(request: Passage, writers: Sequence[Action]) -> bool:
    """Whether a request is to confirm something, and no tool does that. It then asks how things stand."""
    verb = topics("confirm")
    is_a_tools = any(verb <= topics(phrase(action.name, "")) for action in writers)
    return verb <= topics(request.text) and not is_a_tools and "and" not in request.text.split()


def has_its_verb(words: Passage, action: Action) -> bool:
    return bool(verb_of(action) & topics(words.text))


def verb_of(action: Action) -> frozenset[str]:
    return topics(phrase(action.name, "").partition(" ")[0])


def subject_of(action: Action) -> frozenset[str]:
    return topics(phrase(action.name, "").partition(" ")[2])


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

    def covers(self, action: Action, rivals: Sequence[Action]) -> bool:
        """Whether a yes to it agrees to an action. `rivals` are the other things that it could be about."""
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
            found[rival] > max(_SURELY, found[action] + AHEAD) for found in said for rival in rivals if rival != action
        ):
            return False
        # "Does 3 PM work?" is about the matter in hand, and "Shall I book it?" about what the turn has set out.
        if all(_has_terms(words) for words in self.naming):
            return True
        best = max(found[action] for found in (*said, scores(self.turn, self._so_far, [action])))
        is_bare = all(len(topics(words.text)) < 2 or _has_terms(words) for words in self.naming)
        return best > (_MAY_MEAN if is_bare else NAMES - 1)

    def other_object(self, action: Action) -> frozenset[str]:
        """What it would do the action to, if little but the verb ties it to the action."""
        parts = [part for words in self.naming for part in parts_of(words) if has_its_verb(part, action)]
        is_by_the_verb = all(has_its_verb(words, action) for words in self.naming) and all(
            scores(self.turn, part, [action])[action] < _VERB + _OBJECT + _SURELY for part in parts
        )
        return object_of(words_of(self.naming), verb_of(action)) if is_by_the_verb else frozenset()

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


def _has_terms(words: Passage) -> bool:
    """Whether some words give a day, a time or an amount, or only refer to what does."""
    if not isinstance(words, Clause):
        return False
    is_a_tag = words.act is Act.CHECK and len(topics(words.text)) < 2
    return is_a_tag or _is_timed(words) or any(value.kind == "amount" for value in words.values)


def _is_timed(clause: Clause) -> bool:
    return any(value.kind in ("time", "day") and value.stands for value in clause.values)
