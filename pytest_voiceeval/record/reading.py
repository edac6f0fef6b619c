"""A call's tools and turns as the reader needs them."""

from __future__ import annotations

from pytest_voiceeval.language.acts import Act
from pytest_voiceeval.language.english.actions import Action, with_siblings
from pytest_voiceeval.language.english.fields import only_reads
from pytest_voiceeval.language.english.language import English
from pytest_voiceeval.language.english.results import tells_of_a_failure
from pytest_voiceeval.language.reading import Reading
from pytest_voiceeval.record.memo import per_record
from pytest_voiceeval.record.model import Party, Record
from pytest_voiceeval.record.turns import Turn
from pytest_voiceeval.tooldb.db import ToolResult


def read_turn(record: Record, turn: Turn) -> Reading:
    """Only for a call in English."""
    return read_words(record, turn.text, turn.party)


@per_record
def read_words(record: Record, text: str, party: Party) -> Reading:
    assert isinstance(record.reader, English)
    return record.reader.read(text, party)


def act_of(record: Record, turn: Turn) -> Act | None:
    """What the caller meant by a turn. Its words are read only if it did not say."""
    return turn.act or (Act.YES if turn.consent else record.reader.caller_act(turn.text))


@per_record
def actions_of(record: Record) -> dict[str, Action]:
    """The agent's tools, by name: those that it was given, and those that it or the reference called."""
    called = {call.name: Action(call.name) for call in (*record.calls, *record.reference) if call.side == "agent"}
    known = called | {tool["name"]: Action(tool["name"], str(tool.get("description") or "")) for tool in record.tools}
    writes = [action for name, action in known.items() if may_write(record, name)]
    return known | {action.name: action for action in with_siblings(writes)}


def went_through(record: Record, call: ToolResult) -> bool:
    """Whether a call succeeded, also by its own result. Many tools return their error and do not raise it."""
    return call.ok and not tells_of_a_failure(call.name, call.args, call.value, record.reader)


@per_record
def may_write(record: Record, name: str) -> bool:
    """Whether a tool writes, or nothing shows that it does not, as a name such as `get_order` or a sign-in does."""
    own = (call for call in (*record.calls, *record.reference) if call.name == name)
    ran = [call for call in own if call.ok and not tells_of_a_failure(name, call.args, call.value, record.reader)]
    if record.writes(name) or name in record.declared_writes:
        return record.writes(name) and not any(call.authenticates for call in ran)
    return not only_reads(name) and (name in record.scenario.tools or all(call.reported for call in ran))


@per_record
def writes_of(record: Record) -> list[Action]:
    """The actions of the agent's tools that may write."""
    return [action for name, action in actions_of(record).items() if may_write(record, name)]
