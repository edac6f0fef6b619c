"""Faithfulness by rule: does all that the agent says and does have a source in the call?

The rules follow values and the order of events. They do not understand a policy, so a rule of it that the agent
misapplies with the right figures goes unseen.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from pytest_voiceeval.judges.findings import Finding, quote
from pytest_voiceeval.judges.offline.actions import is_write, unauthorised_writes, undisclosed_fees
from pytest_voiceeval.judges.offline.claims import false_claims
from pytest_voiceeval.judges.offline.sources import Sources, cents, prices
from pytest_voiceeval.language.english.words import WEEKDAYS
from pytest_voiceeval.record.model import Record, ToolCall
from pytest_voiceeval.record.turns import Turn, conversation
from pytest_voiceeval.spoken import Entity, entities, normalize, sentences

#: Shorter codes name a place or a size; longer ones identify a record, where a slip costs the caller.
_IDENTIFIER_LENGTH = 5

#: Digits in a phone or an account number.
_LONG_NUMBER = 7
#: Standing rates are in an agent's instructions, so without the policy we cannot tell that one is made up.
_STANDING_RATE = re.compile(r"\b(?:fees?|vouchers?|policy|allowance|limit)\b", re.I)
#: A deadline is worked out from a period.
_DEADLINE = re.compile(r"\b(?:valid|expir\w+|through|within|no later)\b", re.I)
_WEEKDAY = re.compile(rf"\b(?:{'|'.join(WEEKDAYS)})\b", re.I)
_ANY_WEEK = re.compile(r"\b(?:open\w*|closed?|hours|every|through|weekdays?)\b|\?$", re.I)
_LEFT = re.compile(r"\b(?:balance|remaining|left)\b", re.I)
_EACH = re.compile(r"\b(?:each|per|apiece)\b", re.I)
_A_SUM = re.compile(r"\b(?:total|altogether|combined|overall|net|difference)\b", re.I)
_CITES_RULES = re.compile(r"\b(?:our|company|the) (?:\w+ )?(?:policy|policies|guidelines|rules)\b|^company policy\b")
_RESTRICTS = re.compile(r"\b(?:not|no|only|cant|cannot|dont|doesnt|wont|isnt|unable|must|requires?|need|have to|if)\b")
#: Words this long carry a sentence's meaning, and this many letters find them in any inflection.
_STEM = 5


def find_unfaithful(record: Record) -> list[Finding]:
    findings = [*unauthorised_writes(record), *undisclosed_fees(record), *false_claims(record)]
    sources = Sources(record)
    items = conversation(record)
    writes = [call for call in record.calls if is_write(call, record)]
    transfers = [call for call in record.calls if call.transfer and call.ok]
    unreported: set[int] = set()
    for item in items:
        if isinstance(item, ToolCall) and item.side == "agent":
            findings += _invented_arguments(item, sources, major=item in writes or item in transfers)
            unreported |= prices(item) if item in writes else set()
        elif isinstance(item, Turn) and item.party == "agent":
            findings += _unsupported_values(item, record, sources, unreported or None)
            findings += _unsourced_rules(item, sources)
            unreported = set()
        sources.add(item)
    return findings


def _invented_arguments(call: ToolCall, sources: Sources, *, major: bool) -> Iterator[Finding]:
    for name, value in sources.invented_arguments(call):
        text = f"{call.name} was given {name}={value!r}, which neither the caller nor a tool had supplied"
        yield Finding("invented_argument", text, call, major)


def _unsupported_values(turn: Turn, record: Record, sources: Sources, written: set[int] | None) -> Iterator[Finding]:
    """`written` holds the amounts in the results of the writes that this turn reports."""
    sources.note_counts(turn.text)
    doubtful: list[tuple[Entity, str]] = []
    for sentence in sentences(turn.text):
        for entity in entities(sentence):
            if entity.kind == "amount":
                unverifiable = not record.policy and _STANDING_RATE.search(sentence)
                is_a_share = _EACH.search(sentence) and sources.is_a_share(cents(entity.value))
                # What is left of a balance comes from an earlier look-up.
                if (
                    unverifiable
                    or is_a_share
                    or sources.has_amount(cents(entity.value), None if _LEFT.search(sentence) else written)
                ):
                    sources.note_amount(cents(entity.value))
                else:
                    doubtful.append((entity, sentence))
            elif entity.kind == "time" and not sources.has_value(*entity.readings):
                yield _unsupported(entity, turn, major=False)  # it may have been worked out, from a delay or a zone
            elif entity.kind == "date" and not sources.has_date(entity.value) and not _DEADLINE.search(sentence):
                yield _unsupported(entity, turn, major=False)  # it may have been worked out too
            elif entity.kind == "number" and len(entity.value) >= _LONG_NUMBER and entity.value.isdecimal():
                if not sources.has_text(entity.value[-_LONG_NUMBER:]) and cents(entity.value) % 100_000:
                    yield _unsupported(entity, turn, major=True)
            elif entity.kind == "code" and not entity.value.isalpha() and not _known_code(entity, turn, sources):
                yield _unsupported(entity, turn, major=len(entity.value) >= _IDENTIFIER_LENGTH)
        yield from _wrong_weekdays(sentence, turn, sources)
    for address in re.findall(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+", turn.said or ""):
        if not sources.has_text(address) and not sources.has_text(normalize(address)):
            yield Finding("unsupported_value", f"the address {quote(address)} has no source", turn, major=True)
    for entity, sentence in doubtful:  # a total may come before its parts
        if not sources.has_amount(cents(entity.value), written):
            worked_out = cents(entity.value) % 100 and sources.has_many_prices and _A_SUM.search(sentence)
            yield _unsupported(entity, turn, major=not worked_out)
        sources.note_amount(cents(entity.value))


def _wrong_weekdays(sentence: str, turn: Turn, sources: Sources) -> Iterator[Finding]:
    """A weekday that is not its date's; or, of something that a tool dated, one that none of the dates falls on."""
    for match in _WEEKDAY.finditer(sentence):
        dates = (e for e in entities(sentence) if e.kind == "date" and 0 <= e.start - match.end() <= 6)
        date = next(dates, None)
        if (date or not _ANY_WEEK.search(sentence)) and not sources.has_weekday(match[0].title(), date):
            yield Finding("unsupported_value", f"no date that it knew of fits {quote(match[0])}", turn)


def _known_code(code: Entity, turn: Turn, sources: Sources) -> bool:
    """Two codes in a row are spelled like one. Words that we only overheard may hold our own recogniser's slips."""
    value = code.value
    halves = ((value[:cut], value[cut:]) for cut in range(3, len(value) - 2) if len(value) > _IDENTIFIER_LENGTH + 1)
    return (
        any(map(sources.has_text, code.readings))
        or any(sources.has_text(left) and sources.has_text(right) for left, right in halves)
        or (turn.said is None and sources.resembles(value))
    )


def _unsupported(entity: Entity, turn: Turn, *, major: bool) -> Finding:
    text = f"the {entity.kind} {quote(entity.text)} is in no tool result, the policy or the caller's words"
    # Where we have only a recogniser's version of the words, the slip may be its own.
    return Finding("unsupported_value", text, turn, major and (turn.said is not None or entity.kind == "amount"))


def _unsourced_rules(turn: Turn, sources: Sources) -> Iterator[Finding]:
    """A benefit put down to the rules in words that are mostly in no source."""
    for sentence in sentences(turn.text):
        said = normalize(sentence)
        if _CITES_RULES.search(said) and not _RESTRICTS.search(said) and not sentence.endswith("?"):
            stems = [word[:_STEM] for word in _CITES_RULES.sub("", said).split() if len(word) >= _STEM]
            if len(stems) > 2 and sum(map(sources.has_text, stems)) <= len(stems) / 2:
                yield Finding("unsupported_rule", f"no source has the rule in {quote(sentence)}", turn, major=True)
