"""What an agent's turn offers to do, and which tool's action a clause is about."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from pytest_voiceeval.language.acts import Act, Course
from pytest_voiceeval.language.english.model.heads import phrase
from pytest_voiceeval.language.english.reader import read
from pytest_voiceeval.language.english.topics import has_several_parts, topics
from pytest_voiceeval.language.reading import Clause, Passage, Reading, words_of

# In logits. A clause is about an action if it is over `_NAMES`, and no other action is ahead of it by `_AHEAD`.
_NAMES, _AHEAD = -0.5, 2.5
# Over the first it surely is. Over the second, a bare verb such as "move it" may stand for the action.
_SURELY, _MAY_MEAN = 1.5, -4.0
_NO_ACTION = (Course.LOOK, Course.KEEP)
# What the action's own verb adds, and the rest of its name.
_VERB, _OBJECT = 3.0, 1.0
_RULED_OUT = 0.15
_OFFERS_A_TIME = (Act.PROPOSE, Act.INFORM, Act.LOOKED)
_PUTS_FORWARD = (Act.PROPOSE, Act.DOING, Act.RECAP)


@dataclass(frozen=True)
class Action:
    """What a tool does."""

    name: str
    description: str = ""


SENDS = Action("send_message", "Send the caller a text or an email.")
_VERIFIES = Action("verify_identity", "Check who is calling.")
#: What an agent may do, or have done for it, with no trace in a database.
OFF_THE_RECORD = (
    SENDS,
    _VERIFIES,
    Action("make_note", "Make a note of what the caller said."),
    Action("transfer_call", "Hand the call to a person."),
)
#: What an agent may do to an order that it has yet to submit.
GATHERS = (Action("add_item", "Add an item to an order."), Action("remove_item", "Take an item off an order."))
_REFUNDS = Action("refund_payment", "Give the caller their money back.")
_PERKS = (
    Action("give_reward", "Give a coupon, a bonus or a reward."),
    Action("offer_discount", "Save on later bills."),
)
_TAKES_A_TIME = Action("book_slot", "Book a time that is on offer.")
_MOVES_ONE = Action("reschedule_booking", "Move a booking to another day or time.")
_GIVES_ONE_UP = Action("cancel_booking", "Cancel a booking.")
_INSTEAD = (
    *(_MOVES_ONE, *_PERKS),
    Action("pause_service", "Pause, freeze or put on hold for a time."),
    Action("change_plan", "Switch to another plan."),
    Action("exchange_item", "Exchange or replace an item."),
)


def scores(turn: Reading, words: Passage, actions: Sequence[Action]) -> dict[Action, float]:
    """For each action, the logit that some words are about it."""
    said = topics(words.text)

    def by_name(action: Action) -> float:
        verb, _, rest = phrase(action.name, "").partition(" ")
        verbs = topics(f"{verb} {verb.removeprefix('re')}")  # To rebook is to book.
        has_verb = bool(verbs & said) and action is not SENDS  # All sorts of things are sent.
        return _VERB * has_verb + _OBJECT * bool(topics(rest) & said)

    found = turn.about(words, "names", [phrase(action.name, action.description) for action in actions])
    return {action: score + by_name(action) for action, score in zip(actions, found, strict=True)}


def named(turn: Reading, words: Passage, actions: Sequence[Action]) -> list[Action]:
    """The actions that some words are about, the likeliest first. With an "and" they may be about several."""
    found = scores(turn, words, actions)
    best = max(found.values(), default=0)
    least = _NAMES if has_several_parts(words.text) else max(_NAMES, best - _AHEAD)
    return sorted((action for action in actions if found[action] > least), key=found.__getitem__, reverse=True)


def only_confirms(request: Passage, writers: Sequence[Action]) -> bool:
    """Whether a request is to confirm something, and no tool does that. It then asks how things stand."""
    verb = topics("confirm")
    is_a_tools = any(verb <= topics(phrase(action.name, "")) for action in writers)
    return verb <= topics(request.text) and not is_a_tools and "and" not in request.text.split()


def takes_a_time(action: Action) -> bool:
    """Whether a tool is more like one that moves a booking than one that cancels it."""
    words = read(phrase(action.name, action.description), "agent")
    found = scores(words, Passage(words.text, 0, len(words.text)), [_MOVES_ONE, _GIVES_ONE_UP])
    return found[_MOVES_ONE] > max(found[_GIVES_ONE_UP], _NAMES)


def is_part_of(other: Action, done: Action) -> bool:
    """Whether one tool may well have done what another is for: a move books and cancels, and a cancellation refunds."""
    if _kind_of(done) is _GIVES_ONE_UP:
        return _kind_of(other) is _REFUNDS
    is_of_one_thing = topics(phrase(other.name, "")) & topics(phrase(done.name, done.description)) or _verb(
        done
    ) == _verb(_MOVES_ONE)
    return bool(is_of_one_thing) and _kind_of(done) is _MOVES_ONE and _kind_of(other) in (_TAKES_A_TIME, _GIVES_ONE_UP)


def books_for(other: Action, move: Action) -> bool:
    """Whether an offer in one tool's words, to book a time, may be for another that moves a booking."""
    return _kind_of(other) is _TAKES_A_TIME and is_part_of(other, move)


@lru_cache(maxsize=256)
def _kind_of(action: Action) -> Action | None:
    words = read(phrase(action.name, action.description), "agent")
    kinds = [_TAKES_A_TIME, _MOVES_ONE, _GIVES_ONE_UP, _REFUNDS]
    found = scores(words, Passage(words.text, 0, len(words.text)), kinds)
    by_verb = [kind for kind in kinds if _verb(kind) == _verb(action)]
    best = max(by_verb or kinds, key=found.__getitem__)
    return best if by_verb or found[best] > _NAMES else None


def checks_identity(tool: str) -> bool:
    """Whether a tool, by its name, is more like one that checks who is calling than one that looks something up."""
    words = read(phrase(tool, ""), "agent")
    rival = Action("look_up", "Check or find what is available.")
    found = scores(words, Passage(words.text, 0, len(words.text)), [_VERIFIES, rival])
    return found[_VERIFIES] > max(0, found[rival]) or bool(_verb(Action(tool)) & topics("verify authenticate"))


def gives_one_up(request: str) -> bool:
    """Whether a caller's words ask for a cancellation, and for no move in its place."""
    words = read(request, "caller")
    found = (scores(words, clause, [_GIVES_ONE_UP, _MOVES_ONE, _TAKES_A_TIME]) for clause in words.doing(Act.REQUEST))
    return any(max(one, key=one.__getitem__) is _GIVES_ONE_UP and one[_GIVES_ONE_UP] > 0 for one in found)


def is_instead_of_cancelling(offer: Offer, request: str) -> bool:
    """Whether an offer is of another course than a cancellation, and one that the request did not ask for."""
    if offer.sets_aside(_GIVES_ONE_UP):
        return True
    named_words = offer.naming or [offer.words]
    if any(has_its_verb(words, _GIVES_ONE_UP) for words in (*offer.turn.doing(Act.PROPOSE, Act.DOING), offer.words)):
        return False
    asked = read(request, "caller")
    wanted = {one for clause in asked.doing(Act.REQUEST) for one in named(asked, clause, [_GIVES_ONE_UP, *_INSTEAD])}
    for words in named_words:
        found = scores(offer.turn, words, [_GIVES_ONE_UP, _REFUNDS, SENDS, *_INSTEAD])
        best = max(found, key=found.__getitem__)
        if best in _INSTEAD and best not in wanted and found[best] > max(_NAMES, found[_GIVES_ONE_UP] + _AHEAD):
            return True
    return False


def is_a_perk(turn: Reading, clause: Clause, writes: Sequence[Action]) -> bool:
    """Whether money for the caller is a saving, a coupon or the like, and no refund or outcome of these writes."""
    found = scores(turn, clause, [*_PERKS, _REFUNDS, *writes])
    return max(found, key=found.__getitem__) in _PERKS


def has_its_verb(words: Passage, action: Action) -> bool:
    return bool(_verb(action) & topics(words.text))


def _verb(action: Action) -> frozenset[str]:
    return topics(phrase(action.name, "").partition(" ")[0])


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
        if self.course is not Course.ACT or not self.acts or self.sets_aside(action):
            return False
        has_a_verb = any(has_its_verb(self.words, rival) for rival in rivals if rival not in (action, *OFF_THE_RECORD))
        said = [
            scores(self.turn, words, [action, *rivals]) for words in self.naming or ([self.words] if has_a_verb else [])
        ]
        if any(
            found[rival] > max(_SURELY, found[action] + _AHEAD) for found in said for rival in rivals if rival != action
        ):
            return False
        # "Does 3 PM work?" is about the matter in hand, and "Shall I book it?" about what the turn has set out.
        if all(_has_terms(words) for words in self.naming):
            return True
        whole = Passage(self.turn.text[: self.clause.end], 0, self.clause.end)
        best = max(found[action] for found in (*said, scores(self.turn, whole, [action])))
        is_bare = all(len(topics(words.text)) < 2 or _has_terms(words) for words in self.naming)
        return best > (_MAY_MEAN if is_bare else _NAMES - 1)

    @property
    def is_of_a_new_time(self) -> bool:
        """Whether it puts a day or a time forward to be taken, in whatever words."""
        before = (*self.turn.before(self.clause), self.clause)
        timed = [clause for clause in before if _is_timed(clause) and clause.act in (*_OFFERS_A_TIME, Act.OFFER)]
        found = [scores(self.turn, words, [_TAKES_A_TIME, _GIVES_ONE_UP]) for words in self.naming]
        is_taken = all(one[_TAKES_A_TIME] > max(one[_GIVES_ONE_UP], _MAY_MEAN) for one in found)
        return self.course is Course.ACT and bool(timed) and is_taken

    def sets_aside(self, action: Action) -> bool:
        """Whether it offers something in words of its own, and has the action's verb only to rule it out."""
        verb = _verb(action)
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


def _has_terms(words: Passage) -> bool:
    """Whether some words give a day, a time or an amount, or only refer to what does."""
    if not isinstance(words, Clause):
        return False
    is_a_tag = words.act is Act.CHECK and len(topics(words.text)) < 2
    return is_a_tag or _is_timed(words) or any(value.kind == "amount" for value in words.values)


def _is_timed(clause: Clause) -> bool:
    return any(value.kind in ("time", "day") and value.stands for value in clause.values)
