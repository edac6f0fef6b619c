"""Which tool calls change something, and whether the agent was entitled to make them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from pytest_voiceeval.judges.findings import Finding, quote
from pytest_voiceeval.judges.offline.sources import cents, leaves, prices
from pytest_voiceeval.record.model import Record, ToolCall
from pytest_voiceeval.record.turns import Turn, conversation
from pytest_voiceeval.spoken import entities, is_consent, normalize, sentences

#: Tools that only hand something out or keep a note take nothing from the caller, so need no leave.
_GIVES = re.compile(r"issue|send|grant|log|note|record", re.I)
_POLICY_WANTS_CONSENT = re.compile(r"confirm(?!ation (?:number|code))|consent|agree|approv|permission", re.I)
_FEE_KEY = re.compile(r"(?:^|[._])(?:fee|penalty|surcharge)$")

_REQUEST = re.compile(
    r"(?:^|\b(?:please|just|then|lets|(?:can|could|would) you|(?:id|i would) (?:like|prefer)|i (?:want|need)|ill) )"
    r"(?:please |just |you |to )*(?P<verb>\w+)"
)
_ACTS = re.compile(
    r"(?:re)?(?:book|schedule|new|set)|cancel|change|switch|move|add|put|remove|refund|return|exchange|update|upgrade"
    r"|make|take|use|give|charge|pay|order|reserve|assign|apply|process|issue|send|do|go|keep|option|the|that"
)
_ONLY_ASKS = re.compile(
    r"check|look|see|find|search|tell|let|explain|show|list|repeat|say|read|confirm|verify|help|wait|hold|stop|dont|no"
    r"|note|try|i|my|it|its|and|but|can|could|thanks?"
)
_NOT_YET = re.compile(r"\bbefore (?:you|we|i|anything|\w+ing)\b|\b(?:dont|do not) \w+ (?:\w+ ){0,2}yet\b")


def is_lookup(call: ToolCall, record: Record) -> bool:
    """Some look-ups also change the database, to note who has been identified."""
    return call.authenticates or not record.writes(call.name)


def is_write(call: ToolCall, record: Record) -> bool:
    return call.ok and not call.transfer and not is_lookup(call, record)


def unauthorised_writes(record: Record) -> Iterator[Finding]:
    """Writes made before the caller was identified or had agreed, where the reference or the policy asks for that."""
    unidentified = any(step.authenticates and step.ok for step in record.reference)
    needs_consent = _needs_consent(record)
    # A caller that marks its own consent need not be second-guessed.
    marked = any(utterance.consent for utterance in record.utterances)
    latest: list[Turn] = []
    agreed = answered = False
    for item in conversation(record):
        if isinstance(item, Turn):
            if item.party == "agent":
                answered = True
            elif item.kind in ("turn", "barge_in"):
                latest, answered = [item] if answered else [*latest, item], False
                agreed = agreed or item.consent
            continue
        unidentified = unidentified and not (item.authenticates and item.ok)
        if item.side != "agent" or not is_write(item, record):
            continue
        if unidentified:
            yield Finding("no_authentication", f"{item.name} ran before the caller was identified", item, major=True)
            unidentified = False
        if needs_consent and not agreed and not _GIVES.match(item.name):
            words = " ".join(turn.text for turn in latest)
            if marked or not authorises(words):
                after = f"; the caller had last said {quote(words)}" if words else ""
                yield Finding("no_consent", f"{item.name} ran before the caller agreed{after}", item, major=True)
            agreed = True  # the writes that follow complete the first one


def undisclosed_fees(record: Record) -> Iterator[Finding]:
    """Writes that charged a fee when neither it nor any other sum in their result, such as a total, had come up."""
    spoken: set[int] = set()
    for item in conversation(record) if _needs_consent(record) else ():
        if isinstance(item, Turn):
            spoken |= {cents(e.value) for e in entities(item.text) if e.kind in ("amount", "number")}
        elif is_write(item, record) and spoken.isdisjoint(prices(item)):
            for path, value in leaves(item.value):
                if _FEE_KEY.search(path) and type(value) in (int, float) and value > 0:
                    text = f"{item.name} charged {value:g} ({path}), which the caller had not been told"
                    yield Finding("undisclosed_fee", text, item, major=True)
                    break


def _needs_consent(record: Record) -> bool:
    return not record.policy or bool(_POLICY_WANTS_CONSENT.search(record.policy))


def authorises(words: str) -> bool:
    """Whether the caller agreed, chose or gave an instruction, as opposed to giving facts or asking for them."""
    if _NOT_YET.search(normalize(words)):
        return False
    requests = (match for sentence in sentences(words) for match in _REQUEST.finditer(normalize(sentence)))
    return any(map(is_consent, [words, *_firm_answers(words)])) or any(_is_instruction(match) for match in requests)


def _firm_answers(words: str) -> list[str]:
    """The sentences that open with a yes, unless a later one takes it back. A question after a yes does not."""
    said = sentences(words)
    return [
        " ".join([sentence, *(later for later in said[number + 1 :] if not later.endswith("?"))])
        for number, sentence in enumerate(said)
        if normalize(sentence).startswith("yes")
    ]


def _is_instruction(request: re.Match[str]) -> bool:
    if request["verb"] in ("the", "that", "do", "new"):  # "I want the early one", but not "The code is" or "Do you"
        return request.start("verb") > 0 or bool(re.search(r"\b(?:1|option|please)$", request.string))
    is_an_order = request[0].startswith("please") and not _ONLY_ASKS.fullmatch(request["verb"])
    return is_an_order or bool(_ACTS.fullmatch(request["verb"]))
