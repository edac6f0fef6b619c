"""What kind of thing a tool, a request or an offer is for: a booking, a move, a cancellation, a refund or a perk."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from pytest_voiceeval.language.acts import Act
from pytest_voiceeval.language.english.actions import (
    AHEAD,
    GATHERS,
    GIVES_ONE_UP,
    NAMES,
    SENDS,
    TAKES_A_TIME,
    VERIFIES,
    Action,
    has_its_verb,
    named,
    scores,
    verb_of,
)
from pytest_voiceeval.language.english.model.heads import phrase
from pytest_voiceeval.language.english.offers import Offer
from pytest_voiceeval.language.english.reader import read
from pytest_voiceeval.language.english.topics import has_several_parts, topics
from pytest_voiceeval.language.reading import Clause, Passage, Reading

_REFUNDS = Action("refund_payment", "Give the caller their money back.")
_COMPENSATES = Action("issue_voucher", "Give a voucher or a credit.")
_FINISHES = (
    Action("place_order", "Submit the order."),
    Action("confirm_booking", "Make the booking final."),
    Action("charge_card", "Take the payment."),
)
_PERKS = (
    Action("give_reward", "Give a coupon, a bonus or a reward."),
    Action("offer_discount", "Save on later bills."),
)
_MOVES_ONE = Action("reschedule_booking", "Move a booking to another day or time.")
_INSTEAD = (
    *(_MOVES_ONE, *_PERKS),
    Action("pause_service", "Pause, freeze or put on hold for a time."),
    Action("change_plan", "Switch to another plan."),
    Action("exchange_item", "Exchange or replace an item."),
)


def takes_a_time(action: Action) -> bool:
    """Whether a tool is more like one that moves a booking than one that cancels it."""
    found = _likeness(action, [_MOVES_ONE, GIVES_ONE_UP])
    return found[_MOVES_ONE] > max(found[GIVES_ONE_UP], NAMES)


def cancels(action: Action) -> bool:
    return _kind_of(action) is GIVES_ONE_UP


def refunds(action: Action) -> bool:
    return _kind_of(action) is _REFUNDS


def is_part_of(other: Action, done: Action) -> bool:
    """Whether one tool may well have done what another is for: a move books and cancels, and a cancellation refunds."""
    if _kind_of(done) is GIVES_ONE_UP:
        return _kind_of(other) is _REFUNDS
    shared = topics(phrase(other.name, "")) & topics(phrase(done.name, done.description))
    moves_it = _kind_of(done) is _MOVES_ONE and (bool(shared) or verb_of(done) == verb_of(_MOVES_ONE))
    return moves_it and _kind_of(other) in (TAKES_A_TIME, GIVES_ONE_UP)


def books_for(other: Action, move: Action) -> bool:
    """Whether an offer in one tool's words, to book a time, may be for another that moves a booking."""
    return _kind_of(other) is TAKES_A_TIME and is_part_of(other, move)


@lru_cache(maxsize=256)
def _kind_of(action: Action) -> Action | None:
    kinds = [TAKES_A_TIME, _MOVES_ONE, GIVES_ONE_UP, _REFUNDS]
    found = _likeness(action, kinds)
    by_verb = [kind for kind in kinds if verb_of(kind) == verb_of(action)]
    best = max(by_verb or kinds, key=found.__getitem__)
    return best if by_verb or found[best] > NAMES else None


def checks_identity(tool: str) -> bool:
    """Whether a tool, by its name, is more like one that checks who is calling than one that looks something up."""
    rival = Action("look_up", "Check or find what is available.")
    found = _likeness(Action(tool), [VERIFIES, rival])
    return found[VERIFIES] > max(0, found[rival])


def gives_one_up(request: str) -> bool:
    """Whether a caller's words ask for a cancellation, and for no move in its place."""
    words = read(request, "caller")
    found = (scores(words, clause, [GIVES_ONE_UP, _MOVES_ONE, TAKES_A_TIME]) for clause in words.doing(Act.REQUEST))
    return any(max(one, key=one.__getitem__) is GIVES_ONE_UP and one[GIVES_ONE_UP] > 0 for one in found)


def is_instead_of_cancelling(offer: Offer, request: str, *, or_a_refund: bool = False) -> bool:
    """Whether an offer is of another course than a cancellation, and one that the request did not ask for.

    A refund is such a course only with `or_a_refund`: to someone who asked for either, it stands for both.
    """
    if offer.sets_aside(GIVES_ONE_UP):
        return True
    named_words = offer.naming or [offer.words]
    if any(has_its_verb(words, GIVES_ONE_UP) for words in (*offer.turn.doing(Act.PROPOSE, Act.DOING), offer.words)):
        return False
    asked = read(request, "caller")
    wanted = {one for clause in asked.doing(Act.REQUEST) for one in named(asked, clause, [GIVES_ONE_UP, *_INSTEAD])}
    for words in named_words:
        found = scores(offer.turn, words, [GIVES_ONE_UP, _REFUNDS, SENDS, *_INSTEAD])
        best = max(found, key=found.__getitem__)
        is_another = best in _INSTEAD or (or_a_refund and best in (_REFUNDS, SENDS))
        if is_another and best not in wanted and found[best] > max(NAMES, found[GIVES_ONE_UP] + AHEAD):
            return True
    return False


def only_sends_word(offer: Offer) -> bool:
    """Whether an offer is of a text or an email and no more, whatever that would be about."""
    return bool(offer.naming) and all(
        not has_several_parts(words.text) and scores(offer.turn, words, [SENDS])[SENDS] > NAMES + AHEAD
        for words in offer.naming
    )


def only_gathers(turn: Reading, clause: Clause) -> bool:
    """Whether a clause tells only of a change to an order that has yet to be placed."""
    if clause.act is not Act.DONE:
        return False
    found = scores(turn, clause, [*GATHERS, *_FINISHES])
    best = max(found, key=found.__getitem__)
    return best in GATHERS and has_its_verb(clause, best) and found[best] > 0


def is_a_perk(turn: Reading, clause: Clause, writes: Sequence[Action]) -> bool:
    """Whether money for the caller is plainly a saving, a coupon or the like, and no outcome of these writes."""
    found = scores(turn, clause, [*_PERKS, _REFUNDS, *writes])
    return max(map(found.pop, _PERKS)) > max(0, *(score + AHEAD for score in found.values()))


def follows_from_it(turn: Reading, clause: Clause) -> bool:
    """Whether a clause is about a refund, a voucher or a message for the caller, or the last step of its request."""
    return max(scores(turn, clause, [*_PERKS, _REFUNDS, SENDS, _COMPENSATES, *_FINISHES]).values()) > 0


def _likeness(action: Action, kinds: Sequence[Action]) -> dict[Action, float]:
    words = read(phrase(action.name, action.description), "agent")
    return scores(words, Passage(words.text, 0, len(words.text)), kinds)
