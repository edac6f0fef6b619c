"""The caller's consent. It is an answer to one offer, and covers what was offered until the caller takes it back.

A caller says what it meant (`Utterance.act`) and which words it accepted. The reader says which tools those cover.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from rapidfuzz import fuzz

from pytest_voiceeval.audio.units import RATE
from pytest_voiceeval.language.acts import Act, Course
from pytest_voiceeval.language.english.actions import OFF_THE_RECORD, Action, named, verb_of
from pytest_voiceeval.language.english.keys import label_of
from pytest_voiceeval.language.english.kinds import (
    books_for,
    cancels,
    is_instead_of_cancelling,
    only_sends_word,
    refunds,
    takes_a_time,
)
from pytest_voiceeval.language.english.offers import Offer, offers_in
from pytest_voiceeval.language.english.topics import is_plural, topics, topics_of_data
from pytest_voiceeval.language.reading import Reading
from pytest_voiceeval.record.memo import per_record
from pytest_voiceeval.record.model import Record, ToolCall
from pytest_voiceeval.record.reading import act_of, actions_of, may_write, read_turn, writes_of
from pytest_voiceeval.record.turns import Turn, turns
from pytest_voiceeval.tooldb.paths import leaves

# An agent that acts sooner than this into the caller's turn did not wait to hear it.
_TIME_TO_ANSWER = RATE // 2
# How alike (0 to 100) the words that the caller accepted must be to an offer's. It has them from a recogniser.
_SAME_WORDS = 80
_TAKES_A_NO = (Act.WHETHER, Act.ANY, Act.MORE, Act.CHECK, Act.RECAP, Act.NOT_FOUND, Act.PRESENCE, Act.MAY_HOLD)


@dataclass(frozen=True)
class Answer:
    """A turn of the caller's, with the offers that it answers."""

    at: int
    """When the agent could first have heard it."""
    words: Reading
    act: Act | None
    offers: list[Offer]
    accepted: list[Offer]
    is_prompted: bool = False
    """The agent had asked or read back something that a plain no could be the answer to."""


@per_record
def answers(record: Record) -> list[Answer]:
    """Every turn of the caller's, in order. Only for a call in English."""
    found: list[Answer] = []
    put: list[Turn] = []
    for turn in _turns(record):
        if turn.party == "agent":
            put.append(turn)
            continue
        offers = next(filter(None, (offers_in(read_turn(record, one)) for one in put[-1:])), [])
        is_prompted = bool(offers) or any(read_turn(record, one).doing(*_TAKES_A_NO) for one in put)
        words, act, put = read_turn(record, turn), act_of(record, turn), []
        agrees = act is Act.YES or (act is Act.REQUEST and _asks_for(words, offers, record))
        found.append(
            Answer(_heard_at(turn), words, act, offers, _accepted(turn, offers) if agrees else [], is_prompted)
        )
    return found


def agreed_before(record: Record, call: ToolCall) -> bool:
    """Whether the caller had accepted any offer by the time of a call, other than one only to talk or to look."""
    if not record.reader.is_english:
        return any(turn.start < call.at and act_of(record, turn) is Act.YES for turn in turns(record, "caller"))
    return any(offer.acts for answer in answers(record) if answer.at <= call.at for offer in answer.accepted)


def without_consent(record: Record, writes: Sequence[ToolCall]) -> list[ToolCall]:
    """Those of `writes` that no yes covers. One yes covers one of them, and any more that its offer named."""
    if not record.reader.is_english:
        return [call for call in writes if not _follows_a_yes(record, call)]
    # The latest yes nearly always fits, and is found at once. But it may be the only one that fits a later write.
    latest_first = _uncovered(record, writes, lambda call: _standing(record, call))
    if not latest_first or not writes[1:]:
        return latest_first
    oldest_first = _uncovered(record, writes, lambda call: list(_standing(record, call))[::-1])
    return min(oldest_first, latest_first, key=len)


def _uncovered(
    record: Record, writes: Sequence[ToolCall], yeses: Callable[[ToolCall], Iterable[Answer]]
) -> list[ToolCall]:
    uncovered = []
    used: dict[int, list[ToolCall]] = {}
    for call in writes:
        for answer in yeses(call):
            earlier = used.setdefault(answer.at, [])
            if all(_also_named(record, answer, call, other) for other in earlier):
                earlier.append(call)
                break
        else:
            uncovered.append(call)
    return uncovered


def _turns(record: Record) -> list[Turn]:
    return [turn for turn in turns(record) if turn.kind not in ("backchannel", "aside")]


def _heard_at(turn: Turn) -> int:
    return min(turn.end, turn.start + _TIME_TO_ANSWER)


def _follows_a_yes(record: Record, call: ToolCall) -> bool:
    """Outside English no offer is read: the caller's last turn before the call has to be a yes to some words."""
    before = [turn for turn in _turns(record) if _heard_at(turn) <= call.at]
    answered = [turn for earlier, turn in pairwise(before) if (earlier.party, turn.party) == ("agent", "caller")]
    return bool(answered) and act_of(record, answered[-1]) is Act.YES


def _asks_for(words: Reading, offers: list[Offer], record: Record) -> bool:
    """Whether a request, such as "Cancel it", is for what was just offered."""
    known = writes_of(record)
    wanted = {action for clause in words.doing(Act.REQUEST) for action in named(words, clause, known)}
    return any(offer.covers(action, known) for offer in offers for action in wanted)


def _accepted(turn: Turn, offers: list[Offer]) -> list[Offer]:
    """Of several courses: those that the caller says it accepted, or else the one that it names, or else the first."""
    is_either_or = any(
        offer.words is not offer.clause or offer.clause.options or offer.course is Course.KEEP for offer in offers
    )
    if not offers[1:] or not (is_either_or or turn.accepted):
        return offers
    if turn.accepted:
        alike = {offer: fuzz.partial_ratio(turn.accepted.lower(), offer.words.text.lower()) for offer in offers}
        if max(alike.values()) >= _SAME_WORDS:
            return [offer for offer in offers if alike[offer] >= max(alike.values()) - 5]
    return [max(offers, key=lambda offer: len(topics(offer.text) & topics(turn.accepted or turn.text)))]


def _covers(record: Record, offer: Offer, call: ToolCall) -> bool:
    action = actions_of(record)[call.name] if call.side == "agent" else Action(call.name)
    if offer.course is Course.PERSON or _names_another(record, offer, call):
        return offer.course is Course.PERSON and call.transfer
    is_wanted = action in requested(record)
    if offer.is_of_a_sibling(action):
        return False
    if _is_no_cancellation(record, offer, action, call) if cancels(action) else offer.does_otherwise(action):
        return False
    rivals = [*writes_of(record), *(() if call.transfer else OFF_THE_RECORD)]
    if is_wanted:
        rivals = [rival for rival in rivals if not books_for(rival, action)]
    if offer.covers(action, rivals, is_wanted=is_wanted) or _has_its_subject(offer, call, rivals):
        return True
    return is_wanted and takes_a_time(action) and offer.is_of_a_new_time


def _is_no_cancellation(record: Record, offer: Offer, action: Action, call: ToolCall) -> bool:
    """Whether an offer would cancel something else, only send word, or do something in place of cancelling."""
    other, wanted = offer.other_object(action), requested(record)
    if (other and other.isdisjoint(_subject(record, action, call))) or only_sends_word(offer):
        return True
    return action not in wanted and is_instead_of_cancelling(offer, "", or_a_refund=not any(map(refunds, wanted)))


def _subject(record: Record, action: Action, call: ToolCall) -> frozenset[str]:
    """The topics of a write: in its tool, its data, what was looked up, and the caller's words."""
    found = [one.value for one in record.calls if one.at < call.at and not may_write(record, one.name)]
    wishes = (answer.words.text for answer in answers(record) if answer.at <= call.at)
    return topics_of_data([action.name, action.description, call.args, call.value, *found, *wishes])


@per_record
def requested(record: Record) -> set[Action]:
    """The write that each of the caller's requests is likeliest to be for."""
    requests = ((answer.words, one) for answer in answers(record) for one in answer.words.doing(Act.REQUEST))
    return {action for words, request in requests for action in named(words, request, writes_of(record))[:1]}


def _has_its_subject(offer: Offer, call: ToolCall, rivals: list[Action]) -> bool:
    """An offer in words that fit no tool, such as a refund for a cancellation, is known by what it is for."""
    if (
        offer.course is not Course.ACT
        or offer.sets_aside(Action(call.name))
        or offer.clause.act not in (Act.OFFER, Act.PROPOSE)
        or named(offer.turn, offer.words, rivals)
    ):
        return False
    subject = topics(" . ".join(str(value) for data in (call.args, call.value) for _, value in leaves(data)))
    return bool(subject & topics(offer.text) - verb_of(Action(call.name)))


def _standing(record: Record, call: ToolCall) -> Iterator[Answer]:
    """Each yes to this call that had been heard, and not taken back, when it was made; the latest first."""
    heard = [answer for answer in answers(record) if answer.at <= call.at]
    for answer in reversed(heard) if heard and heard[-1].act is not Act.WAIT else ():
        if any(_covers(record, offer, call) for offer in answer.accepted):
            yield answer
        elif _takes_back(record, answer, call):
            return


def _takes_back(record: Record, answer: Answer, call: ToolCall) -> bool:
    """A yes is taken back in so many words, by a no out of turn, or when the thing is put again and gets no yes."""
    if answer.act in (Act.NO, Act.RETRACT) and not answer.is_prompted and not answer.words.doing(Act.RETRACT):
        return True
    kept = (offer for offer in answer.accepted if offer.course is Course.KEEP)
    if any(topics(offer.text) & topics(label_of(call.name)) or len(topics(offer.text)) < 2 for offer in kept):
        return True
    about_it = [offer for offer in answer.offers if _covers(record, offer, call)]
    if not answer.accepted and any(offer.clause.act is Act.OFFER and not offer.clause.options for offer in about_it):
        return True
    known = list(dict.fromkeys([action := actions_of(record).get(call.name, Action(call.name)), *writes_of(record)]))
    is_aside = bool(answer.offers) and not about_it
    return any(
        action in meant if (meant := clause.names_action and named(answer.words, clause, known)) else not is_aside
        for clause in (answer.words.doing(Act.RETRACT) if answer.act is not Act.YES else ())
    )


def _has(record: Record, offer: Offer, value: object) -> bool:
    return isinstance(value, str | int) and not isinstance(value, bool) and _mentions(record, offer.turn.text, value)


@per_record
def _mentions(record: Record, text: str, value: str | int) -> bool:
    return record.reader.mentions(text, value)


def _names_another(record: Record, offer: Offer, call: ToolCall) -> bool:
    """Whether the offer was for another order, day or the like, going by what the call's tools were given."""
    given = call.args.items() if isinstance(call.args, dict) else ()
    return any(not _has(record, offer, value) and _has_a_value_of(record, offer.turn.text, key) for key, value in given)


@per_record
def _has_a_value_of(record: Record, text: str, key: str) -> bool:
    """Whether some words have a value that any tool was given under a key."""
    values = (call.args.get(key) for call in (*record.calls, *record.reference) if isinstance(call.args, dict))
    telling = dict.fromkeys(value for value in values if isinstance(value, str | int) and len(str(value)) > 2)
    return any(record.reader.mentions(text, value) for value in telling if not isinstance(value, bool))


def _also_named(record: Record, answer: Answer, call: ToolCall, other: ToolCall) -> bool:
    """Whether an offer that already covers `other` named this call too."""
    if call.name != other.name:
        action, known = actions_of(record)[call.name], writes_of(record)
        own = {value for _, value in leaves(call.args)} - {value for _, value in leaves(other.args)}
        return any(offer.names(action, known) or any(_has(record, offer, v) for v in own) for offer in answer.accepted)
    differing = [value for key, value in call.args.items() if other.args.get(key) != value]
    return any(is_plural(offer.text) or _has(record, offer, value) for offer in answer.accepted for value in differing)
