"""Which tool's action some words are about."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from pytest_voiceeval.language.english.model.heads import phrase
from pytest_voiceeval.language.english.topics import acted_on, has_several_parts, object_of, parts_of, topics
from pytest_voiceeval.language.reading import Passage, Reading

# In logits. A clause is about an action if it is over `NAMES`, and no other action is ahead of it by `AHEAD`.
NAMES, AHEAD = -0.5, 2.5
# What the action's own verb adds, and the rest of its name.
_VERB, _OBJECT = 3.0, 1.0
# The least score of words that have both.
_BY_ITS_NAME = 7.0
# The score of an action when the words are about its sibling, and by how much the model may still prefer it.
_OF_A_SIBLING, _LEEWAY = -10.0, 1.0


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
